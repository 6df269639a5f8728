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

#[test]
fn each_pass_over_each_source_gets_the_header_that_was_read_for_it() {
    let toy = Toy::named("with space");
    toy.write(
        "components/precompile-hip.toml",
        include_str!("../../../components/precompile-hip.toml"),
    );
    toy.write(
        "components/precompile-hip/hook.cmake",
        include_str!("../../../components/precompile-hip/hook.cmake"),
    );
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
