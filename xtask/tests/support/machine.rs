//! Made-up machines with GPUs, and the tools of a real LLVM.

use super::{Run, Runnable, Toy, write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The top of this repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A tool of the LLVM that the SDK is built with.
pub fn llvm(tool: &str) -> Command {
    let prefixes = [
        "/usr/lib/llvm-19",
        "/usr/lib64/llvm19",
        "/usr/lib/llvm19",
        "/usr",
    ];
    let mut paths = prefixes
        .iter()
        .map(|prefix| Path::new(prefix).join("bin").join(tool));
    Command::new(
        paths
            .find(|path| path.exists())
            .unwrap_or_else(|| panic!("install LLVM 19's {tool}")),
    )
}

/// A toy root beside a made-up machine: a folder with `sys/` and `dev/`.
pub struct Machine {
    pub toy: Toy,
    pub sysroot: PathBuf,
}

impl Machine {
    /// `versions` are the GPUs' `gfx_target_version`s. Node 0 is the CPU.
    pub fn with_gpus(versions: &[u32]) -> Self {
        let toy = Toy::new().with_data();
        let machine = Self {
            sysroot: toy.folder.join("machine"),
            toy,
        };
        machine.node(
            0,
            "cpu_cores_count 16\ngfx_target_version 0\ndrm_render_minor 0\n",
        );
        for (node, version) in (1..).zip(versions) {
            let minor = 127 + node;
            machine.node(
                node,
                &format!("gfx_target_version {version}\ndrm_render_minor {minor}\ncapability 0\n"),
            );
            machine.write(&format!("dev/dri/renderD{minor}"), "");
            machine.write("dev/kfd", "");
        }
        machine
    }

    pub fn node(&self, number: u32, properties: &str) {
        self.write(
            &format!("sys/class/kfd/kfd/topology/nodes/{number}/properties"),
            properties,
        );
    }

    pub fn write(&self, path: &str, text: &str) {
        write(&self.sysroot.join(path), text);
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.toy.command(line);
        command.env("QUARRY_SYSROOT", &self.sysroot);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).run()
    }

    /// Runs in no root, so with the built-in recipes.
    pub fn run_outside(&self, line: &str) -> Run {
        self.command(line).current_dir(&self.toy.folder).run()
    }
}

/// One string field of each item in a JSON list.
pub fn column(list: &serde_json::Value, field: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().unwrap().to_owned())
        .collect()
}
