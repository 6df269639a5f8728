//! Exactly what a change affects is rebuilt, and the result is that of a clean build.

use crate::support::projects::{GREET_C, GREET_H, c_project, cmake, data, scripted};
use crate::support::{Runnable, Toy, diff, files, find, read, snapshot, write};
use std::process::Command;

fn greeting(text: &str) -> String {
    diff("greet.c", GREET_C, &GREET_C.replace("hello", text))
}

#[test]
fn nothing_is_rebuilt_for_job_counts_times_comments_or_another_checkout() {
    let toy = Toy::new().with_app();
    assert_eq!(toy.build("-j1").ok().actions(), "app:built greet:built");
    toy.write(
        "components/greet.toml",
        "# A comment.\ndescription = \"Greets\"\n[cmake]\n",
    );
    assert_eq!(toy.build("-j3").ok().actions(), "app:cached greet:cached");
    Command::new("cp")
        .arg("-r")
        .arg(&toy.root)
        .arg(toy.folder.join("other"))
        .run()
        .ok();
    assert_eq!(
        toy.build("--root ../other").ok().actions(),
        "app:cached greet:cached"
    );
    assert_eq!(
        toy.build("--gfx gfx942:xnack-").ok().actions(),
        "app:built greet:cached"
    );
}

#[test]
fn a_change_to_a_librarys_body_recompiles_one_file_and_no_dependent() {
    let toy = Toy::new().with_app();
    toy.build("").ok();
    toy.series("greet", &[("a.patch", &greeting("bonjour"))]);
    let plan = toy.plan();
    assert_eq!(
        (plan.actions(), plan.reason("greet")),
        ("app:maybe greet:build".into(), "patch a.patch added".into())
    );
    assert_eq!(toy.build("").ok().actions(), "app:cached greet:built");
    assert_eq!(toy.output_of("bin/app"), "bonjour gfx1151");
    let log = toy.run("log greet").ok().stdout;
    assert!(
        log.contains("greet.c.o") && !log.contains("other.c.o"),
        "{log}"
    );
    assert_eq!(snapshot(&toy.sdk), toy.clean_sdk(""));
}

#[test]
fn a_change_to_a_header_or_an_export_rebuilds_dependents() {
    let toy = Toy::new().with_app();
    toy.build("").ok();
    for patch in [
        diff("greet.h", GREET_H, &format!("// New.\n{GREET_H}")),
        diff("greet.c", GREET_C, &format!("int more;\n{GREET_C}")),
    ] {
        toy.series("greet", &[("a.patch", &patch)]);
        let build = toy.build("").ok();
        assert_eq!(
            (build.actions(), build.reason("app")),
            (
                "app:built greet:built".into(),
                "dependency greet changed".into()
            )
        );
    }
}

#[test]
fn a_library_that_a_build_runs_counts_by_its_whole_content() {
    for sandbox in ["--sandbox require", "--sandbox off"] {
        let toy = Toy::new().with_app();
        let body =
            "add_custom_command(OUTPUT said COMMAND app > said)\nadd_custom_target(all_said ALL DEPENDS said)
            install(FILES ${CMAKE_BINARY_DIR}/said DESTINATION share)";
        toy.component(
            "runner",
            "build-depends = [\"app\"]\n[cmake]",
            &scripted(body),
        );
        toy.build(sandbox).ok();
        toy.series("greet", &[("a.patch", &greeting("bonjour"))]);
        assert_eq!(
            toy.build(sandbox).ok().actions(),
            "app:cached greet:built runner:built"
        );
        assert_eq!(read(toy.sdk.join("share/said")), "bonjour gfx1151\n");
    }
}

#[test]
fn a_compiler_of_the_same_size_and_time_is_told_apart() {
    let toy = Toy::new().with_data();
    toy.component(
        "copied",
        "[copy]\n\"data.txt\" = \"share/copied\"",
        &data("copied", ""),
    );
    toy.component(
        "number",
        "[cmake]",
        &c_project(
            "add_executable(number main.c)\ninstall(TARGETS number)",
            "#include <stdio.h>\nint main() { printf(\"%d\", N); }",
        ),
    );
    let compiler = toy.folder.join("tools/mycc");
    for (number, actions) in [
        ("1", "copied:built data:built number:built"),
        ("2", "copied:cached data:built number:built"),
    ] {
        write(
            &compiler,
            format!("#!/bin/sh\nexec gcc -DN={number} \"$@\"\n"),
        );
        std::fs::File::open(&compiler)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        assert_eq!(
            toy.build_command(&[], "")
                .env("CC", &compiler)
                .run()
                .ok()
                .actions(),
            actions
        );
        assert_eq!(toy.output_of("bin/number"), number);
    }
}

