//! A build that reuses objects gives what a clean one does.

use crate::support::machine::llvm;
use crate::support::projects::{c_project, cmake};
use crate::support::{Toy, diff, files, read, snapshot};

#[test]
fn a_second_whole_build_of_hip_code_equals_a_clean_one() {
    let toy = Toy::new();
    toy.write(
        "components/clang/clang",
        "#!/bin/sh\nexec clang-19 \"$@\"\n",
    );
    toy.recipe("clang", "source = false\nfiles.\"bin/clang\" = \"clang\"");
    for comment in ["1", "2"] {
        let body = format!(
            "# {comment}
            add_library(kernel main.c)
            target_compile_options(kernel PRIVATE -x hip --offload-arch=gfx1151 -nogpuinc -nogpulib)
            install(TARGETS kernel)"
        );
        toy.component(
            "kernel",
            "toolchain = \"hip\"\n[cmake]",
            &c_project(&body, "__attribute__((device)) int x;"),
        );
        let toolchain =
            "[toolchains.hip]\ncomponents = [\"clang\"]\ncc = \"bin/clang\"\ncxx = \"bin/clang\"\n";
        toy.write(
            "manifests/toy.toml",
            read(toy.root.join("manifests/toy.toml")) + toolchain,
        );
        toy.build("--sandbox require").ok();
    }
    assert_eq!(snapshot(&toy.sdk), toy.clean_sdk(""));
}

#[test]
fn each_gpu_and_the_host_are_compiled_apart_and_cached_apart() {
    let toy = Toy::new();
    let body = "add_library(kernels SHARED one.cpp two.cpp)
        list(TRANSFORM GPU_TARGETS PREPEND --offload-arch=)
        target_compile_options(kernels PRIVATE -x hip -nogpuinc -nogpulib ${GPU_TARGETS})
        install(TARGETS kernels)";
    let one = "#ifdef __HIP_DEVICE_COMPILE__\n#include \"device.h\"\n#else\n#define N 0\n#endif
        __attribute__((device)) int one = N;";
    let source = files(&[
        ("CMakeLists.txt", &cmake("CXX", body)),
        ("one.cpp", one),
        ("two.cpp", "__attribute__((device)) int two = 2;"),
        ("device.h", "#define N 1\n"),
    ]);
    let recipe = format!(
        "per-gfx = true\ndevice-code = [\"lib/libkernels.so\"]\n[cmake.defines]\nCMAKE_CXX_COMPILER = {:?}",
        llvm("clang++").get_program()
    );
    toy.component("kernels", &recipe, &source);
    let compiled_for = |gfx: &str| {
        toy.build(&format!("--gfx {gfx}")).ok();
        toy.compiled("kernels").replace(".cpp for ", ":")
    };

    assert_eq!(
        compiled_for("gfx1100"),
        "one:gfx1100 one:host two:gfx1100 two:host"
    );
    assert_eq!(compiled_for("gfx1100,gfx1151"), "one:gfx1151 two:gfx1151");
    assert_eq!(compiled_for("gfx1151"), "");
    toy.series(
        "kernels",
        &[("a.patch", &diff("device.h", "#define N 1", "#define N 2"))],
    );
    assert_eq!(compiled_for("gfx1100,gfx1151"), "one:gfx1100 one:gfx1151");
    assert_eq!(snapshot(&toy.sdk), toy.clean_sdk("--gfx gfx1100"));

    // A project that takes no notice of the targets stores nothing.
    toy.recipe("kernels", &format!("{recipe}\nGPU_TARGETS = \"gfx906\""));
    for _ in 0..2 {
        toy.build("")
            .fails(&["lacks code for gfx1151", "holds code for gfx906"]);
    }
}

#[test]
fn objects_are_kept_across_changed_build_scripts_but_not_across_a_changed_tool() {
    let toy = Toy::new();
    // It steers the object, and no preprocessor reads it.
    let steer = |flag: &str| {
        toy.component(
            "steer",
            "[copy]\n\"specs\" = \"share/specs\"",
            &files(&[("specs", &format!("*cc1:\n+ {flag}\n"))]),
        )
    };
    let build = |comment: &str| {
        let body = format!(
            "# {comment}\nadd_library(a main.c)\ntarget_compile_options(a PRIVATE -specs=${{CMAKE_PREFIX_PATH}}/share/specs)\ninstall(TARGETS a)"
        );
        toy.component(
            "it",
            "build-depends = [\"steer\"]\n[cmake]",
            &c_project(&body, "int a(void) { return 1; }"),
        );
        toy.build("it").ok();
        toy.compiled("it")
    };
    steer("-fno-ident");
    assert_eq!([build("1"), build("2"), build("3")], ["main.c", "", ""]);
    steer("-ffunction-sections");
    assert_eq!(build("3"), "main.c");
    assert_eq!(snapshot(&toy.sdk), toy.clean_sdk("it"));
}

