//! Components that are built from one source.

use super::*;
use crate::support::diff;

/// `data`, and `twin`, which is built from its source. Each installs its text.
fn twins() -> Toy {
    let toy = Toy::new();
    let copy = |name| format!("[copy]\n\"data.txt\" = \"share/{name}.txt\"");
    toy.component("data", &copy("data"), &files(&[("data.txt", "one\n")]));
    toy.recipe("twin", &format!("source = \"data\"\n{}", copy("twin")));
    toy
}

fn texts(toy: &Toy) -> String {
    toy.build("").ok();
    let text = |name| read(toy.sdk.join(format!("share/{name}.txt")));
    text("data") + &text("twin")
}

#[test]
fn the_owners_patches_come_first_unless_they_are_dropped() {
    let toy = twins();
    let fix = diff("data.txt", "one", "two");
    toy.series("data", &[("fix.patch", &fix)]);
    assert_eq!(texts(&toy), "two\ntwo\n");

    toy.series("twin", &[("more.patch", &diff("data.txt", "two", "three"))]);
    assert_eq!(texts(&toy), "two\nthree\n");
    let listed = |line| {
        toy.run(line).ok().json()["patches"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(listed("patch list twin --json"), 2);
    assert_eq!(listed("patch list --json"), 2);

    toy.series(
        "twin",
        &[("copy.patch", &format!("Another header\n\n{fix}"))],
    );
    assert_eq!(texts(&toy), "two\ntwo\n");

    toy.write("patches/twin/series", "#drop fix.patch\n");
    assert_eq!(texts(&toy), "two\none\n");
}

#[test]
fn import_says_when_a_patch_does_not_reach_the_others() {
    let toy = twins();
    write(
        &toy.folder.join("fix.patch"),
        diff("data.txt", "one", "two"),
    );
    let run = toy.run("patch import data ../fix.patch").ok();
    assert!(!run.stderr.contains("twin"), "{}", run.stderr);

    write(
        &toy.folder.join("more.patch"),
        diff("data.txt", "two", "three"),
    );
    toy.run("patch import twin ../more.patch")
        .ok()
        .says(&["the same source also builds data", "data's queue"]);
    assert_eq!(texts(&toy), "two\nthree\n");
    assert_eq!(
        read(toy.root.join("patches/twin/series")).lines().count(),
        1
    );
}
