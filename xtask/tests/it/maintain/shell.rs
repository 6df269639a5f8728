//! `shell`, and compile commands for editors.

use super::*;
use crate::support::projects::{c_project, scripted};

#[test]
fn the_shell_has_the_builds_environment_and_its_objects_are_kept() {
    let toy = Toy::new().with_app();
    let script = toy.folder.join("script");
    write(
        &script,
        "echo \"$PWD [$CXXFLAGS] $SOURCE_DATE_EPOCH\"; ninja && ./app\n",
    );
    let mut shell = toy.command("shell app --gfx gfx1151");
    let run = shell
        .env("CXXFLAGS", "-O0")
        .stdin(std::fs::File::open(script).unwrap())
        .run()
        .ok();
    let is_sandboxed = !run.stderr.contains("allows no sandbox");
    assert_eq!(
        run.stdout.starts_with("/quarry/build "),
        is_sandboxed,
        "{run:?}"
    );
    run.prints(&["/build [] 315532800", "hello gfx1151"]);
    let again = toy.run("shell app --gfx gfx1151 -- ninja").ok();
    again.prints(&["no work to do"]);
    toy.run("shell app --gfx gfx1151 -- false")
        .fails(&["false failed"]);
    toy.run("shell app greet --gfx gfx1151").exits(2);
}

#[test]
fn what_is_changed_in_a_shell_never_reaches_a_stored_build() {
    let toy = toy_with(&[]);
    toy.run("shell lib --gfx gfx1151 -- sh -c 'echo changed > ../source/data.txt'")
        .ok()
        .says(&["were changed"]);
    assert_eq!(built(&toy, "gfx1151"), lines(&[]));
}

#[test]
fn a_shell_opens_when_configuring_fails() {
    let toy = Toy::new();
    toy.component("lib", "[cmake]\n", &scripted("message(FATAL_ERROR broken)"));
    toy.run("shell lib --gfx gfx1151 --sandbox off -- ls ../source")
        .ok()
        .says(&["broken"])
        .prints(&["CMakeLists.txt"]);
}

#[test]
fn the_compile_commands_run_outside_the_sandbox() {
    let toy = Toy::named("my toy").with_app();
    let source = open(&toy, "app").join("main.c");
    let path = toy
        .run("shell app --gfx gfx1151 --compile-commands")
        .ok()
        .stdout;
    let entries: serde_json::Value = serde_json::from_str(&read(path.trim())).unwrap();
    assert_eq!(entries[0]["file"], source.to_str().unwrap());
    let words: Vec<&str> = entries[0]["arguments"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap())
        .collect();
    Command::new(words[0])
        .args(&words[1..])
        .current_dir(entries[0]["directory"].as_str().unwrap())
        .run()
        .ok();
}

#[test]
fn only_a_per_gfx_component_needs_a_target() {
    let toy = Toy::new().with_app();
    toy.run("shell greet -- ls ../source")
        .ok()
        .prints(&["greet.c"]);
    toy.run("shell app -- true")
        .exits(2)
        .says(&["app is built for each GPU", "--gfx"]);
}

#[test]
fn a_shell_keeps_the_objects_of_a_build_whose_configuring_rewrites_a_header() {
    let toy = Toy::new();
    let body = "file(WRITE ${CMAKE_BINARY_DIR}/version.h \"\")\nadd_library(lib OBJECT main.c)";
    let main = "#include \"../build/version.h\"\nint a;";
    toy.component("lib", "[cmake]\n", &c_project(body, main));
    toy.build("").ok();
    toy.run("shell lib -- ninja").prints(&["no work to do"]);

    let more = format!("{body}\nadd_library(more OBJECT main.c)");
    toy.component("lib", "[cmake]\n", &c_project(&more, main));
    let path = toy.run("shell lib --compile-commands").ok().stdout;
    assert!(read(path.trim()).contains("more.dir"));
}

#[test]
fn a_build_frees_its_work_folder_and_a_shell_gets_back_the_objects_that_still_fit() {
    let toy = Toy::new();
    let project = |main: &str| {
        let body = "file(WRITE ${CMAKE_BINARY_DIR}/same.c \"int b;\")\n\
            add_library(lib OBJECT main.c ${CMAKE_BINARY_DIR}/same.c)";
        toy.component("lib", "[cmake]\n", &c_project(body, main));
    };
    let objects = || {
        let files = walkdir::WalkDir::new(toy.cache.join("work-v1")).into_iter();
        let names = files.map(|file| file.unwrap().file_name().to_string_lossy().into_owned());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".c.o")).collect();
        names.sort();
        names.join(" ")
    };
    project("int a;");
    toy.build("").ok();
    assert_eq!(objects(), "");

    project("int changed;");
    toy.run("shell lib -- true").ok();
    assert_eq!(objects(), "same.c.o");

    let mut build = toy.build_command(&[], "");
    build.env("QUARRY_KEEP_WORK", "1").run().ok();
    assert_eq!(objects(), "main.c.o same.c.o");
}
