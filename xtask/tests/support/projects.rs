//! Tiny real CMake projects.

use super::{Files, Toy, files};

pub const GREET_C: &str = "const char *greet(void) { return \"hello\"; }\n";
pub const GREET_H: &str = "const char *greet(void);\n";

pub fn cmake(languages: &str, body: &str) -> String {
    format!("cmake_minimum_required(VERSION 3.21)\nproject(toy {languages})\n{body}\n")
}

/// A project that compiles nothing, so it is quick.
pub fn scripted(body: &str) -> Files {
    files(&[("CMakeLists.txt", &cmake("NONE", body))])
}

/// Installs `data.txt`, holding `text`, as `share/NAME.txt`.
pub fn data(name: &str, text: &str) -> Files {
    let body = format!("install(FILES data.txt DESTINATION share RENAME {name}.txt)");
    files(&[
        ("CMakeLists.txt", &cmake("NONE", &body)),
        ("data.txt", text),
    ])
}

/// A C project with one source file, `main.c`.
pub fn c_project(body: &str, main: &str) -> Files {
    files(&[("CMakeLists.txt", &cmake("C", body)), ("main.c", main)])
}

/// A shared library with a header and a CMake package.
pub fn greet() -> Files {
    let body = "add_library(greet SHARED greet.c other.c)
        target_include_directories(greet INTERFACE $<INSTALL_INTERFACE:include>)
        install(TARGETS greet EXPORT greet)
        install(EXPORT greet FILE greet-config.cmake DESTINATION lib/cmake/greet)
        install(FILES greet.h DESTINATION include)";
    files(&[
        ("CMakeLists.txt", &cmake("C", body)),
        ("greet.c", GREET_C),
        ("other.c", "int other(void) { return 1; }\n"),
        ("greet.h", GREET_H),
        ("LICENSE", "greet's licence\n"),
    ])
}

/// A program that prints greet's text and the targets that it was built for.
pub fn app() -> Files {
    c_project(
        "find_package(greet REQUIRED)
        add_executable(app main.c)
        string(REPLACE \";\" \",\" targets \"${GPU_TARGETS}\")
        target_compile_definitions(app PRIVATE \"TARGETS=\\\"${targets}\\\"\")
        target_link_libraries(app greet)
        install(TARGETS app)",
        "#include <greet.h>\n#include <stdio.h>\nint main(void) { printf(\"%s %s\\n\", greet(), TARGETS); }\n",
    )
}

pub const APP_RECIPE: &str =
    "depends = [\"greet\"]\nper-gfx = true\n\n[cmake]\ndefines = { GPU_TARGETS = \"{gfx}\" }\n";

impl Toy {
    /// `app`, which is the default set, and the library `greet` that it depends on.
    pub fn with_app(self) -> Self {
        self.component("greet", "[cmake]\n", &greet());
        self.component("app", APP_RECIPE, &app());
        self.set_default(&["app"]);
        self
    }

    /// One component, `data`, which installs the text `one` as `share/data.txt`.
    pub fn with_data(self) -> Self {
        self.component("data", "[cmake]\n", &data("data", "one\n"));
        self
    }
}
