//! Patches to components that are taken ready-made.

use super::{conda_package, locked};
use crate::support::{Runnable, Toy, diff, files, read, sha256, tarball, write};
use std::path::Path;

const RECIPE: &str = r#"
[pinned]
environment = "tools"
package = "kit"
into = "lib/kit"
ship = ["share/*"]
"#;
const REBUILD: &str = r#"
[pinned.rebuild]
takes = ["src/*.txt"]
files = ["rebuild.sh"]
run = [["/bin/sh", "rebuild.sh", "{source}", "{build}/rebuilt"]]
"#;
/// "Compiles" `src/NAME.txt` to `share/NAME.txt`.
const SCRIPT: &str = r#"PATH=/usr/bin:/bin; mkdir -p "$2/share"
while read -r file; do cp "$1/$file" "$2/share"; done <changed.txt"#;
/// Like a compiler, it finds its files from its own real path.
const PROGRAM: &str = "#!/bin/sh\nPATH=/usr/bin:/bin; cd \"$(dirname \"$(realpath \"$0\")\")/../share\" && cat a.txt b.txt\n";
const USER: &str = r#"
source = false
build-depends = ["kit"]
[script]
run = [["/bin/sh", "-c", '"$0" >"$1/said.txt"', "{root:kit}/bin/say", "{prefix}"]]
"#;
const FAULT: &str = "Subject: Fix a\n\nFixes: `a` is old\nCheck: a is new\n---\n";
const CHECK: &str =
    "[[checks]]\nname = \"a is new\"\nrun = [[\"grep\", \"new\", \"{sdk}/lib/kit/share/a.txt\"]]\n";

/// `kit`, with this recipe and a source of this version, and `user`, whose build runs its program.
fn toy(recipe: &str, version: &str) -> Toy {
    let toy = Toy::new();
    let source = tarball(&files(&[
        ("src/a.txt", "old a\n"),
        ("src/b.txt", "old b\n"),
        ("Makefile", "old\n"),
    ]));
    let (hash, url) = (sha256(&source), toy.host_file(&source));
    toy.pin_text(
        "kit",
        &format!("version = {version:?}\nsha256 = {hash:?}\nurls = [{url:?}]"),
    );
    toy.recipe("user", USER);
    let package = conda_package(&[
        ("bin/git", "#!/bin/sh\nexec /usr/bin/git \"$@\"\n"),
        ("bin/say", PROGRAM),
        ("share/a.txt", "old a\n"),
        ("share/b.txt", "old b\n"),
    ]);
    let line = locked("kit", &package, &toy.host_file(&package));
    let toy = toy.with_kit(&[line]);
    toy.write("components/kit.toml", recipe);
    toy.write("components/kit/rebuild.sh", SCRIPT);
    toy
}

fn patchable() -> Toy {
    toy(&format!("{RECIPE}{REBUILD}"), "2.5")
}

fn fix_of_a() -> String {
    format!("{FAULT}{}", diff("src/a.txt", "old a", "new a"))
}

/// What the SDK holds of the kit, which its dependent's build must have seen too.
fn built(toy: &Toy) -> String {
    toy.build("--sandbox off").ok();
    let [a, b] = ["a", "b"].map(|name| read(toy.sdk.join(format!("lib/kit/share/{name}.txt"))));
    assert_eq!(read(toy.sdk.join("said.txt")), format!("{a}{b}"));
    assert!(!toy.sdk.join("share/quarry/rebuilt").exists());
    a + &b
}

#[test]
fn a_patch_reaches_the_sdk_and_the_builds_of_dependents() {
    let toy = patchable();
    assert_eq!(built(&toy), "old a\nold b\n");
    toy.series("kit", &[("a.patch", &fix_of_a())]);
    assert_eq!(built(&toy), "new a\nold b\n");
    toy.build("--sandbox off --check")
        .ok()
        .says(&["kit: the second build is identical"]);

    toy.series("kit", &[("a.patch #+gfx803", &fix_of_a())]);
    assert_eq!(built(&toy), "old a\nold b\n");
}

