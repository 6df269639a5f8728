//! Compiles the kernels with the SDK in ROCM_PATH, for GPU_TARGETS or else for the SDK's own targets.

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-env-changed=ROCM_PATH");
    println!("cargo::rerun-if-env-changed=GPU_TARGETS");
    let sdk =
        PathBuf::from(env::var_os("ROCM_PATH").expect("set ROCM_PATH, as `. SDK/env.sh` does"));
    let clang = sdk.join("lib/llvm/bin/clang++");
    let list =
        env::var("GPU_TARGETS").or_else(|_| fs::read_to_string(sdk.join("share/quarry/targets")));
    let list = list.expect("set GPU_TARGETS, as in GPU_TARGETS=gfx1151");
    let targets: Vec<&str> = list
        .split([',', ';', ' ', '\n'])
        .filter(|name| !name.is_empty())
        .collect();

    // Clang compiles a .hip file as HIP, so cc needs only the compiler and the targets.
    let mut fill = cc::Build::new();
    for target in &targets {
        fill.flag(format!("--offload-arch={target}"));
    }
    fill.cpp(true)
        .compiler(&clang)
        .file("kernels/fill.hip")
        .compile("fill");

    let installed = cmake::Config::new("kernels/scale")
        .define("CMAKE_HIP_COMPILER", &clang)
        .define("CMAKE_HIP_ARCHITECTURES", targets.join(";"))
        .build();
    println!(
        "cargo::rustc-link-search=native={}",
        installed.join("lib").display()
    );
    println!("cargo::rustc-link-lib=static=scale");

    let libraries = sdk.join("lib");
    println!("cargo::rustc-link-search=native={}", libraries.display());
    println!("cargo::rustc-link-lib=dylib=amdhip64");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", libraries.display());
}
