//! `verify`, on SDKs that are right and SDKs that are wrong in one way each.

use crate::support::projects::{c_project, cmake, scripted};
use crate::support::{Runnable, Toy, files, write};
use std::process::Command;

/// Stands in for the HIP runtime, so that Clang alone can build a library with real device code.
const KERNEL: &str = r#"
extern "C" {
void** __hipRegisterFatBinary(void*) { static void* handle; return &handle; }
void __hipUnregisterFatBinary(void**) {}
void __hipRegisterVar(void**, char*, char*, const char*, int, unsigned long, int, int) {}
}
__attribute__((device)) int NAME = 1;
"#;

/// A library of two bundles, one of them compressed, with code for the targets in `built_for`.
fn with_device_code(toy: &Toy, built_for: &str) {
    let body = "list(TRANSFORM TARGETS PREPEND --offload-arch=)
        set(clang clang-19 -x hip -nogpulib -nogpuinc -fPIC -c ${TARGETS} ${CMAKE_SOURCE_DIR}/k.hip)
        add_custom_target(k ALL ${clang} -DNAME=a -o a.o COMMAND ${clang} -DNAME=b --offload-compress -o b.o
            COMMAND cc -shared -Wl,-z,muldefs,-soname,libk.so a.o b.o -o libk.so)
        install(FILES ${CMAKE_BINARY_DIR}/libk.so DESTINATION lib)";
    let recipe = format!(
        "per-gfx = true\ndevice-code = [\"lib/libk.so\"]\nneeds.clang-19 = {{}}\n[cmake]\ndefines = {{ TARGETS = \"{built_for}\" }}"
    );
    toy.component(
        "k",
        &recipe,
        &files(&[("CMakeLists.txt", &cmake("NONE", body)), ("k.hip", KERNEL)]),
    );
}

#[test]
fn device_code_must_be_for_exactly_the_requested_targets() {
    let toy = Toy::new();
    let verify = |built_for| {
        with_device_code(&toy, built_for);
        toy.build("--gfx gfx1151,gfx90a:xnack-").ok();
        toy.verify()
    };
    verify("{gfx}")
        .ok()
        .prints(&["ok       device code is for exactly gfx1151, gfx90a:xnack-"]);
    verify("gfx1151").fails(&["lib/libk.so: it lacks code for gfx90a:xnack-"]);
    verify("{gfx};gfx1100").fails(&["lib/libk.so: it holds code for gfx1100"]);
    verify("gfx1151;gfx90a:xnack+").fails(&[
        "lacks code for gfx90a:xnack-",
        "holds code for gfx90a:xnack+",
    ]);
}

#[test]
fn a_folder_and_a_tarball_pass_and_each_kind_of_damage_is_named() {
    let toy = Toy::new().with_app();
    toy.build("").ok();
    toy.verify()
        .ok()
        .prints(&["the CMake package greet can be found and linked"]);
    Command::new("tar")
        .args(["czf", "sdk.tar.gz", "sdk"])
        .current_dir(&toy.folder)
        .run()
        .ok();
    assert_eq!(
        toy.run("verify --json ../sdk.tar.gz").ok().json()["passed"],
        true
    );

    for (damage, faults) in [
        (
            "rm lib/libgreet.so",
            &["lib/libgreet.so: removed", "bin/app: it needs libgreet.so"][..],
        ),
        (
            "ln -s /usr/lib lib/out; ln -s gone lib/dangling",
            &["lib/out: the link", "lib/dangling: the link"],
        ),
        ("echo prefix=/quarry/build > lib/a.pc", &["lib/a.pc:1"]),
        (
            "patchelf --set-rpath '$ORIGIN/../lib' bin/app",
            &["bin/app: it has DT_RUNPATH", "invalid ELF header"],
        ),
        (
            "truncate -s 2000 lib/libgreet.so",
            &["lib/libgreet.so: it is damaged"],
        ),
        (
            "sed -i 's/\"GLIBC\": .*\"/\"GLIBC\": \"2.1\"/' share/quarry/manifest.json",
            &["bin/app: it needs GLIBC 2."],
        ),
        ("rm share/quarry/manifest.json", &["not a Quarry SDK"]),
    ] {
        let script = format!("rm -rf sdk; tar xf sdk.tar.gz; cd sdk; {damage}");
        Command::new("sh")
            .args(["-ec", &script])
            .current_dir(&toy.folder)
            .run()
            .ok();
        toy.verify().fails(faults);
    }
}

#[test]
fn a_library_that_crashes_on_dlclose_or_a_package_that_cannot_be_found_fails() {
    let toy = Toy::new();
    let main =
        "#include <stdlib.h>\n__attribute__((destructor)) static void end(void) { abort(); }";
    toy.component(
        "crash",
        "[cmake]",
        &c_project(
            "add_library(crash SHARED main.c)\ninstall(TARGETS crash)",
            main,
        ),
    );
    let config = "file(WRITE ${CMAKE_BINARY_DIR}/x-config.cmake \"find_package(absent REQUIRED)\")
        install(FILES ${CMAKE_BINARY_DIR}/x-config.cmake DESTINATION lib/cmake/x)";
    toy.component("x", "[cmake]", &scripted(config));
    toy.build("").ok();
    toy.verify()
        .fails(&["lib/libcrash.so", "SIGABRT"])
        .prints(&["FAILED   the CMake package x", "absent"]);
}

#[test]
fn a_recipes_checks_run_on_a_moved_copy_with_an_empty_environment() {
    let toy = Toy::new().with_app();
    let check = "[[checks]]\nname = \"it greets\"\nfiles = [\"check.sh\"]\nrun = [[\"sh\", \"check.sh\", \"{sdk}\", \"{gfx}\"]]\nrun-on-gpu = [[\"true\"]]";
    toy.recipe(
        "app",
        &format!("{}\n{check}", crate::support::projects::APP_RECIPE),
    );
    let verify = |script: &str| {
        write(&toy.root.join("components/app/check.sh"), script);
        toy.build("").ok();
        toy.command("verify ../sdk").env("LEAK", "1").run()
    };
    let passing =
        r#"test -z "$LEAK" && test "${1##*/}" != sdk && test "$("$1/bin/app")" = "hello $2""#;
    let run = verify(passing).ok().prints(&["ok       app: it greets\n"]);
    if !std::path::Path::new("/sys/class/kfd").exists() {
        run.prints(&["skipped  app: it greets, run on a GPU: this machine has no AMD GPU"]);
    }
    verify("echo wrong; false")
        .exits(1)
        .prints(&["FAILED   app: it greets", "wrong"]);
}
