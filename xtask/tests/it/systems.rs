//! How each build system is driven.

use crate::support::projects::scripted;
use crate::support::{Toy, read};

#[test]
fn a_defines_text_reaches_cmake_unchanged() {
    let toy = Toy::new();
    let body = "file(WRITE ${CMAKE_BINARY_DIR}/out \"[${A}][${B}]\")\ninstall(FILES ${CMAKE_BINARY_DIR}/out DESTINATION share)";
    let recipe = "[cmake.defines]\nA = \"'a' $(b) ${C} {{d}} 'e'\"\nB = [\"x\", \"y \"]";
    toy.component("echo", recipe, &crate::support::projects::scripted(body));
    toy.build("").ok();
    assert_eq!(
        crate::support::read(toy.sdk.join("share/out")),
        "['a' $(b) ${C} {d} 'e'][x;y ]"
    );
}

#[test]
fn a_recipe_can_build_and_install_only_some_targets() {
    let toy = Toy::new();
    let body = "add_custom_target(broken ALL false)
        add_custom_target(wanted touch made.txt)
        install(FILES ${CMAKE_BINARY_DIR}/made.txt DESTINATION share COMPONENT part)
        install(FILES absent.txt DESTINATION share)
        add_custom_target(install-part ${CMAKE_COMMAND} --install . --component part)";
    let recipe = "[cmake]\ntargets = [\"wanted\"]\ninstall-targets = [\"install-part\"]\n\
        defines.CMAKE_INSTALL_PREFIX = \"{prefix}/opt\"";
    toy.component("part", recipe, &scripted(body));
    toy.build("").ok();
    assert!(toy.sdk.join("opt/share/made.txt").exists());
}

#[test]
fn every_cmake_recipe_takes_a_build_type() {
    let toy = Toy::new();
    let body = "file(WRITE ${CMAKE_BINARY_DIR}/type ${CMAKE_BUILD_TYPE})\ninstall(FILES ${CMAKE_BINARY_DIR}/type DESTINATION .)";
    toy.component("typed", "[cmake]", &scripted(body));
    for (option, actions, expected) in [
        ("", "typed:built", "Release"),
        (
            "--option typed.build-type=RelWithDebInfo",
            "typed:built",
            "RelWithDebInfo",
        ),
        (
            "--option typed.build-type=Release",
            "typed:cached",
            "Release",
        ),
    ] {
        assert_eq!(toy.build(option).ok().actions(), actions);
        assert_eq!(read(toy.sdk.join("type")), expected);
    }
    toy.build("--option typed.build-type=debug")
        .exits(2)
        .says(&["Debug"]);
}

#[test]
fn a_recipe_can_bring_its_own_source() {
    let toy = Toy::new();
    let own = "source-files = [\"CMakeLists.txt\", \"data.txt\"]\n[cmake]\n";
    for (name, text) in crate::support::projects::data("own", "one") {
        toy.write(&format!("components/own/{name}"), text);
    }
    toy.recipe("own", own);
    toy.build("")
        .fails(&["both a pinned source and `source-files`", "source = false"]);

    toy.recipe("own", &format!("source = false\n{own}"));
    toy.build("").ok();
    toy.write("components/own/data.txt", "two");
    assert!(toy.build("").ok().reason("own").contains("data.txt"));
    assert_eq!(crate::support::read(toy.sdk.join("share/own.txt")), "two");
}
