//! A key never changes by accident: that would empty every user's cache and every remote one.
//!
//! The keys below are those of the released samples under the present rules. No tool of this machine
//! is in them, since the samples bring stand-ins. Raising `BUILD_RULES` changes them on purpose.

use super::{SELECTION, Samples};
use std::collections::BTreeSet;

/// Components that only copy files, without the sandbox and with it. Between them they have a
/// source, patches, targets, files of their own, and a dependency on a shared library.
const COPIED: [&str; 3] = [
    "bundle/0f88fd7ebaef5c32d9d5a966bb76714a807d62468920d53656b330f1f5eeff36",
    "greet/f1a523677ff7dbeffd5ece3321dc9685527f9b3f03c7377eec7f0f64fdc7d4af",
    "notes/445375f15f016b9dfb504d02b756800714a3dae42d2e7edd0203da20319d052f",
];
const COPIED_IN_SANDBOX: [&str; 3] = [
    "bundle/d80caade234b3ec9d1b3b5c63d20b4d9bc02276cc003c6e845ee42ab62888325",
    "greet/6b76cd9c92ea91d945379631b3d849d49ee6c73664e4ae683116c897296a5bfc",
    "notes/bf89a143a1849d0b8c7a1ea254795d8b4b8dfb68a35271d3967d1db123375719",
];
const FOR_TWO_TARGETS: [&str; 1] =
    ["notes/c7a6d388e6cd1cea9139de910fe953bbb64612dd72c5337ddd1f0ec86579a949"];
/// CMake with a toolchain, a component from the host, Autotools and Meson.
const WITH_TOOLS: [&str; 4] = [
    "app/309026dad8219822e858361acd0c4ae86cf692d275e4ea7cb926d21a6b9eb716",
    "compiler/35f032c93d794157c82bd7c5e9a5f62688f252c3f74a20792e125c3fafd49cd3",
    "with-autotools/cec2197cd0b518cf5f732e63a025d2710a99a8ce997a73fd22c12c72d15f0fdb",
    "with-meson/c2930fae9a787f5d6b79e736850f8357d3b61b5993d9366e0b866e0c77c2a4e8",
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
        samples.fetch_greet("");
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
