//! The hook that precompiles a HIP library's headers, with the machine's Clang and no ROCm.

use crate::support::machine::llvm;
use crate::support::projects::cmake;
use crate::support::{Toy, files};

const RECIPE: &str = r#"
build-depends = ["precompile-hip"]
per-gfx = true

[cmake.defines]
CMAKE_PROJECT_INCLUDE = "{deps}/share/precompile-hip/hook.cmake"
GPU_TARGETS = "{gfx}"
PRECOMPILED_HEADERS = "pass.h"
"#;

const PROJECT: &str = r#"
add_library(toy SHARED narrow.cpp wide.cpp)
set_property(SOURCE wide.cpp PROPERTY COMPILE_DEFINITIONS WIDE)
target_include_directories(toy PRIVATE .)
list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
target_compile_options(toy PRIVATE -x hip -nogpuinc -nogpulib ${architectures})
install(TARGETS toy)
"#;

const HEADER: &str = r#"
#ifdef WIDE
#define KIND "wide"
#else
#define KIND "narrow"
#endif
#ifdef __HIP_DEVICE_COMPILE__
#define MARK(name) __attribute__((device, used)) char name[32] = "<" KIND " " __amdgcn_target_id__ ">";
#else
// An object gets its device code only if the host's pass declares some.
#define MARK(name) __attribute__((device)) char name[32]; char host_##name[] = "<" KIND " host>";
#endif
"#;

fn toy_with_hook() -> Toy {
    let toy = Toy::named("with space");
    let components = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../components");
    for file in [".toml", "/hook.cmake", "/headers.cmake", "/split.cmake"] {
        let name = format!("precompile-hip{file}");
        let text = std::fs::read_to_string(components.join(&name)).unwrap();
        toy.write(&format!("components/{name}"), &text);
    }
    toy
}

#[test]
fn each_pass_over_each_source_gets_the_header_that_was_read_for_it() {
    let toy = toy_with_hook();
    // The sources include nothing, so `MARK` can come only from a precompiled header.
    let sources = files(&[
        ("CMakeLists.txt", &cmake("CXX", PROJECT)),
        ("pass.h", HEADER),
        ("narrow.cpp", "MARK(narrow)\n"),
        ("wide.cpp", "MARK(wide)\n"),
    ]);
    let recipe = format!(
        "{RECIPE}CMAKE_CXX_COMPILER = {:?}",
        llvm("clang++").get_program()
    );
    toy.component("toy", &recipe, &sources);
    toy.build("--gfx gfx906:xnack-,gfx906:xnack+,gfx1100,gfx1151 --sandbox off")
        .ok();

    let library = std::fs::read(toy.sdk.join("lib/libtoy.so")).unwrap();
    let library = String::from_utf8_lossy(&library);
    for kind in ["narrow", "wide"] {
        for pass in [
            "host",
            "gfx906:xnack-",
            "gfx906:xnack+",
            "gfx1100",
            "gfx1151",
        ] {
            assert_eq!(
                library.matches(&format!("<{kind} {pass}>")).count(),
                1,
                "{kind} {pass}"
            );
        }
    }
}

const HOST_RECIPE: &str = r#"
build-depends = ["precompile-hip"]

[cmake.defines]
CMAKE_PROJECT_INCLUDE = "{deps}/share/precompile-hip/hook.cmake"
NOT_PRECOMPILED = ["apart.cpp"]
PRECOMPILED_HEADERS_toy = ["inner/common.h", "cstdio"]
SPLIT_BY = ["long", "int"]
SPLIT_MACROS = "MAKE_[A-Z]*"
SPLIT_SOURCES = ["inner/types.cpp"]
"#;

/// A call that is in two parts, or in none, fails the link.
const TYPES: &str = r#"
#include "beside.h"
#define MAKE_SIZE(name, type) void name() { std::printf("%s %d %d;", #name, __LINE__, int(sizeof(type)) * FACTOR); }
MAKE_SIZE(of_char, char)
MAKE_SIZE(of_both, long int)
MAKE_SIZE(of_int,
          int)
MAKE_SIZE(of_short, short)
"#;

const APART: &str = r#"
#ifdef FACTOR
#error it got the precompiled header
#endif
void of_char(), of_both(), of_int(), of_short();
int main() { of_char(); of_both(); of_int(); of_short(); }
"#;

#[test]
fn each_instantiation_is_in_one_part_of_a_split_source_and_on_its_own_line() {
    let toy = toy_with_hook();
    let project = "add_executable(toy apart.cpp inner/types.cpp)\ninstall(TARGETS toy)";
    let sources = files(&[
        ("CMakeLists.txt", &cmake("CXX", project)),
        ("inner/common.h", "#define FACTOR 10\n"),
        ("inner/beside.h", ""),
        ("inner/types.cpp", TYPES),
        ("apart.cpp", APART),
    ]);
    let compiler = llvm("clang++");
    let recipe = format!(
        "{HOST_RECIPE}CMAKE_CXX_COMPILER = {:?}",
        compiler.get_program()
    );
    toy.component("toy", &recipe, &sources);
    toy.build("--sandbox off").ok();

    let printed = std::process::Command::new(toy.sdk.join("bin/toy")).output();
    assert_eq!(
        String::from_utf8_lossy(&printed.unwrap().stdout),
        "of_char 4 10;of_both 5 80;of_int 7 40;of_short 8 20;"
    );
    assert_eq!(toy.run("log toy").stdout.matches("# compiled").count(), 5);
}
