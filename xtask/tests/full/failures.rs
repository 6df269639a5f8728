//! What a failed or running build tells its user.

use crate::support::projects::{c_project, cmake, data, scripted};
use crate::support::{Runnable, Toy, files, read, write};

#[test]
fn a_failure_shows_the_first_real_error_the_log_and_what_to_try() {
    let toy = Toy::new();
    let main = "#warning \"error: only a warning\"\nint main() { return undefined_name; }\n";
    toy.component(
        "broken",
        "[cmake]",
        &c_project(
            "message(STATUS \"error: harmless\")\nadd_executable(a main.c)",
            main,
        ),
    );
    let log = toy.cache.join("logs-v1/broken.log");
    let run = toy.build("").fails(&[
        "broken: compile failed",
        "undefined_name",
        log.to_str().unwrap(),
        "help: ",
    ]);
    assert!(!run.stderr.contains("harmless"));
    assert_eq!(
        (run.actions().as_str(), &run.json()["sdk"]),
        ("broken:failed", &serde_json::Value::Null)
    );
    assert_eq!(toy.run("log broken").ok().stdout, read(log));
    assert!(!toy.sdk.exists());
}

#[test]
fn keep_going_builds_all_that_does_not_depend_on_a_failure() {
    let toy = Toy::new();
    toy.component(
        "broken",
        "[cmake]",
        &scripted("message(FATAL_ERROR \"no good\")"),
    );
    toy.component(
        "above",
        "depends = [\"broken\"]\n[cmake]",
        &data("above", ""),
    );
    toy.component("top", "depends = [\"above\"]\n[cmake]", &data("top", ""));
    toy.component("apart", "[cmake]", &data("apart", ""));
    let run = toy
        .build("--keep-going -j1")
        .fails(&["configure failed", "no good"]);
    assert_eq!(
        run.actions(),
        "above:skipped apart:built broken:failed top:skipped"
    );
    assert_eq!(run.reason("top"), "it needs broken, which failed");
}

#[test]
fn keep_going_also_compiles_the_other_sources_of_a_component_that_fails() {
    let toy = Toy::new();
    let project = cmake("C", "add_library(both OBJECT one.c two.c)");
    let sources = files(&[
        ("CMakeLists.txt", &project),
        ("one.c", "int one = first_mistake;"),
        ("two.c", "int two = second_mistake;"),
    ]);
    toy.component("broken", "[cmake]", &sources);
    let mistakes = |flags: &str| {
        toy.build(flags).fails(&["broken: compile failed"]);
        let log = toy.run("log broken").ok().stdout;
        ["first_mistake", "second_mistake"]
            .iter()
            .filter(|name| log.contains(*name))
            .count()
    };
    assert_eq!((mistakes("-j1"), mistakes("-j1 --keep-going")), (1, 2));
}

#[test]
fn progress_is_live_on_a_terminal_and_plain_lines_elsewhere() {
    let toy = Toy::new();
    let body = "add_custom_target(one ALL true)\nadd_custom_target(two ALL sleep 1)\nadd_dependencies(two one)";
    toy.component("slow", "[cmake]", &scripted(body));
    let plain = toy.run("build --gfx gfx1151").ok().says(&[
        "slow: configure\n",
        "slow: compile\n",
        "[1/1] slow: built in",
    ]);
    assert!(!plain.stderr.contains('\x1b'));
    assert_eq!(
        plain.stdout,
        format!("{}\n", toy.root.join("out/sdk-gfx1151").display())
    );

    let in_terminal = [
        "sh",
        "-c",
        "script -qec \"stty cols 100 rows 30; $0 $*\" /dev/null",
    ];
    write(
        &toy.root.join("other/notes-v1/durations.json"),
        r#"{"slow": 16000}"#,
    );
    let live = toy
        .command_under(&in_terminal, "build --gfx gfx1151 --cache other")
        .env("TERM", "xterm")
        .run()
        .ok()
        .prints(&["\x1b[", "compile 1 of 2 (its last whole build took 16 s)"]);
    assert!(!live.stdout.contains(" left"), "{}", live.stdout);

    toy.command_under(&in_terminal, "dist --gfx gfx1151")
        .env("TERM", "xterm")
        .run()
        .ok()
        .prints(&["packing     ", "checking     ", "%"]);
}

#[test]
fn a_failed_link_shows_what_the_linker_said() {
    let toy = Toy::new();
    let body = "add_executable(app main.c)\ntarget_link_libraries(app absent)";
    toy.component("app", "[cmake]", &c_project(body, "int main(void) {}\n"));
    toy.build("")
        .fails(&["cannot find -labsent", "declared dependencies"]);
}

#[test]
fn words_that_a_compiler_quotes_from_the_source_are_no_cause_of_its_failure() {
    let toy = Toy::new();
    let main = "#warning cc1: out of memory\n\
        int main(void) { return missing + sizeof \"No space left on device\"; }\n\
        #error Connection refused\n";
    toy.component(
        "app",
        "[cmake]",
        &c_project("add_executable(app main.c)", main),
    );
    let run = toy.build("-j4").fails(&["missing", "fix it with a patch"]);
    assert!(!run.stderr.contains("retrying"), "{}", run.stderr);
}
