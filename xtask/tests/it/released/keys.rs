//! A key never changes by accident: that would empty every user's cache and every remote one.
//!
//! The keys below are those of the released samples under the present rules. No tool of this machine
//! is in them, since the samples bring stand-ins. Raising `BUILD_RULES` changes them on purpose.

use super::{SELECTION, Samples};
use std::collections::BTreeSet;

/// Components that only copy files, without the sandbox and with it. Between them they have a
/// source, patches, targets, files of their own, and a dependency on a shared library.
const COPIED: [&str; 3] = [
    "bundle/8cd0a5c576cd29f6774ea95a74a19c0a3c2f15d69216cb128f82fa7b73db751a",
    "greet/5ca5c7c66555fabb5ee99d8b00023ab8cdf2d197ce383f0efb7bedb34b6de501",
    "notes/7d0b04051d96f4c41c7ced730fb18fa4d4d43de619d8423b4c56773c06f0f895",
];
const COPIED_IN_SANDBOX: [&str; 3] = [
    "bundle/25d2be8f64ab7440082390ad6315206db93d4e68e99a3f0f37d730cc8ec3f524",
    "greet/f60820ea091661cd299197260eed5a151ff46cfccd3e87080940bdbdae28a94d",
    "notes/34bb7edc47cd830d667483122a52668681d983f717ae318d3c05dac1404b1f9f",
];
const FOR_TWO_TARGETS: [&str; 1] =
    ["notes/222385d5a56c98ce3e0bfef4b92c9b8fb5168bf0740c3681b00534fe17a94fe0"];
/// CMake with a toolchain, a component from the host, Autotools and Meson.
const WITH_TOOLS: [&str; 4] = [
    "app/185b1220d1d32597df57e856c11c70d4496da2efa228307015643692161038ac",
    "compiler/0271a9aa54dae3283521bf7cd21fc9eeaedab00619b9d67035c64ed6bcc91707",
    "with-autotools/87dac32856dbe4434928e5c52580751253a0acb2055441cb98ee77bebce29348",
    "with-meson/ac5619971353591578a606a161d2c3525d6c0852e0ddda86d68a28bdafb0ded3",
];

/// Each build in the store, as `COMPONENT/KEY`.
fn stored(samples: &Samples) -> BTreeSet<String> {
    let store = samples.path("cache/store-v1");
    let mut keys = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&store).min_depth(2).max_depth(2) {
        let path = entry.unwrap().into_path();
        keys.insert(path.strip_prefix(&store).unwrap().display().to_string());
    }
    keys
}

fn set(keys: &[&str]) -> BTreeSet<String> {
    keys.iter().map(ToString::to_string).collect()
}

#[test]
fn builds_in_an_empty_cache_get_the_known_keys() {
    for (arguments, keys) in [
        ("--set small --gfx gfx1151 --sandbox off", &COPIED[..]),
        (
            "--set small --gfx gfx1151 --sandbox require",
            &COPIED_IN_SANDBOX,
        ),
        (
            "notes --gfx gfx1151,gfx90a:xnack- --sandbox off",
            &FOR_TWO_TARGETS,
        ),
        (SELECTION, &[&COPIED[..], &WITH_TOOLS].concat()),
    ] {
        let samples = Samples::unpack(&[]);
        samples.run(&format!("build --no-sdk {arguments}")).ok();
        assert_eq!(stored(&samples), set(keys), "{arguments}");
    }
}

#[test]
fn the_released_builds_differ_from_todays_in_nothing_but_the_rules() {
    // Where an input has changed, the plan's reason names it.
    let samples = Samples::unpack(&["cache"]);
    let plan = samples.run(&format!("plan --json {SELECTION}")).ok();
    for key in [&COPIED[..], &WITH_TOOLS].concat() {
        let (name, _) = key.split_once('/').unwrap();
        assert_eq!(plan.reason(name), "another version of Quarry built it");
    }

    let changed = samples.run(&format!("plan --json {SELECTION} --option app.speed=fast"));
    assert!(changed.ok().reason("app").contains("speed"));
}
