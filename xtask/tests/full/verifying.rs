//! `verify` on real device code, and on each kind of damage.

use crate::support::projects::cmake;
use crate::support::{Runnable, Toy, files};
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
fn with_device_code(toy: &Toy, built_for: &str, is_declared: bool) {
    let declared = if is_declared { "\"lib/libk.so\"" } else { "" };
    let body = "list(TRANSFORM TARGETS PREPEND --offload-arch=)
        set(clang clang-19 -x hip -nogpulib -nogpuinc -fPIC -c ${TARGETS} ${CMAKE_SOURCE_DIR}/k.hip)
        add_custom_target(k ALL ${clang} -DNAME=a -o a.o COMMAND ${clang} -DNAME=b --offload-compress -o b.o
            COMMAND cc -shared -Wl,-z,muldefs,-soname,libk.so a.o b.o -o libk.so)
        install(FILES ${CMAKE_BINARY_DIR}/libk.so DESTINATION lib)";
    let recipe = format!(
        "per-gfx = true\ndevice-code = [{declared}]\nneeds.clang-19 = {{}}\n[cmake]\ndefines = {{ TARGETS = \"{built_for}\" }}"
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
    let build = |built_for, is_declared| {
        with_device_code(&toy, built_for, is_declared);
        toy.build("--gfx gfx1151,gfx90a:xnack-")
    };
    build("{gfx}", true).ok();
    toy.verify()
        .ok()
        .prints(&["ok       device code is for exactly gfx1151, gfx90a:xnack-"]);

    for (built_for, faults) in [
        (
            "gfx1151",
            &["lib/libk.so: it lacks code for gfx90a:xnack-"][..],
        ),
        ("{gfx};gfx1100", &["lib/libk.so: it holds code for gfx1100"]),
        (
            "gfx1151;gfx90a:xnack+",
            &[
                "lacks code for gfx90a:xnack-",
                "holds code for gfx90a:xnack+",
            ],
        ),
    ] {
        build(built_for, true).fails(faults);

        // The build lets it through unless its recipe declares it.
        build(built_for, false).ok();
        let library = toy.sdk.join("lib/libk.so");
        let wrong = std::fs::read(&library).unwrap();
        build("{gfx}", true).ok();
        std::fs::write(&library, wrong).unwrap();
        toy.verify().fails(faults);
    }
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
fn the_binaries_in_a_wheel_are_audited_verified_and_inspected() {
    let toy = Toy::new();
    let build = |target: &str, link_flags: &str| {
        let body = format!(
            "add_custom_target(k ALL
                COMMAND clang-19 -x hip -nogpulib -nogpuinc -fPIC -c --offload-arch={target} -DNAME=a ${{CMAKE_SOURCE_DIR}}/k.hip
                COMMAND cc -shared -Wl,-soname,libgone.so k.o -o libgone.so
                COMMAND cc -shared k.o -o k.so {link_flags}
                COMMAND python3 -m zipfile -c k-1-py3-none-any.whl k.so ${{CMAKE_SOURCE_DIR}}/k-1.dist-info)
            install(FILES ${{CMAKE_BINARY_DIR}}/k-1-py3-none-any.whl DESTINATION share/wheels)"
        );
        let sources = files(&[
            ("CMakeLists.txt", &cmake("NONE", &body)),
            ("k.hip", KERNEL),
            ("k-1.dist-info/WHEEL", ""),
        ]);
        let recipe = "per-gfx = true\ndevice-code = [\"share/wheels/*.whl\"]\nneeds = { clang-19 = {}, python3 = {} }\n[cmake]";
        toy.component("k", recipe, &sources);
        toy.build("--gfx gfx1151")
    };

    build("gfx906", "").fails(&["lacks code for gfx1151", "holds code for gfx906"]);
    build("gfx1151", "-Wl,-rpath,/build/lib,--no-as-needed libgone.so").fails(&[
        "any.whl: k.so: the run path `/build/lib`",
        "any.whl: k.so: it needs libgone.so",
    ]);
    build("gfx1151", "").ok();
    toy.verify()
        .ok()
        .prints(&["ok       device code is for exactly gfx1151"]);
    toy.run("inspect ../sdk/share/wheels/k-1-py3-none-any.whl")
        .ok()
        .prints(&["gfx1151"]);
}
