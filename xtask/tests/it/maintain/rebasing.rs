//! `patch rebase`.

use super::*;
use crate::support::snapshot;

#[test]
fn a_conflict_stops_and_can_be_aborted_or_skipped() {
    let toy = toy_with(&[
        ("a.patch", &set(10, "a")),
        ("b.patch", &set(20, "b")),
        ("c.patch", &set(30, "c")),
    ]);
    repin(
        &toy,
        "lib",
        "2",
        &library(&[(10, "a"), (20, "x"), (30, "y")]),
    );
    let before = snapshot(&toy.root);
    let tree = PathBuf::from(
        toy.run("patch rebase lib")
            .fails(&["b.patch conflicts"])
            .stdout
            .trim(),
    );
    toy.run("patch rebase lib --continue")
        .fails(&["data.txt still has conflict markers"]);
    for other in [
        "patch rebase lib",
        "patch edit lib",
        "patch save lib",
        "patch close lib",
    ] {
        toy.run(other).fails(&["has stopped"]);
    }
    toy.run("patch rebase lib --continue --abort").exits(2);
    toy.run("patch rebase lib --abort").ok();
    assert_eq!(snapshot(&toy.root), before);

    toy.run("patch rebase lib").exits(1);
    toy.run("patch rebase lib --skip")
        .fails(&["c.patch conflicts"]);
    write(
        &tree.join("data.txt"),
        lines(&[(10, "a"), (20, "x"), (30, "c")]),
    );
    git(&tree, "commit -am Resolved");
    let run = toy.run("patch rebase lib --continue --json").ok();
    assert_eq!(
        run.patches(),
        "a.patch:upstream b.patch:skipped c.patch:updated"
    );
    assert_eq!(
        built(&toy, "gfx1151"),
        lines(&[(10, "a"), (20, "x"), (30, "c")])
    );
}

#[test]
fn exclusive_patches_follow_a_renamed_file_with_the_old_pin_from_git() {
    let toy = toy_with(&[
        ("a.patch #+gfx1151 #exclusive", &set(10, "a")),
        ("b.patch #+gfx1036 #exclusive", &set(10, "b")),
    ]);
    for line in ["init -q", "add -A", "commit -m Start"] {
        git(&toy.root, line);
    }
    let body = cmake("NONE", "install(FILES moved/data.txt DESTINATION share)");
    toy.source(
        "lib",
        &files(&[
            ("CMakeLists.txt", &body),
            ("moved/data.txt", &lines(&[(12, "z")])),
        ]),
    );
    assert_eq!(
        toy.run("patch rebase lib --json").ok().patches(),
        "a.patch:updated b.patch:updated"
    );
    assert_eq!(built(&toy, "gfx1151"), lines(&[(10, "a"), (12, "z")]));
    assert_eq!(built(&toy, "gfx1036"), lines(&[(10, "b"), (12, "z")]));
}

#[test]
fn patches_on_the_same_lines_are_dropped_together() {
    let toy = toy_with(&[
        ("a.patch", &set(10, "a")),
        ("b.patch", &change(10, "a", "b")),
    ]);
    repin(&toy, "lib", "2", &library(&[(10, "b")]));
    assert_eq!(
        toy.run("patch rebase lib --json").ok().patches(),
        "a.patch:upstream b.patch:upstream"
    );
}

#[test]
fn without_the_old_source_it_leaves_rejects_unless_one_is_named() {
    let toy = toy_with(&[("a.patch", &set(10, "a"))]);
    toy.source("lib", &library(&[(12, "z")]));
    let tree = PathBuf::from(
        toy.run("patch rebase lib")
            .fails(&["--from", "data.txt.rej"])
            .stdout
            .trim(),
    );
    toy.run("patch rebase lib --continue")
        .fails(&["data.txt.rej must be worked in"]);
    replace(&tree.join("data.txt"), "line 10", "a");
    std::fs::remove_file(tree.join("data.txt.rej")).unwrap();
    toy.run("patch rebase lib --continue").ok();
    let by_hand = queue_file(&toy, "a.patch");

    toy.write("patches/lib/a.patch", set(10, "a"));
    toy.run(&format!(
        "patch rebase lib --from {}",
        toy.host_file(&tarball(&library(&[])))
    ))
    .ok();
    assert_eq!(queue_file(&toy, "a.patch"), by_hand);
    assert_eq!(built(&toy, "gfx1151"), lines(&[(10, "a"), (12, "z")]));
}
