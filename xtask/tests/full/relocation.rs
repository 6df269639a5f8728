//! Build paths in what a component installs.

use crate::support::projects::{c_project, scripted};
use crate::support::{Files, Runnable, Toy, read};
use std::process::Command;

/// Installs `text`, in which CMake's variables are filled in, at `path`.
fn installing(path: &str, text: &str) -> Files {
    let (folder, name) = path.rsplit_once('/').unwrap();
    let mut source = scripted(&format!(
        "configure_file(in {name} @ONLY)\ninstall(FILES ${{CMAKE_BINARY_DIR}}/{name} DESTINATION {folder})"
    ));
    source.push(("in".into(), text.into()));
    source
}

#[test]
fn prefixes_in_pc_files_exports_and_links_are_repaired() {
    for mode in ["--sandbox require", "--sandbox off"] {
        let toy = Toy::new().with_app();
        let pc = "prefix=@CMAKE_INSTALL_PREFIX@\nName: a\nDescription: a\nVersion: 1\nCflags: -I@CMAKE_PREFIX_PATH@/include\n";
        toy.component("pc", "[cmake]", &installing("lib/pkgconfig/a.pc", pc));
        toy.component(
            "export",
            "[cmake]",
            &installing(
                "lib/cmake/a/show.cmake",
                "message(\"@CMAKE_PREFIX_PATH@/lib/libgreet.so\")",
            ),
        );
        let link = "install(DIRECTORY DESTINATION bin)\ninstall(CODE \"file(CREATE_LINK ${CMAKE_PREFIX_PATH}/bin/app \\$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/alias SYMBOLIC)\")";
        toy.component("link", "depends = [\"app\"]\n[cmake]", &scripted(link));
        toy.build(mode).ok();

        let real =
            |path: &str| std::fs::canonicalize(path.trim().trim_start_matches("-I")).unwrap();
        let flags = Command::new("pkg-config")
            .arg("--cflags")
            .arg(toy.sdk.join("lib/pkgconfig/a.pc"))
            .run()
            .ok();
        assert_eq!(real(&flags.stdout), toy.sdk.join("include"));
        let shown = Command::new("cmake")
            .arg("-P")
            .arg(toy.sdk.join("lib/cmake/a/show.cmake"))
            .run()
            .ok();
        assert_eq!(real(&shown.stderr), toy.sdk.join("lib/libgreet.so"));
        assert_eq!(
            std::fs::read_link(toy.sdk.join("bin/alias"))
                .unwrap()
                .to_str(),
            Some("app")
        );
        toy.verify().ok();
    }
}

#[test]
fn paths_that_cannot_be_repaired_are_refused_by_name() {
    let toy = Toy::new();
    for (path, text) in [
        (
            "bin/tool",
            "#!/bin/sh\nexec @CMAKE_INSTALL_PREFIX@/bin/real",
        ),
        ("lib/pkgconfig/a.pc", "\nCflags: -I@CMAKE_SOURCE_DIR@"),
        (
            "lib/cmake/a.cmake",
            "function(f)\nset(x @CMAKE_INSTALL_PREFIX@/lib)\nendfunction()",
        ),
    ] {
        toy.component("leaky", "[cmake]", &installing(path, text));
        toy.build("").fails(&[&format!("{path}:2")]);
    }
    toy.component("leaky", "[cmake]", &installing("/etc/toy/a.conf", ""));
    toy.build("")
        .fails(&["outside the install prefix", "/etc/toy/a.conf"]);
    toy.component(
        "leaky",
        "[cmake]",
        &installing("bin/tool", "#!/bin/sh\necho $ROOT/quarry/prefix"),
    );
    toy.build("").ok();
    assert!(read(toy.sdk.join("bin/tool")).contains("$ROOT/quarry/prefix"));
}

#[test]
fn a_relative_destination_stays_relative_when_its_define_has_a_type() {
    let toy = Toy::new();
    let source = scripted(
        "set(DOC_DIR doc CACHE PATH \"\")\ninstall(FILES CMakeLists.txt DESTINATION ${DOC_DIR})",
    );
    toy.component("manual", "[cmake.defines]\nDOC_DIR = 'share/doc'", &source);
    toy.build("")
        .fails(&["outside the install prefix", "\"DOC_DIR:PATH\""]);

    let typed = "[cmake.defines]\n'DOC_DIR:PATH' = 'share/doc'";
    toy.component("manual", typed, &source);
    toy.build("").ok();
    assert!(toy.sdk.join("share/doc/CMakeLists.txt").is_file());
}

#[test]
fn a_define_with_a_type_is_merged_like_one_without() {
    let toy = Toy::new().with_app();
    let recipe = "depends = ['greet']\n[cmake.defines]
        'CMAKE_PREFIX_PATH:PATH' = '{source}/vendor'
        'CMAKE_C_FLAGS:STRING' = '-DMINE'
        'CMAKE_BUILD_TYPE:STRING' = 'MinSizeRel'";
    let body = r#"list(LENGTH CMAKE_PREFIX_PATH prefixes)
        string(REGEX MATCHALL "-DMINE|-ffile-prefix-map" flags "${CMAKE_C_FLAGS}")
        list(REMOVE_DUPLICATES flags)
        file(WRITE ${CMAKE_BINARY_DIR}/seen "${prefixes} ${flags} ${CMAKE_BUILD_TYPE}")
        install(FILES ${CMAKE_BINARY_DIR}/seen DESTINATION share)"#;
    toy.component("typed", recipe, &scripted(body));
    let seen = |options: &str| {
        toy.build(options).ok();
        read(toy.sdk.join("share/seen"))
    };
    assert_eq!(seen("typed"), "2 -ffile-prefix-map;-DMINE MinSizeRel");
    assert_eq!(
        seen("typed --option typed.build-type=Debug"),
        "2 -ffile-prefix-map;-DMINE Debug"
    );
}

#[test]
fn run_paths_must_be_relative_reach_their_libraries_and_outrank_the_environment() {
    let toy = Toy::new().with_app();
    let plugin = |properties: &str, recipe: &str| {
        let body = format!(
            "find_package(greet)\nadd_library(deep SHARED main.c)\ntarget_link_libraries(deep greet)\n{properties}\ninstall(TARGETS deep DESTINATION lib/a/b)"
        );
        let source = c_project(
            &body,
            "#include <greet.h>\nconst char *deep(void) { return greet(); }",
        );
        toy.component(
            "deep",
            &format!("depends = [\"greet\"]\n{recipe}\n[cmake]"),
            &source,
        );
        toy.build("deep")
    };
    let reach = "run-paths = [\"$ORIGIN/../..\"]";
    plugin("", "").fails(&[
        "lib/a/b/libdeep.so: it needs libgreet.so",
        "add \"$ORIGIN/../..\" to `run-paths`",
    ]);
    plugin(
        "target_link_options(deep PRIVATE -Wl,-rpath,${CMAKE_BINARY_DIR})",
        reach,
    )
    .fails(&["libdeep.so: the run path `/quarry/build`"]);
    plugin(
        "target_link_options(deep PRIVATE -Wl,--enable-new-dtags)",
        reach,
    )
    .fails(&["libdeep.so: it has DT_RUNPATH"]);
    plugin("", reach).ok();
    toy.verify().ok();
}
