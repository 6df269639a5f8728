//! Several manifests in one root, and `release new`.

use super::*;

/// Puts version `version` of `lib` where the URL of every other version leads.
fn serve(toy: &Toy, version: &str, [a, b]: [&str; 2]) -> Vec<u8> {
    let archive = tarball(&files(&[("a", a), ("b", b), ("c", "old\n")]));
    write(&toy.folder.join(format!("lib-{version}.tar.gz")), &archive);
    archive
}

fn at_version_1() -> Toy {
    let toy = lower();
    let url = format!("file://{}/lib-1.0.tar.gz", toy.folder.display());
    toy.pin("lib", &serve(&toy, "1.0", ["old\n", "old\n"]), &[url]);
    toy
}

#[test]
fn release_new_reports_each_patch_goes_on_when_repeated_and_leaves_the_old_release_alone() {
    let toy = at_version_1();
    let line = "release new next --from toy --version 2.0 --json";
    toy.run(line).fails(&["lib: cannot fetch", "--url lib=URL"]);

    serve(&toy, "2.0", ["lower\n", "theirs\n"]);
    for _ in 0..2 {
        assert_eq!(
            toy.run(line).exits(1).patches(),
            "a.patch:upstream b.patch:conflicts"
        );
        assert_eq!(built(&toy, ""), "lower lower old");
    }
    write(&toy.root.join("edit/lib@next/source/b"), "merged\n");
    follow(&toy, &toy.run(line), "--continue").ok();
    assert_eq!(toy.run(line).ok().patches(), "next/b.patch:unchanged");

    assert_eq!(built(&toy, "--manifest next"), "lower merged old");
    assert_eq!(built(&toy, ""), "lower lower old");
    for manifest in ["toy", "next"] {
        toy.command("patch check")
            .env("QUARRY_MANIFEST", manifest)
            .run()
            .ok();
    }
    toy.run("build --gfx gfx1151 --manifest next")
        .ok()
        .prints(&["out/next/sdk-gfx1151"]);
    toy.run("release new next --version 3.0")
        .fails(&["next.toml:1", "is not version 3.0"]);
}

#[test]
fn an_edit_for_one_release_reaches_no_other_that_shares_its_files() {
    for (edited, other) in [("toy", "next"), ("next", "toy")] {
        let toy = at_version_1();
        toy.write(
            "manifests/next.toml",
            read(toy.root.join("manifests/toy.toml")),
        );
        toy.write("quarry.toml", "default-manifest = \"toy\"");
        let [edited, other] = [edited, other].map(|name| format!("--manifest {name}"));

        commit(
            &open(&toy, &edited),
            &[("b", "edited\n")],
            "--amend --no-edit",
        );
        assert_eq!(built(&toy, &other), "lower lower old");
        toy.run(&format!("patch save lib {other}"))
            .fails(&["no open tree"]);
        toy.run(&format!("patch save lib {edited}")).ok();
        assert_eq!(built(&toy, &edited), "lower edited old");
        assert_eq!(built(&toy, &other), "lower lower old");
        toy.run("patch check").ok();
    }
}

#[test]
fn new_writes_a_recipe_that_builds_and_refuses_a_name_that_is_taken() {
    let toy = Toy::new();
    toy.write("components/.keep", "");
    write(
        &toy.folder.join("data-v2.10.tar.gz"),
        tarball(&projects::data("data", "one")),
    );
    let line = format!(
        "new data --url file://{}/data-v2.10.tar.gz",
        toy.folder.display()
    );
    toy.run(&line).ok().prints(&["components/data.toml"]);
    assert_eq!(toy.build("data").ok().component("data")["version"], "2.10");
    assert_eq!(read(toy.sdk.join("share/data.txt")), "one");

    let before = snapshot(&toy.root);
    toy.run(&line).fails(&["already"]);
    toy.run("new other --url file:///absent-1.tar")
        .fails(&["cannot fetch"]);
    assert_eq!(snapshot(&toy.root), before);
}
