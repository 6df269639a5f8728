//! A build that reuses objects gives what a clean one does.

use crate::support::projects::{c_project, cmake};
use crate::support::{Runnable, Toy, files, find, read, snapshot};
use std::process::Command;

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
fn ccache_keeps_objects_across_changed_build_scripts_but_not_across_a_changed_tool() {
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
        let stats = find(&toy.cache, "/ccache").pop().map(|folder| {
            Command::new("ccache")
                .arg("--print-stats")
                .env("CCACHE_DIR", folder)
                .run()
                .ok()
                .stdout
        });
        stats.map(|stats| {
            stats
                .lines()
                .find_map(|line| line.strip_prefix("preprocessed_cache_hit\t"))
                .unwrap()
                .to_owned()
        })
    };
    steer("-fno-ident");
    assert_eq!(
        [build("1"), build("2"), build("3")],
        [None, Some("0".into()), Some("1".into())]
    );
    steer("-ffunction-sections");
    assert_eq!(build("3"), Some("1".into()));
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
