//! The guide in docs/guides/bring-up-a-gpu.md, from start to end, with a conflict and a bound.

use super::*;
use crate::support::projects::data;

#[test]
fn four_patches_are_carried_until_upstream_has_taken_them_all() {
    let toy = toy_with(&[]);
    toy.component("dep", "[cmake]\n", &data("dep", "old\n"));
    let bound = "[bounds.dep]\nversion = \"<2\"\nreason = \"2.0 hangs at run time\"\nlink = \"https://example.org/7\"";
    toy.recipe(
        "lib",
        &format!("depends = [\"dep\"]\n\n[cmake]\n\n{bound}\n"),
    );

    let tree = open(&toy, "lib --gfx gfx1151");
    let all = [(10, "one"), (20, "two"), (30, "three"), (40, "four")];
    for ((number, text), guards) in all
        .iter()
        .zip(["", "gfx1151", "gfx1151", "gfx1151 gfx1036"])
    {
        replace(
            &tree.join("data.txt"),
            &format!("line {number}\n"),
            &format!("{text}\n"),
        );
        git(
            &tree,
            &format!("commit -am 'Fix {text}' -m 'It was wrong.' -m 'Quarry-Guards: {guards}'"),
        );
    }
    toy.build("")
        .ok()
        .says(&["lib is built from its open tree"]);
    assert_eq!(read(toy.sdk.join("share/data.txt")), lines(&all));
    assert!(read(toy.sdk.join("share/quarry/manifest.json")).contains("checkout"));
    toy.run("patch save lib").ok();
    assert_eq!(
        queue_file(&toy, "series"),
        "0001-fix-one.patch\n0002-fix-two.patch #+gfx1151\n0003-fix-three.patch #+gfx1151\n0004-fix-four.patch #+gfx1151 #+gfx1036\n"
    );
    assert_eq!(built(&toy, "gfx1151"), lines(&all));
    assert!(!read(toy.sdk.join("share/quarry/manifest.json")).contains("checkout"));
    assert_eq!(built(&toy, "gfx1036"), lines(&[all[0], all[3]]));
    assert_eq!(built(&toy, "gfx1100"), lines(&[all[0]]));

    repin(&toy, "dep", "2.0", &data("dep", "new\n")).says(&["builds will be refused"]);
    let reason = [
        "lib needs dep <2, not 2.0: 2.0 hangs at run time",
        "https://example.org/7",
        "lib.toml:5",
    ];
    toy.run("plan --gfx gfx1151").fails(&reason);
    repin(&toy, "dep", "1.10", &data("dep", "old\n"))
        .prints(&["will be rebuilt: dep", "changes: lib"]);

    // Upstream takes the first patch, moves the context of the second, and collides with the third.
    let upstream = [(10, "one"), (22, "moved"), (30, "theirs")];
    repin(&toy, "lib", "1.1", &library(&upstream))
        .prints(&["upstream", "conflicts"])
        .says(&["patch rebase lib"]);
    let fourth = queue_file(&toy, "0004-fix-four.patch");
    toy.run("patch rebase lib")
        .fails(&["0003-fix-three.patch conflicts", "--continue"]);
    let resolved = [
        (10, "one"),
        (20, "two"),
        (22, "moved"),
        (30, "three and theirs"),
    ];
    write(&tree.join("data.txt"), lines(&resolved));
    let run = toy
        .run("patch rebase lib --continue --json")
        .ok()
        .says(&["dropped 0001-fix-one.patch"]);
    assert_eq!(
        run.patches(),
        "0001-fix-one.patch:upstream 0002-fix-two.patch:updated 0003-fix-three.patch:updated 0004-fix-four.patch:unchanged"
    );
    assert_eq!(queue_file(&toy, "0004-fix-four.patch"), fourth);
    toy.run("patch check").ok();
    let finished = [&resolved[..], &[all[3]]].concat();
    assert_eq!(built(&toy, "gfx1151"), lines(&finished));
    assert_eq!(
        built(&toy, "gfx1036"),
        lines(&[&upstream[..], &[all[3]]].concat())
    );

    repin(&toy, "lib", "1.2", &library(&finished));
    toy.run("patch rebase lib").ok();
    assert_eq!(toy.run("patch list").ok().stdout, "no patches\n");
    assert_eq!(built(&toy, "gfx1151"), lines(&finished));
}