/// Each library's value comes from its body, its header, a define and the ones below it, which it
/// may link statically or dynamically, and may also call while it builds.
#[test]
fn random_edits_give_the_sdk_that_a_clean_build_gives() {
    const NAMES: [&str; 3] = ["l0", "l1", "l2"];
    let describe = |toy: &Toy,
                    level: usize,
                    [body, header, define, is_static, runs, export]: [u8; 6]| {
        let name = NAMES[level];
        let below = &NAMES[..level];
        let includes: String = below
            .iter()
            .map(|lower| format!("#include <{lower}.h>\n"))
            .collect();
        let sum: String = below
            .iter()
            .map(|lower| format!(" + {lower}() + {lower}_N"))
            .collect();
        let exported = if export % 2 == 1 {
            format!("int {name}_data[{export}] = {{1}};\n")
        } else {
            String::new()
        };
        let libraries: Vec<_> = below.iter().rev().copied().collect();
        let generator = if runs % 2 == 1 {
            "add_executable(tool tool.c)\nadd_custom_command(OUTPUT made COMMAND tool > made DEPENDS tool)"
                .to_owned()
        } else {
            // Reads the header without telling Ninja so.
            format!(
                "add_custom_command(OUTPUT made COMMAND cat ${{CMAKE_SOURCE_DIR}}/{name}.h > made)"
            )
        };
        let project = format!(
            "include_directories(. ${{CMAKE_PREFIX_PATH}}/include)\nlink_directories(${{CMAKE_PREFIX_PATH}}/lib)\nlink_libraries({})
            set(CMAKE_POSITION_INDEPENDENT_CODE ON)\nadd_compile_definitions(D=${{D}})\nadd_library({name} {} lib.c)\n{generator}
            add_custom_target(make ALL DEPENDS made)\ninstall(TARGETS {name})\ninstall(FILES {name}.h DESTINATION include)
            install(FILES ${{CMAKE_BINARY_DIR}}/made DESTINATION share/{name})",
            libraries.join(" "),
            if is_static % 2 == 1 { "STATIC" } else { "SHARED" },
        );
        let source = files(&[
            ("CMakeLists.txt", &cmake("C", &project)),
            (
                &format!("{name}.h"),
                &format!("#define {name}_N {header}\nint {name}(void);\n"),
            ),
            (
                "lib.c",
                &format!("{includes}{exported}int {name}(void) {{ return {body} + D{sum}; }}\n"),
            ),
            (
                "tool.c",
                &format!(
                    "#include <stdio.h>\n{includes}int main() {{ printf(\"%d\", 0{sum}); }}\n"
                ),
            ),
        ]);
        toy.component(
            name,
            &format!("depends = {below:?}\n[cmake]\ndefines = {{ D = {define} }}"),
            &source,
        );
    };
    let seeds = std::env::var("QUARRY_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    let mut cut_offs = 0;
    for seed in 0..seeds {
        let toy = Toy::new();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut knobs = [[0; 6]; 3];
        knobs[2][4] = seed as u8 % 2;
        for (level, knobs) in knobs.into_iter().enumerate() {
            describe(&toy, level, knobs);
        }
        toy.build("").ok();
        for edit in 0..6 {
            let level = random.usize(..2);
            let knob = random.choice([0, 0, 0, 1, 1, 2, 3, 4, 5]).unwrap();
            knobs[level][knob] += 1;
            describe(&toy, level, knobs[level]);
            let build = toy.build("").ok();
            if build.component(NAMES[level + 1])["action"] == "cached" {
                cut_offs += 1;
            }
            assert_eq!(
                snapshot(&toy.sdk),
                toy.clean_sdk(""),
                "seed {seed}, edit {edit}: {knobs:?}"
            );
        }
    }
    assert!(cut_offs > 0, "no edit left a dependent cached");
}
