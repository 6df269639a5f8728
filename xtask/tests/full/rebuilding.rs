//! Projects whose own dependency tracking is wrong are still rebuilt right.

use crate::support::projects::{c_project, cmake};
use crate::support::*;
use std::process::Stdio;
use std::time::Duration;

const INPUTS: [&str; 6] = ["generated", "nested", "probed", "read", "included", "plain"];

/// Each input reaches the program in a way of its own, and only the last two are known to Ninja.
fn careless_project(values: [u32; 6]) -> Files {
    let body = r#"set(SRC ${CMAKE_SOURCE_DIR})
        add_custom_command(OUTPUT generated.inc COMMAND echo 0 > generated.inc
            COMMAND sleep 0.1 COMMAND echo + >> generated.inc COMMAND cat ${SRC}/generated.h >> generated.inc)
        include(ExternalProject)
        ExternalProject_Add(inner SOURCE_DIR ${SRC}/inner BINARY_DIR inner INSTALL_COMMAND "")
        install(FILES ${CMAKE_BINARY_DIR}/inner/nested.h DESTINATION share)
        if(NOT DEFINED EVEN)
            try_compile(EVEN ${CMAKE_BINARY_DIR}/probe ${SRC}/probe.c)
        endif()
        file(STRINGS read.h text)
        set(READ ${text} CACHE STRING "")
        file(APPEND ${SRC}/appended.inc "+1\n")
        add_executable(app main.c plain.c generated.inc)
        target_compile_definitions(app PRIVATE READ=${READ} EVEN=$<BOOL:${EVEN}>)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
        install(TARGETS app)"#;
    let main =
        "int values[] = { READ, EVEN,\n#include \"generated.inc\"\n,\n#include \"included.h\"\n,
        #include \"appended.inc\"\n};\nint main(void) {}\n";
    let inner = "add_custom_command(OUTPUT nested.h COMMAND cp ${CMAKE_SOURCE_DIR}/../nested.h .)
        add_custom_target(copy ALL DEPENDS nested.h)";

    let mut source = c_project(body, main);
    source.extend(files(&[
        ("inner/CMakeLists.txt", &cmake("NONE", inner)),
        (
            "probe.c",
            "_Static_assert(\n#include \"probed.h\"\n% 2 == 0, \"\");\nint main(void) {}\n",
        ),
        ("plain.c", "int plain =\n#include \"plain.h\"\n;\n"),
        ("appended.inc", "0\n"),
    ]));
    source.extend(
        INPUTS
            .iter()
            .zip(values)
            .map(|(name, value)| (format!("{name}.h"), format!("{value}\n"))),
    );
    source
}

#[test]
fn random_edits_and_interrupts_end_as_a_clean_build_does_from_a_pin_and_from_a_folder() {
    let seeds = std::env::var("QUARRY_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let toy = Toy::new();
        let flags = ["", "--source app=../mine"][seed as usize % 2];
        let mut values = [1; 6];
        let mut order = [0, 1, 2, 3, 4, 5, 5];
        random.shuffle(&mut order);

        for input in order {
            values[input] += 1;
            let source = careless_project(values);
            toy.component("app", "[cmake]", &source);
            for (path, text) in source {
                write(&toy.folder.join("mine").join(path), text);
            }

            if random.u8(..3) == 0 {
                let mut command = toy.build_command(&[], flags);
                let mut child = command
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap();
                std::thread::sleep(Duration::from_millis(random.u64(..1500)));
                child.kill().unwrap();
                child.wait().unwrap();
            }
            toy.build(flags).ok();
            assert_eq!(
                snapshot(&toy.sdk),
                toy.clean_sdk(flags),
                "seed {seed}, {}",
                INPUTS[input]
            );
        }
    }
}

#[test]
fn a_draft_keeps_its_folder_and_is_never_stored() {
    let toy = Toy::new();
    toy.component("app", "[cmake]", &careless_project([1; 6]));
    for (path, text) in careless_project([1; 6]) {
        toy.write(&path, text);
    }
    // The SDK lands inside the folder that is built.
    let build = || toy.run("build --json --gfx gfx1151 --source app=.").ok();
    build();
    assert_eq!(build().actions(), "app:cached");
    let stored = snapshot(&toy.cache.join("store-v1"));

    toy.write("plain.h", "2\n");
    assert_eq!(
        [build().actions(), build().actions()],
        ["app:built", "app:cached"]
    );
    assert!(!toy.run("log app").stdout.contains("Configuring done"));
    assert_eq!(snapshot(&toy.cache.join("store-v1")), stored);

    toy.write("generated.h", "2\n");
    build().says(&["starting again in an empty folder", "source/generated.h"]);
    toy.write("plain.h", "oops\n");
    let file = toy.root.join("plain.h");
    toy.build("--source app=.")
        .fails(&[&format!("{}:1:1: error", file.display())]);
}