#[test]
fn a_removed_option_or_file_leaves_what_a_clean_build_would() {
    let toy = Toy::new();
    let body = |default| {
        format!(
            "option(EXTRA \"\" {default})\nif(EXTRA)\nfile(WRITE ${{CMAKE_BINARY_DIR}}/out/extra x)\nendif()\nfile(WRITE ${{CMAKE_BINARY_DIR}}/out/base x)\ninstall(DIRECTORY ${{CMAKE_BINARY_DIR}}/out DESTINATION share)"
        )
    };
    let has_extra =
        || toy.build("").ok().actions() == "it:built" && toy.sdk.join("share/out/extra").exists();
    toy.component(
        "it",
        "[cmake]\ndefines = { EXTRA = true }",
        &scripted(&body("OFF")),
    );
    assert!(has_extra());
    toy.recipe("it", "[cmake]");
    assert_eq!(toy.plan().reason("it"), "cmake defines EXTRA removed");
    assert!(!has_extra());
    toy.source("it", &scripted(&body("ON")));
    assert!(has_extra());
    toy.series(
        "it",
        &[(
            "a.patch",
            &diff(
                "CMakeLists.txt",
                &cmake("NONE", &body("ON")),
                &cmake("NONE", &body("OFF")),
            ),
        )],
    );
    assert!(!has_extra());
    assert_eq!(snapshot(&toy.sdk), toy.clean_sdk(""));
}

#[test]
fn a_damaged_stored_build_is_noticed_and_built_again() {
    let toy = Toy::new().with_data();
    toy.build("").ok();
    let same_size_and_time = |path: &std::path::Path| {
        let time = path.metadata().unwrap().modified().unwrap();
        write(path, "two\n");
        std::fs::File::open(path)
            .unwrap()
            .set_modified(time)
            .unwrap();
    };
    type Damage<'a> = &'a dyn Fn(&std::path::Path);
    let damages: [(&str, Damage); 3] = [
        ("data.txt", &same_size_and_time),
        ("data.txt", &|path| std::fs::remove_file(path).unwrap()),
        ("output.json", &|path| write(path, "{")),
    ];
    for (file, damage) in damages {
        damage(&find(&toy.cache.join("store-v1"), file)[0]);
        std::fs::remove_dir_all(&toy.sdk).unwrap();
        assert_eq!(
            toy.build("").ok().reason("data"),
            "the stored build is damaged"
        );
        assert_eq!(read(toy.sdk.join("share/data.txt")), "one\n");
    }
}

#[test]
fn a_users_checkout_is_built_as_it_is() {
    let toy = Toy::new().with_data();
    for (path, text) in data("data", "mine\n") {
        write(&toy.folder.join("mine").join(path), text);
    }
    toy.build("--source data=../mine").ok().says(&["as it is"]);
    assert_eq!(read(toy.sdk.join("share/data.txt")), "mine\n");
    write(&toy.folder.join("mine/.git/HEAD"), "moved");
    assert_eq!(
        toy.build("--source data=../mine").ok().actions(),
        "data:cached"
    );
}

#[test]
fn a_header_that_configuring_rewrites_recompiles_its_users_only_if_it_changed() {
    let toy = Toy::new();
    let body = "file(STRINGS other.c version LIMIT_COUNT 1)
        file(WRITE ${CMAKE_BINARY_DIR}/version.h ${version})
        add_executable(app main.c other.c)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
        install(TARGETS app)";
    let main = "#include <stdio.h>\n#include <version.h>\nint main(void) { printf(\"%d\", V); }\n";
    let original = "#define V 1\nint a;\n";
    toy.component(
        "app",
        "[cmake]",
        &[c_project(body, main), files(&[("other.c", original)])].concat(),
    );
    toy.build("").ok();
    for (text, printed, is_recompiled) in [
        ("#define V 1\nint b;\n", "1", false),
        ("#define V 2\nint b;\n", "2", true),
    ] {
        toy.series("app", &[("a.patch", &diff("other.c", original, text))]);
        toy.build("").ok();
        assert_eq!(
            toy.run("log app").stdout.contains("main.c.o"),
            is_recompiled
        );
        assert_eq!(toy.output_of("bin/app"), printed);
    }
}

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
