//! The GPU table against LLVM.

use crate::support::machine::{Machine, checkout, llvm};
use crate::support::{Runnable, Toy};
use std::path::PathBuf;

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

#[test]
fn the_repositorys_own_root_plans_and_refuses_what_llvm_19_lacks() {
    let toy = Toy::new();
    let plan = |targets| {
        toy.command(&format!("plan --json --compiler host --gfx {targets}"))
            .arg("--root")
            .arg(checkout())
            .env("QUARRY_HOST_LLVM", llvm_19())
            .run()
    };
    let igpus = plan("gfx115X-igpu")
        .ok()
        .says(&["leaving gfx1153 out of its family"]);
    assert_eq!(
        igpus.component("rocrand")["targets"],
        serde_json::json!(["gfx1150", "gfx1151", "gfx1152"])
    );
    assert_eq!(igpus.component("clr")["targets"], serde_json::json!([]));
    plan("gfx950").fails(&["llvm 19", "does not know gfx950", "rocrand"]);
}

/// The prefix of the LLVM that the tests use, even if the machine has a newer one too.
fn llvm_19() -> PathBuf {
    let program = PathBuf::from(llvm("llc").get_program());
    program.ancestors().nth(2).unwrap().to_owned()
}
