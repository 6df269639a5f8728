//! Builds Quarry's own emulator from the copy of `virtual-gpu/` in this program, and stores it.

use super::{PIN, Supplies};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::pin::Pin;
use crate::base::{files, tree};
use crate::engine::build::source;
use crate::engine::built_in;
use crate::sys::cache::store::{Entry, Lookup, Output};
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::path::Path;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/emulator.rs"));

/// The launcher's file name, which is also the emulator's name in the store.
pub const PROGRAM: &str = "virtual-gpu";
const DRIVER: &str = "libvirtual_gpu_driver.so";
const TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// What Cargo and rustup need to find the user's Rust.
const RUST_SETTINGS: [&str; 5] = [
    "PATH",
    "HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
];

/// Only at level 3 are the loops over a wave's lanes vectorised.
const PROFILE: &str = "\n[workspace]\n\n[profile.release]\nopt-level = 3\npanic = \"abort\"\n";

/// All that the stored emulator depends on.
#[derive(Serialize)]
struct KeyInputs<'a> {
    source: Digest,
    isa: Digest,
    profile: &'a str,
    cpu: &'a str,
    /// Machines may share a cache, and a program does not run on an older glibc than its own.
    glibc: String,
}

/// The emulator's table of GPUs, in which each line starts with a name or `#`.
pub fn gpu_list() -> String {
    let file = FILES.iter().find(|(path, _)| *path == "src/gpus.txt");
    file.map_or_else(String::new, |(_, text)| {
        String::from_utf8_lossy(text).into()
    })
}

pub fn find_or_build(supplies: Supplies) -> Result<Entry> {
    let Supplies { cache, ui, .. } = supplies;
    ensure!(std::env::consts::ARCH == "x86_64", "it runs only on x86-64");
    let pin = pin(supplies)?;
    let hashes: Vec<_> = FILES
        .iter()
        .map(|(path, bytes)| (path, Digest::of(bytes)))
        .collect();
    let inputs = serde_json::to_value(KeyInputs {
        source: Digest::of_json(&hashes)?,
        isa: Digest::of_json(&pin.archives)?,
        profile: PROFILE,
        cpu: cpu_level(),
        glibc: Process::new("getconf").arg("GNU_LIBC_VERSION").read()?,
    })?;
    if let Lookup::Found(entry) = cache.lookup(PROGRAM, Digest::of_json(&inputs)?)? {
        entry.touch();
        return Ok(*entry);
    }

    let cargo = programs::find("cargo").ok_or_else(|| {
        Problem::new("this machine has no cargo on PATH").help("install Rust: https://rustup.rs")
    })?;
    let download = supplies.fetcher.get(&pin)?;
    let isa = source::unpack(cache, &download)?;
    ui.note("building the virtual GPU, once");
    let scratch = cache.scratch()?;
    compile(&cargo, &isa.path, &scratch.path)?;

    let staged = scratch.path.join("staged");
    let built = scratch.path.join("target").join(TRIPLE).join("release");
    for name in [PROGRAM, DRIVER] {
        files::copy(&built.join(name), &staged.join(name))?;
    }
    let tree = tree::scan(&staged)?;
    let content = Digest::of_json(&tree)?;
    let output = Output {
        machine: Default::default(),
        built_with: None,
        tree,
        content,
        interface: content,
        libraries: Vec::new(),
        requires: Default::default(),
    };
    cache.store(PROGRAM, &inputs, &staged, output)
}

fn pin(supplies: Supplies) -> Result<Pin> {
    if let Some(pin) = supplies.pin {
        return Ok(pin.clone());
    }
    let mut project = built_in::load(supplies.cache, None)?;
    let pin = project.manifest.sources.remove(PIN);
    pin.with_context(|| format!("the built-in manifest has no source `{PIN}`"))
}

/// With AVX2, the emulator works on eight lanes at once, and FMA spares it a call for each.
fn cpu_level() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi2")
    {
        return "x86-64-v3";
    }
    "x86-64"
}

fn compile(cargo: &Path, isa: &Path, folder: &Path) -> Result<()> {
    for (path, bytes) in FILES {
        // `cargo package` would leave out a folder with a Cargo.toml, hence the other name.
        if *path == "package.toml" {
            let manifest = [*bytes, PROFILE.as_bytes()].concat();
            files::write(&folder.join("Cargo.toml"), manifest, false)?;
        } else {
            files::write(&folder.join(path), bytes, false)?;
        }
    }
    Process::new(cargo)
        .inherit(&RUST_SETTINGS)
        .env("RUSTFLAGS", format!("-Ctarget-cpu={}", cpu_level()))
        .env("VIRTUAL_GPU_ISA", isa)
        .args(["build", "--quiet", "--release", "--offline"])
        .args(["--target", TRIPLE, "--target-dir", "target"])
        .dir(folder)
        .read()
        .map(drop)
}