#[test]
fn an_open_tree_is_built_and_saved_like_any_other() {
    let toy = patchable();
    let for_source = format!(
        "Subject: Faster\n\nOnly-For: --compiler source\n---\n{}",
        diff("Makefile", "old", "new")
    );
    toy.series(
        "kit",
        &[("make.patch", &for_source), ("a.patch", &fix_of_a())],
    );
    let tree = toy.run("patch edit kit").ok().stdout;
    let tree = Path::new(tree.trim());
    write(&tree.join("src/b.txt"), "new b\n");
    assert_eq!(built(&toy), "new a\nnew b\n");

    write(&tree.join("Makefile"), "newer\n");
    toy.build("--sandbox off")
        .fails(&["also change", "Makefile"]);

    crate::support::git(tree, "checkout Makefile");
    crate::support::git(tree, "commit -qam b");
    toy.run("patch save kit").ok();
    assert_eq!(built(&toy), "new a\nnew b\n");
}

#[test]
fn a_patch_that_cannot_be_taken_is_an_error() {
    let toy = patchable();
    let build = || toy.build("--sandbox off");
    toy.series("kit", &[("make.patch", &diff("Makefile", "old", "new"))]);
    build().fails(&[
        "only to src/*.txt",
        "Makefile",
        "Only-For: --compiler source",
    ]);

    toy.series("kit", &[("a.patch", &fix_of_a())]);
    toy.write(
        "components/kit/rebuild.sh",
        SCRIPT.replace("/share", "/shore"),
    );
    build().fails(&["shore/a.txt, which is no file of the pinned tools"]);

    toy.write(
        "components/part.toml",
        format!("source = \"kit\"\n{RECIPE}"),
    );
    toy.series("part", &[("b.patch", &diff("src/b.txt", "old b", "new b"))]);
    toy.build("part")
        .fails(&["the pinned part is not rebuilt", "part/series:1"]);

    let other = self::toy(&format!("{RECIPE}{REBUILD}"), "3.0");
    other.series("kit", &[("a.patch", &fix_of_a())]);
    other
        .build("")
        .fails(&["the pinned kit is 2.5", "source of 3.0"]);
}

#[test]
fn what_cannot_be_patched_has_its_faults_named_by_build_verify_and_the_index() {
    let toy = Toy::new();
    let prefix = toy.folder.join("installed");
    write(&prefix.join("bin/version"), "#!/bin/sh\necho 2.5\n");
    write(&prefix.join("share/a.txt"), "old a\n");
    let host = format!(
        "[host]\nversion = \"2\"\nprefixes = [{prefix:?}]\nversion-command = [\"bin/version\"]\ninto = \"lib/kit\"\nship = [\"share/*\"]\n"
    );
    toy.recipe("kit", &format!("{host}{CHECK}"));
    toy.build("").ok();
    toy.verify().fails(&["failed 1 of"]);

    toy.series("kit", &[("a.patch", &fix_of_a())]);
    toy.build("")
        .ok()
        .says(&["the machine's kit cannot be patched", "`a` is old"]);
    toy.verify()
        .ok()
        .prints(&["KNOWN    kit: a is new", "unfixed  kit: `a` is old"]);
    toy.dist("").ok();
    let index: serde_json::Value =
        serde_json::from_str(&read(toy.dist_folder().join("index.json"))).unwrap();
    assert_eq!(
        index["sdks"][0]["known-faults"],
        serde_json::json!(["kit: `a` is old"])
    );

    // The distribution has fixed it.
    write(&prefix.join("share/a.txt"), "new a\n");
    toy.build("").ok();
    let run = toy.command("verify --json").arg(&toy.sdk).run().ok();
    assert_eq!(run.json()["known-faults"], serde_json::json!([]));
}
