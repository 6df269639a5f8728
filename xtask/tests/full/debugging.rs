//! `--debug`, with the real gdb.

use crate::support::projects::c_project;
use crate::support::publishing::{sdk_name, true_index};
use crate::support::{Runnable, Toy, files, find, snapshot};
use std::path::{Path, PathBuf};
use std::process::Command;

/// `app` calls a shared library, which has a static one inside it that is not in the SDK.
/// The project strips that library, as the HIP runtime's does.
fn toy() -> Toy {
    let toy = Toy::named("debug toy");
    let body = "add_library(inner STATIC main.c)
        set_target_properties(inner PROPERTIES POSITION_INDEPENDENT_CODE ON)
        install(TARGETS inner)";
    let mut inner = c_project(
        body,
        "int twice(int n) {\n  return n * 2; /* in the static library */\n}\n",
    );
    inner.extend(files(&[("unused.c", "int unused;\n")]));
    toy.component("inner", "[cmake]\n", &inner);

    let body = "file(WRITE ${CMAKE_BINARY_DIR}/made.c \"int twice(int);\\nint outer(int n) { return twice(n) + 1; } /* generated */\\n\")
        find_library(INNER inner REQUIRED)
        add_library(outer SHARED ${CMAKE_BINARY_DIR}/made.c)
        target_link_libraries(outer PRIVATE ${INNER})
        add_custom_command(TARGET outer POST_BUILD COMMAND ${CMAKE_STRIP} $<TARGET_FILE:outer>)
        add_executable(app main.c)
        target_link_libraries(app outer)
        install(TARGETS app outer)";
    let app = c_project(
        body,
        "int outer(int);\nint main(int n, char **words) { return outer(n) != 3; } /* the app */\n",
    );
    toy.component("app", "build-depends = [\"inner\"]\n[cmake]\n", &app);
    toy.set_default(&["app"]);
    toy
}

fn unpack(toy: &Toy, stem: &str) -> PathBuf {
    let folder = toy.folder.join(stem);
    std::fs::create_dir(&folder).unwrap();
    let mut tar = Command::new("tar");
    tar.args(["-x", "--strip-components=1", "-f"]);
    tar.arg(toy.dist_folder().join(format!("{stem}.tar.zst")));
    tar.current_dir(&folder).run().ok();
    folder
}

/// What `debugger` shows of each frame, when stopped in the innermost function.
fn frames(debugger: &Path, sdk: &Path) -> String {
    let mut gdb = Command::new(debugger);
    gdb.args(["-batch", "-nx", "-ex", "set breakpoint pending on"]);
    for command in ["break twice", "run", "up", "up"] {
        gdb.args(["-ex", command]);
    }
    gdb.arg(sdk.join("bin/app")).current_dir("/").run().stdout
}

fn shows_every_source(frames: &str) -> bool {
    let lines = ["in the static library", "generated", "the app"];
    lines.iter().all(|line| frames.contains(line))
}

#[test]
fn the_debug_tarball_shows_the_sources_of_the_binaries_that_ship() {
    let toy = toy();
    toy.dist("--debug --runtime").ok();
    let sdk = unpack(&toy, &sdk_name());
    let debug_stem = sdk_name().replace("rocm-sdk", "rocm-debug");
    let debug = unpack(&toy, &debug_stem);
    let runtime = unpack(&toy, &sdk_name().replace("rocm-sdk", "rocm-runtime"));
    std::fs::remove_dir_all(toy.cache.join("work-v1")).unwrap();

    for sdk in [&sdk, &runtime] {
        let shown = frames(&debug.join("bin/quarry-gdb"), sdk);
        assert!(shows_every_source(&shown), "{shown}");
        assert!(!sdk.join("lib/debug").exists());
    }
    let shown = frames("gdb".as_ref(), &sdk);
    assert!(
        shown.contains("twice ()") && !shown.contains("main.c"),
        "{shown}"
    );
    assert_eq!(find(&debug, ".debug").len(), 2);
    assert!(find(&debug, "unused.c").is_empty());

    let entry = &true_index(&toy.dist_folder())["sdks"][0];
    assert_eq!(entry["forms"][0]["kind"], "debug");
    assert_eq!(entry["forms"][0]["name"], format!("{debug_stem}.tar.zst"));
}

#[test]
fn a_debug_build_has_keys_of_its_own_and_is_reproducible() {
    let toy = toy();
    toy.build("").ok();
    let plain = snapshot(&toy.sdk);

    let debug = toy.build("--debug --check").ok();
    assert_eq!(debug.actions(), "app:built inner:built");
    assert!(debug.reason("inner").contains("debug"));
    toy.verify().ok();
    let shown = frames(&toy.sdk.join("bin/quarry-gdb"), &toy.sdk);
    assert!(shows_every_source(&shown), "{shown}");

    assert_eq!(toy.build("").ok().actions(), "app:cached inner:cached");
    assert_eq!(snapshot(&toy.sdk), plain);
}

#[test]
fn a_binary_that_its_build_strips_is_named() {
    let toy = Toy::new();
    let body =
        "add_executable(bare main.c)\ntarget_link_options(bare PRIVATE -s)\ninstall(TARGETS bare)";
    toy.component("bare", "[cmake]\n", &c_project(body, "int main(void) {}\n"));
    toy.build("--debug")
        .ok()
        .says(&["bare: bin/bare gets no debug file"]);
}
