//! `patch edit`, `save` and `close`.

use super::*;
use crate::support::projects::greet;
use crate::support::snapshot;

fn two_patches() -> Toy {
    let authored = format!(
        "From: Ann Other <ann@example.org>\nSubject: First\n\nWhy.\n---\n{}",
        set(10, "a")
    );
    toy_with(&[("a.patch", &authored), ("b.patch", &set(20, "b"))])
}

#[test]
fn an_untouched_queue_keeps_every_byte_even_inside_an_odd_repository() {
    let toy = Toy::named("my töy");
    toy.component("lib", "[cmake]\n", &library(&[]));
    let latin1 = [
        b"Caf\xe9\n# hash\n\n",
        set(10, "a").replace("-7,7 +7,7", "-4,7 +4,7").as_bytes(),
    ]
    .concat();
    toy.write("patches/lib/a.patch", latin1);
    toy.write(
        "patches/lib/sub/b.diff",
        set(20, "b").replace(" a/", " ").replace(" b/", " "),
    );
    toy.write("patches/lib/c.patch", change(30, "c", "line 30"));
    toy.write(
        "patches/lib/series",
        "\u{feff}# top\r\n\r\na.patch  # why\r\nsub/b.diff -p0 #+gfx1151\r\nc.patch -R",
    );
    toy.write(".gitattributes", "* text eol=crlf\n");
    write(
        &toy.folder.join("home/.gitconfig"),
        "[core]\nautocrlf = true\n[commit]\ngpgsign = true\n",
    );
    git(&toy.root, "init -q");
    let before = snapshot(&toy.root);
    let tree = open(&toy, "lib");
    assert_eq!(
        read(tree.join("data.txt")),
        lines(&[(10, "a"), (20, "b"), (30, "c")])
    );
    git(
        &tree,
        "rebase --force-rebase pristine --exec 'git commit --amend'",
    );
    toy.run("patch save lib").ok();
    assert_eq!(snapshot(&toy.root), before);

    open(&toy, "lib");
    replace(&tree.join("data.txt"), "c\n", "C\n");
    git(&tree, "commit -a --amend --no-edit");
    toy.run("patch save lib").ok();
    assert_eq!(
        queue_file(&toy, "series"),
        "\u{feff}# top\r\n\r\na.patch  # why\r\nsub/b.diff -p0 #+gfx1151\r\nc.patch\r\n"
    );
    assert_eq!(
        built(&toy, "gfx1151"),
        lines(&[(10, "a"), (20, "b"), (30, "C")])
    );
}

#[test]
fn commits_are_amended_reordered_added_and_dropped_around_the_patches_left_out() {
    let toy = two_patches();
    toy.write("patches/lib/other.patch", set(30, "o"));
    toy.write("patches/lib/c.patch", set(40, "c"));
    toy.write(
        "patches/lib/series",
        "# top\n\n# on a\na.patch\nother.patch #+gfx1036\nb.patch #+gfx1151 # why\nc.patch\n",
    );
    let tree = open(&toy, "lib --gfx gfx1151");
    assert_eq!(
        git(&tree, "log --format=%an:%s pristine.."),
        "Quarry:c.patch\nQuarry:b.patch\nAnn Other:First\n"
    );
    toy.build("--gfx gfx1036")
        .fails(&["lacks the current other.patch"]);
    let ids = git(&tree, "rev-list --reverse pristine..");
    let ids: Vec<&str> = ids.lines().collect();
    git(&tree, "reset --hard pristine");
    git(&tree, &format!("cherry-pick {}", ids[1]));
    replace(&tree.join("data.txt"), "line 50", "new");
    git(&tree, "commit -am 'Add: a thing!'");
    git(&tree, &format!("cherry-pick {}", ids[0]));
    replace(&tree.join("data.txt"), "\na\n", "\nA\n");
    git(&tree, "commit -a --amend -m Reworded");
    let run = toy.run("patch save lib --json").ok();
    assert_eq!(
        run.patches(),
        "b.patch:unchanged 0001-add-a-thing.patch:added a.patch:updated c.patch:removed"
    );
    assert_eq!(
        queue_file(&toy, "series"),
        "# top\n\nb.patch #+gfx1151 # why\n0001-add-a-thing.patch\nother.patch #+gfx1036\n# on a\na.patch\n"
    );
    assert!(
        queue_file(&toy, "a.patch")
            .starts_with("From: Ann Other <ann@example.org>\nSubject: [PATCH] Reworded\n")
    );
    assert!(queue_file(&toy, "0001-add-a-thing.patch").starts_with("From: Zoë Dev"));
    toy.run("patch check").ok();
    assert_eq!(
        built(&toy, "gfx1036"),
        lines(&[(10, "A"), (30, "o"), (50, "new")])
    );
}

