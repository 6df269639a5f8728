//! What is taken from the machine, and what is said when it is missing.

use crate::support::projects::scripted;
use crate::support::{Runnable, Toy, read, write};
use std::process::Command;

#[test]
fn all_missing_packages_are_listed_at_once_with_the_install_command() {
    let toy = Toy::new().with_data();
    let needs = "[needs]\nxxd = {}\ngl = { files = [\"/no/GL/gl.h\"], packages = { debian = \"libgl-dev\" } }";
    toy.recipe("data", &format!("[cmake]\n{needs}"));
    let install = "apt-get install -y --no-install-recommends cmake g++ gcc libc6-dev libgl-dev ninja-build xxd";
    toy.build_command(&[], "")
        .env("PATH", "/nowhere")
        .run()
        .fails(&["gl (/no/GL/gl.h)", "--install-deps", install]);
    assert_eq!(
        toy.plan().says(&["gl (/no/GL/gl.h)"]).actions(),
        "data:build"
    );
}

#[test]
fn a_host_component_is_found_identified_and_copied_with_its_libraries() {
    let toy = Toy::new();
    let prefix = toy.folder.join("installed");
    write(&prefix.join("bin/version"), "#!/bin/sh\necho 19.1.7\n");
    let install = |word: &str| {
        write(
            &toy.folder.join("word.c"),
            format!("const char *word(void) {{ return \"{word}\"; }}"),
        );
        write(
            &toy.folder.join("say.c"),
            "int puts(const char *); const char *word(void); int main() { puts(word()); }",
        );
        let script = "cc -shared -fPIC word.c -Wl,-soname,libword.so.1 -o libword.so.1
            cc say.c libword.so.1 -Wl,-rpath,$PWD -o installed/bin/say; ln -sf say installed/bin/say-too";
        Command::new("sh")
            .args(["-ec", script])
            .current_dir(&toy.folder)
            .run()
            .ok();
    };
    install("one");
    let recipe = |version| {
        format!(
            "[host]\nversion = \"{version}\"\nprefixes = [{prefix:?}]\nversion-command = [\"bin/version\"]\ninto = \"lib/tool\"\nship = [\"bin/say*\"]"
        )
    };
    toy.recipe("tool", &recipe("1"));
    toy.build("").fails(&["tool 1 (not in", "QUARRY_HOST_TOOL"]);
    toy.recipe("tool", &recipe("19"));
    toy.build("--compiler source")
        .fails(&["cannot build it from source"]);
    let body = "execute_process(COMMAND ${SAY} OUTPUT_FILE ${CMAKE_BINARY_DIR}/said)\ninstall(FILES ${CMAKE_BINARY_DIR}/said DESTINATION share)";
    toy.component(
        "user",
        "depends = [\"tool\"]\n[cmake]\ndefines = { SAY = \"{deps}/lib/tool/bin/say\" }",
        &scripted(body),
    );
    toy.build("").ok();

    install("two");
    assert_eq!(toy.build("").ok().actions(), "tool:built user:built");
    std::fs::remove_file(toy.folder.join("libword.so.1")).unwrap();
    assert_eq!(
        (
            toy.output_of("lib/tool/bin/say-too"),
            read(toy.sdk.join("share/said"))
        ),
        ("two".into(), "two\n".into())
    );
    assert!(toy.sdk.join("lib/tool/lib/libquarry_word.so.1").is_file());
    toy.verify().ok();
}