#[test]
fn a_new_header_earlier_on_the_path_is_noticed() {
    let body = "add_executable(app main.c)\ntarget_include_directories(app PRIVATE first second)\ninstall(TARGETS app)";
    // More failed searches than a compile's list has room for.
    let flood: String = (0..2000)
        .map(|n| format!("#if __has_include(<{n:0>200}.h>)\n#endif\n"))
        .collect();
    for (before, mode) in [("", ""), ("", "--sandbox off"), (&flood, "")] {
        let toy = Toy::new();
        let main = "#include <n.h>\n#include <stdio.h>\nint main(void) { puts(N); }\n";
        let mut source = c_project(body, &format!("{before}{main}"));
        source.push(("first/other.h".into(), String::new()));
        for folder in ["second", "first"] {
            source.push((format!("{folder}/n.h"), format!("#define N \"{folder}\"\n")));
            toy.component("app", "[cmake]", &source);
            toy.build(mode).ok();
            assert_eq!(toy.output_of("bin/app"), folder, "{mode}");
        }

        source.push(("first/unused.h".into(), String::new()));
        toy.component("app", "[cmake]", &source);
        toy.build(mode).ok();
        let log = toy.run("log app").ok().stdout;
        assert!(log.contains("1 compiles came from the cache"), "{log}");
        assert!(!log.contains("LD_PRELOAD"), "{log}");
    }
}

#[test]
fn a_header_behind_a_broken_link_is_noticed_once_it_is_there() {
    let toy = Toy::new();
    let body = "file(CREATE_LINK ${CMAKE_SOURCE_DIR}/late.h ${CMAKE_BINARY_DIR}/n.h SYMBOLIC)
        add_executable(app main.c)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR} .)
        install(TARGETS app)";
    let main = "#include <n.h>\n#include <stdio.h>\nint main(void) { puts(N); }\n";
    let mut source = c_project(body, main);
    for name in ["n.h", "late.h"] {
        source.push((name.into(), format!("#define N \"{name}\"\n")));
        toy.component("app", "[cmake]", &source);
        toy.build("").ok();
        assert_eq!(toy.output_of("bin/app"), name);
    }
}

#[test]
fn a_library_that_was_run_or_read_is_keyed_on_its_bytes() {
    for command in [
        "env -i {deps}/bin/app gfx",
        "cksum < {deps}/lib/libgreet.so",
    ] {
        let toy = Toy::new().with_app();
        let run = format!("run = [[\"sh\", \"-c\", \"{command} > {{prefix}}/result\"]]");
        toy.recipe(
            "user",
            &format!("source = false\ndepends = [\"app\"]\n[script]\n{run}"),
        );
        toy.build("").ok();
        let patch = diff(
            "greet.c",
            projects::GREET_C,
            &projects::GREET_C.replace("hello", "howdy"),
        );
        toy.series("greet", &[("a.patch", &patch)]);
        assert_eq!(
            toy.build("").ok().actions(),
            "app:cached greet:built user:built",
            "{command}"
        );
    }
}

#[test]
fn a_program_of_the_machine_that_no_recipe_names_is_watched_too() {
    let toy = Toy::new();
    let tool = toy.folder.join("tool");
    let run = format!(
        "run = [[\"sh\", \"-c\", \"{} > {{prefix}}/said\"]]",
        tool.display()
    );
    toy.recipe("user", &format!("source = false\n[script]\n{run}"));
    for word in ["one", "two"] {
        write(&tool, format!("#!/bin/sh\necho {word}\n"));
        let build = toy.build("--sandbox off").ok();
        assert_eq!(read(toy.sdk.join("said")).trim(), word);
        if word == "two" {
            build.says(&[&format!(
                "user: building: the machine's {} changed",
                tool.display()
            )]);
        }
        assert_eq!(toy.build("--sandbox off").ok().actions(), "user:cached");
    }
}