#[test]
fn renames_modes_links_binary_and_crlf_files_survive() {
    let toy = Toy::new();
    let extra = files(&[
        ("dos.txt", "a\r\nb\r\n"),
        ("run", "x"),
        (".gitattributes", "* text eol=lf\n"),
        (".gitignore", "*.txt\n"),
    ]);
    toy.component(
        "lib",
        "[copy]\n\".\" = \"share\"\n",
        &[library(&[]), extra].concat(),
    );
    let tree = open(&toy, "lib");
    git(&tree, "mv data.txt 'dä ta.txt'");
    write(&tree.join("dos.txt"), "a\r\nc \r\n");
    write(&tree.join("run"), "#!/bin/sh");
    write(&tree.join("blob"), [0, 255, 13, 10, 0]);
    write(&tree.join("empty"), "");
    std::os::unix::fs::symlink("run", tree.join("link")).unwrap();
    git(&tree, "add -A");
    git(
        &tree,
        "commit -m Everything -m '--- a/quoted\n+++ b/quoted\n@@ -1 +1 @@\n-x\n+y'",
    );
    toy.build("").ok();
    let installed = || {
        let all = snapshot(&toy.sdk.join("share")).into_iter();
        all.filter(|(path, _)| !path.starts_with("quarry"))
            .collect::<Vec<_>>()
    };
    let edited = installed();
    toy.run("patch save lib").ok();
    assert!(queue_file(&toy, "0001-everything.patch").contains("rename from data.txt"));
    assert_eq!(toy.build("").ok().actions(), "lib:built");
    assert_eq!(installed(), edited);
    assert_eq!(read(toy.sdk.join("share/dos.txt")), "a\r\nc \r\n");
    open(&toy, "lib");
    assert_eq!(
        toy.run("patch save lib --json").ok().patches(),
        "0001-everything.patch:unchanged"
    );
}

#[test]
fn unsaved_work_is_lost_only_with_a_flag() {
    let toy = two_patches();
    toy.run("patch save lib").fails(&["no open tree"]);
    let tree = open(&toy, "lib");
    write(&tree.join("new.c"), "work");
    toy.run("patch save lib").fails(&["uncommitted", "new.c"]);
    toy.run("patch close lib")
        .fails(&["unsaved work", "--discard"]);
    toy.run("patch rebase lib").fails(&["is open"]);
    toy.run("patch rebase lib --abort").fails(&["no rebase"]);
    toy.run("cache gc --max-size 0").ok();
    assert_eq!(read(open(&toy, "lib").join("new.c")), "work");

    git(&tree, "stash -u");
    toy.run("patch save lib")
        .ok()
        .says(&["stays open", "stash"]);
    git(&tree, "checkout HEAD~1");
    toy.run("patch save lib").fails(&["on no branch"]);
    git(&tree, "switch patches");
    git(&tree, "stash pop");
    git(&tree, "add -A");
    git(&tree, "commit -m Work");
    toy.run("patch close lib").fails(&["commits have changed"]);

    toy.write("patches/lib/b.patch", set(20, "from a colleague"));
    toy.run("patch edit lib").fails(&["unsaved work"]);
    toy.run("patch save lib")
        .fails(&["changed after the tree was opened", "b.patch"]);
    let run = toy.run("patch save lib --force --keep-open --json").ok();
    assert_eq!(
        run.patches(),
        "a.patch:unchanged b.patch:updated 0001-work.patch:added"
    );
    write(&tree.join("more.c"), "work");
    toy.run("patch close lib --discard").ok();
    assert!(!toy.root.join("edit").exists());
}

#[test]
fn a_tree_is_not_built_for_another_pin_or_against_an_exclusive_patch() {
    let toy = toy_with(&[
        ("a.patch #+gfx1151 #exclusive", &set(10, "a")),
        ("b.patch #+gfx1036", &set(10, "b")),
    ]);
    toy.run("patch edit lib")
        .fails(&["b.patch does not apply", "--gfx"]);
    open(&toy, "lib --gfx gfx1151");
    toy.run("plan --gfx gfx1100").fails(&["holds a.patch"]);
    toy.source("lib", &library(&[(1, "newer")]));
    toy.run("plan --gfx gfx1151").fails(&["another pin"]);
}

#[test]
fn builds_of_an_open_tree_are_incremental() {
    let toy = Toy::new();
    toy.component("greet", "[cmake]\n", &greet());
    toy.build("").ok();
    let tree = open(&toy, "greet");
    replace(&tree.join("greet.c"), "hello", "hullo");
    assert_eq!(toy.build("").ok().actions(), "greet:built");
    assert_eq!(toy.compiled("greet"), "greet.c");
    assert!(
        read(tree.with_file_name("compile_commands.json"))
            .contains(tree.join("greet.c").to_str().unwrap())
    );
}
