//! Guards in an open tree: shown, changed, and never changed unasked.

use super::*;

fn guarded_then_plain() -> (Toy, PathBuf) {
    let toy = toy_with(&[
        ("a.patch #+gfx1151 # why", &set(10, "a")),
        ("b.patch", &set(20, "b")),
    ]);
    let tree = open(&toy, "lib");
    (toy, tree)
}

#[test]
fn a_trailer_gives_guards_however_it_is_spelt() {
    for trailer in [
        "quarry-guards: gfx1100",
        "Quarry-Guard: gfx1100",
        "QUARRY_GAURDS=GFX1100",
        "  Quarry guards : #+gfx1100",
        "Quarry-Guards gfx1100",
        "Guards: gfx1100",
    ] {
        let (toy, tree) = guarded_then_plain();
        git(&tree, &format!("commit --amend -m b.patch -m '{trailer}'"));
        toy.run("patch save lib")
            .ok()
            .prints(&["lost by all but gfx1100"]);
        let series = queue_file(&toy, "series").to_lowercase();
        assert_eq!(
            series, "a.patch #+gfx1151 # why\nb.patch #+gfx1100\n",
            "{trailer}"
        );
    }

    let (toy, tree) = guarded_then_plain();
    git(
        &tree,
        "commit --amend --no-edit --trailer Quarry-Gfx:gfx1100",
    );
    toy.run("patch save lib")
        .fails(&["unknown trailer", "Quarry-Guards"]);
}

#[test]
fn a_commit_shows_its_guards_and_only_a_trailer_widens_them() {
    let toy = toy_with(&[("a.patch #+gfx1151 #exclusive # why", &set(10, "a"))]);
    let tree = open(&toy, "lib");
    assert!(git(&tree, "log -1").contains("Quarry-Guards: gfx1151 exclusive"));
    let reword = |trailer: &str| {
        git(&tree, &format!("commit --amend -m a.patch -m '{trailer}'"));
        toy.run("patch save lib --keep-open --json").ok()
    };

    reword("").says(&["a.patch stays for gfx1151"]);
    let change = reword("Quarry-Guards: gfx1100, gfx1036").json()["patches"][0].clone();
    assert_eq!(change["gained"], serde_json::json!(["gfx1036", "gfx1100"]));
    assert_eq!(change["lost"], serde_json::json!(["gfx1151"]));
    reword("Quarry-Guards: all");
    assert_eq!(queue_file(&toy, "series"), "a.patch # why\n");
}

#[test]
fn a_change_moves_to_other_targets_only_with_a_flag() {
    let (toy, tree) = guarded_then_plain();
    git(&tree, "reset --soft HEAD~");
    git(&tree, "commit --amend --no-edit");
    toy.run("patch save lib")
        .fails(&["from b.patch (for all) to a.patch (for gfx1151)"]);
    toy.run("patch save lib --force")
        .ok()
        .prints(&["lost by all"]);

    // A commit that is made anew loses its trailers.
    open(&toy, "lib");
    git(&tree, "reset --soft pristine");
    git(&tree, "commit -m Again --date '2020-01-01 00:00'");
    toy.run("patch save lib")
        .fails(&["(for gfx1151) to 0001-again.patch (for all)"]);
}

#[test]
fn what_is_edited_in_the_series_meanwhile_stays() {
    let (toy, tree) = guarded_then_plain();
    replace(&tree.join("data.txt"), "line 30", "c");
    git(&tree, "commit -am C");
    toy.write(
        "patches/lib/series",
        "b.patch #+gfx1036\na.patch #+gfx1100\n",
    );
    toy.run("patch save lib").ok();
    assert_eq!(
        queue_file(&toy, "series"),
        "b.patch #+gfx1036\na.patch #+gfx1100\n0001-c.patch\n"
    );
}

#[test]
fn importing_for_a_second_gpu_gives_the_patch_to_both() {
    let toy = toy_with(&[]);
    write(&toy.folder.join("a.patch"), set(10, "a"));
    write(
        &toy.folder.join("again.patch"),
        format!("Other words.\n{}", set(10, "a")),
    );
    toy.run("patch import lib ../a.patch --gfx gfx1151").ok();
    toy.run("patch import lib ../again.patch --gfx gfx1151,gfx1100")
        .ok()
        .prints(&["gained by gfx1100"]);
    toy.run("patch import lib ../a.patch")
        .ok()
        .says(&["warning", "stays for gfx1151 gfx1100"]);
    assert_eq!(queue_file(&toy, "series"), "a.patch #+gfx1151 #+gfx1100\n");
}
