//! Builds made on a machine with other tools.

use super::Shared;
use crate::support::projects::{GREET_C, c_project, scripted};
use crate::support::{Runnable, Toy, diff, read, snapshot, write};

#[test]
fn with_another_compiler_only_the_patched_component_is_compiled() {
    let shared = Shared::new(Toy::new().with_app());
    let toy = &shared.toy;
    shared.push();
    let expected = snapshot(&toy.sdk);
    let compiler = toy.folder.join("other/bin/cc");
    write(&compiler, "#!/bin/sh\nexec /usr/bin/gcc \"$@\" -O0\n");
    let build = |user: &str, extra: &str| {
        shared
            .pull_command(user, extra)
            .env("CC", &compiler)
            .run()
            .ok()
    };

    assert_eq!(build("strict", "").actions(), "app:built greet:built");
    assert_ne!(snapshot(&toy.sdk), expected);
    assert_eq!(
        build("user", "--accept-remote-host").actions(),
        "app:cached greet:cached"
    );
    assert_eq!(snapshot(&toy.sdk), expected);
    let without_tools = |user: &str| {
        shared
            .pull_command(user, "--accept-remote-host")
            .env("PATH", "/nowhere")
            .run()
    };
    assert_eq!(
        without_tools("bare").ok().actions(),
        "app:cached greet:cached"
    );

    toy.series(
        "greet",
        &[(
            "hi.patch",
            &diff("greet.c", GREET_C, &GREET_C.replace("hello", "hi")),
        )],
    );
    without_tools("bare").fails(&["this machine lacks", "cmake"]);
    assert_eq!(
        build("user", "--accept-remote-host").actions(),
        "app:cached greet:built"
    );
    assert_eq!(toy.output_of("bin/app"), "hi gfx1151");

    // What was pulled stays of use, and neither host's builds pass for the other's.
    std::fs::remove_dir_all(&shared.remote).unwrap();
    assert_eq!(
        build("user", "--accept-remote-host").actions(),
        "app:cached greet:cached"
    );
    assert_eq!(build("user", "").actions(), "app:built greet:cached");
}

#[test]
fn a_build_that_needs_a_newer_glibc_is_not_taken() {
    let shared = Shared::new(Toy::new());
    let body = "file(WRITE ${CMAKE_BINARY_DIR}/map \"GLIBC_9.99 { global: *; };\")
        file(WRITE ${CMAKE_BINARY_DIR}/new.c \"int future(void) { return 0; }\")
        add_library(anl SHARED ${CMAKE_BINARY_DIR}/new.c)
        target_link_options(anl PRIVATE -Wl,--version-script=${CMAKE_BINARY_DIR}/map)
        add_executable(new main.c)
        target_link_libraries(new anl)
        install(TARGETS new)";
    shared.toy.component(
        "new",
        "[cmake]\n",
        &c_project(body, "int future(void); int main() { return future(); }"),
    );
    shared.push();
    let run = shared
        .pull("user", "--accept-remote-host")
        .ok()
        .says(&["it needs GLIBC 9.99, and this machine has 2."]);
    assert_eq!(run.actions(), "new:built");
}

#[test]
fn a_borrowed_component_comes_from_the_cache_when_ours_is_absent_or_differs() {
    let shared = Shared::new(Toy::new());
    let toy = &shared.toy;
    let prefix = toy.folder.join("installed");
    let install = |version: &str| {
        write(
            &prefix.join("bin/version"),
            format!("#!/bin/sh\necho {version}\n"),
        );
        write(&prefix.join("include/tool.h"), version);
    };
    let host = "version = \"19\"\nversion-command = [\"bin/version\"]\ninto = \"lib/tool\"\nship = [\"bin/version\"]\nbuild-with = [\"include\"]";
    toy.recipe("tool", &format!("[host]\nprefixes = [{prefix:?}]\n{host}"));
    let user = |name: &str, command: &str, path: &str, edition: u8| {
        let recipe = format!(
            "depends = [\"tool\"]\n[cmake]\ndefines = {{ IT = \"{{root:tool}}/{path}\", EDITION = {edition} }}"
        );
        let body = format!(
            "execute_process(COMMAND {command} ${{IT}} OUTPUT_FILE ${{CMAKE_BINARY_DIR}}/{name})\ninstall(FILES ${{CMAKE_BINARY_DIR}}/{name} DESTINATION share)"
        );
        toy.component(name, &recipe, &scripted(&body));
    };
    install("19.1.7");
    user("runs", "sh", "bin/version", 1);
    user("includes", "cat", "include/tool.h", 1);
    shared.push();
    let expected = snapshot(&toy.sdk);

    std::fs::remove_dir_all(&prefix).unwrap();
    shared
        .pull("absent", "")
        .fails(&["this machine lacks", "tool 19"]);
    assert_eq!(
        shared.pull("absent", "--accept-remote-host").ok().actions(),
        "includes:cached runs:cached tool:cached"
    );
    assert_eq!(snapshot(&toy.sdk), expected);

    install("19.0.1");
    user("runs", "sh", "bin/version", 2);
    assert_eq!(
        shared
            .pull("differs", "--accept-remote-host")
            .ok()
            .actions(),
        "includes:cached runs:built tool:cached"
    );
    assert_eq!(read(toy.sdk.join("share/runs")), "19.1.7\n");
    user("includes", "cat", "include/tool.h", 2);
    shared
        .pull("differs", "--accept-remote-host")
        .fails(&["includes: it compiles against the installed tool"]);

    std::fs::remove_dir_all(shared.remote.join("cache-v1/archives")).unwrap();
    assert_eq!(
        shared.pull("late", "--accept-remote-host").ok().actions(),
        "includes:built runs:built tool:built"
    );
    assert_eq!(read(toy.sdk.join("share/includes")), "19.0.1");
}
