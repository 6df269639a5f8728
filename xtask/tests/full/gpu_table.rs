//! The GPU table against LLVM.

use crate::support::Runnable;
use crate::support::machine::{Machine, llvm};

#[test]
fn the_table_agrees_with_llvm() {
    let known = llvm("llc")
        .args(["-march=amdgcn", "-mcpu=help"])
        .run()
        .stderr;
    let machine = Machine::with_gpus(&[]);
    for entry in machine.run_outside("targets --json").ok().json()["targets"]
        .as_array()
        .unwrap()
    {
        let name = entry["name"].as_str().unwrap();
        let is_known = known.split_whitespace().any(|word| word == name);
        assert_eq!(
            is_known,
            entry["first-llvm"].as_u64().unwrap() <= 19,
            "{name}"
        );
        if is_known {
            let features = entry["features"]
                .as_array()
                .unwrap()
                .iter()
                .map(|feature| format!(":{}+", feature.as_str().unwrap()));
            let target = format!("-mcpu={name}{}", features.collect::<String>());
            let arguments = [
                "--target=amdgcn-amd-amdhsa",
                "-nogpulib",
                "-dM",
                "-E",
                "-xc",
                "/dev/null",
                &target,
            ];
            let wavefront = format!("__AMDGCN_WAVEFRONT_SIZE {}", entry["wavefront"]);
            llvm("clang")
                .args(arguments)
                .run()
                .ok()
                .prints(&[&wavefront]);
        }
    }
}
