//! `diff`.

use crate::support::projects::data;
use crate::support::publishing::sdk_name;
use crate::support::*;
use serde_json::json;

const RECIPE: &str = "[cmake]\n[options.mode]\ndescription = \"a mode\"\ndefault = \"slow\"\nvalues = [\"slow\", \"fast\"]\n";

#[test]
fn it_names_pins_patches_options_and_sizes() {
    let toy = Toy::new().with_note();
    toy.component("data", RECIPE, &data("data", "one\n"));
    toy.dist("").ok();
    let old = format!("../dist/{}.tar.zst", sdk_name());
    toy.build("").ok();
    assert_eq!(
        toy.run(&format!("diff {old} ../sdk")).ok().stdout,
        "no differences\n"
    );

    let archive = tarball(&data("data", "two\n"));
    let url = toy.host_file(&archive);
    toy.pin_text(
        "data",
        &format!(
            "version = \"2.0\"\nsha256 = \"{}\"\nurls = [{url:?}]",
            sha256(&archive)
        ),
    );
    let patch = diff("data.txt", "two\n", "twenty\n");
    toy.series("data", &[("more.patch", &patch)]);
    toy.set_default(&["data"]);
    toy.build("--gfx gfx1100 --option data.mode=fast").ok();

    let result = toy
        .run(&format!(
            "diff --json {old} ../sdk/share/quarry/manifest.json"
        ))
        .ok()
        .json();
    let changes = result["changes"].as_array().unwrap();
    for expected in [
        json!({ "component": null, "kind": "targets", "name": null, "old": "gfx1151", "new": "gfx1100" }),
        json!({ "component": "data", "kind": "version", "name": null, "old": "1.0", "new": "2.0" }),
        json!({ "component": "data", "kind": "patch", "name": "more.patch", "old": null, "new": sha256(patch.as_bytes()) }),
        json!({ "component": "data", "kind": "option", "name": "mode", "old": "slow", "new": "fast" }),
        json!({ "component": "data", "kind": "size", "name": null, "old": 4, "new": 7 }),
    ] {
        assert!(
            changes.contains(&expected),
            "{expected} is not in {result:#}"
        );
    }
    assert!(changes.iter().any(|change| change["component"] == "note"
        && change["kind"] == "component"
        && change["new"].is_null()));
    assert_eq!(result["identical"], false);
    let parts = [
        "patch more.patch",
        &sha256(&archive)[..16],
        "7 B (+3 B)",
        "share/note.txt: removed",
    ];
    toy.run(&format!("diff {old} ../sdk")).ok().prints(&parts);
}

#[test]
fn what_is_no_sdk_is_named() {
    let toy = Toy::new();
    write(
        &toy.folder.join("other.tar.gz"),
        tarball(&files(&[("a", "b")])),
    );
    toy.run("diff ../root ../root")
        .fails(&["../root is not a Quarry SDK"]);
    toy.run("diff ../other.tar.gz ../root")
        .fails(&["../other.tar.gz is not a Quarry SDK"]);
    toy.run("diff manifests/toy.toml ../root")
        .fails(&["cannot unpack manifests/toy.toml"]);
    toy.run("diff ../absent ../root").fails(&["../absent"]);
}
