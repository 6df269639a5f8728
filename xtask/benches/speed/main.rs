//! The benchmark whose method and figures are in `docs/performance.md`.
//!
//! `cargo bench -- [CASE…]` prints a Markdown table. It needs a quiet machine.

#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

mod baseline;
mod commands;
mod first_command;
mod measure;
mod real;
mod rebuilds;
mod recording;
mod scaling;
mod synthetic;

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::Command;

type Case = fn(&Bench) -> Result<()>;

const CASES: [(&str, Case); 12] = [
    ("first-command", first_command::compare),
    ("cold", real::cold),
    ("warm", real::warm),
    ("llama", real::llama),
    ("commands", commands::time_all),
    ("scaling", scaling::simulate),
    ("runtime", rebuilds::runtime),
    ("device-libs", rebuilds::device_libraries),
    ("gpus", rebuilds::gpus),
    ("unpacking", synthetic::unpacking),
    ("planning", synthetic::planning),
    ("jobs", synthetic::jobs),
];

/// The GPU of the cases that build whole sets.
pub const GFX: &str = "gfx1151";

/// The folder that the cases work in. `warm` uses what `cold` leaves there, and `scaling` what `cold`
/// and `llama` leave.
pub struct Bench {
    pub folder: PathBuf,
}

impl Bench {
    /// The folder `name`, emptied.
    pub fn fresh(&self, name: &str) -> Result<PathBuf> {
        emptied(self.folder.join(name))
    }

    /// The cache of the cases that build real sources.
    pub fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    /// A new copy of this repository's recipes.
    pub fn checkout(&self, name: &str) -> Result<PathBuf> {
        let path = self.fresh(name)?;
        let parts = ["components", "manifests", "patches", "third-party"];
        let parts = parts.map(|part| repository().join(part));
        measure::run(Command::new("cp").arg("-R").args(parts).arg(&path))?;
        Ok(path)
    }
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs_err::remove_dir_all(folder)?;
    }
    Ok(())
}

pub fn emptied(folder: PathBuf) -> Result<PathBuf> {
    remove(&folder)?;
    fs_err::create_dir_all(&folder)?;
    Ok(folder)
}

/// The disk that a file or a folder takes.
pub fn mebibytes(path: &Path) -> Result<f64> {
    let listed = measure::run(Command::new("du").arg("-sk").arg(path))?.stdout;
    let kibibytes: f64 = listed.split('\t').next().unwrap_or_default().parse()?;
    Ok(kibibytes / 1024.0)
}

/// `quarry` with the words of `line`, in `root`. `QUARRY` can name another build of it.
pub fn quarry(root: &Path, cache: &Path, line: &str) -> Command {
    let program = std::env::var_os("QUARRY").unwrap_or(env!("CARGO_BIN_EXE_quarry").into());
    let mut command = Command::new(program);
    command
        .args(line.split(' '))
        .current_dir(root)
        .env("QUARRY_CACHE", cache);
    command.env_remove("QUARRY_REMOTE_CACHE");
    command
}

/// The name and the seconds of each compile that a build's log says has run.
pub fn compiles_in(log: &str) -> impl Iterator<Item = (&str, f64)> {
    log.lines().filter_map(|line| {
        let (name, time) = line.strip_prefix("# compiled ")?.rsplit_once(" in ")?;
        Some((name, time.strip_suffix(" s")?.parse().ok()?))
    })
}

/// Prints one row of the table.
pub fn row(case: &str, quarry: String, reference: String) {
    println!("| {case} | {quarry} | {reference} |");
}

fn main() -> Result<()> {
    // Cargo passes `--bench` to a benchmark, and not when it only checks that one runs.
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|argument| argument.starts_with('-'));
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    if let Some(unknown) = names
        .iter()
        .find(|name| CASES.iter().all(|(case, _)| case != name))
    {
        bail!(
            "there is no case `{unknown}`; the cases are {}",
            CASES.map(|(name, _)| name).join(", ")
        );
    }

    let default = Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed");
    let folder = std::env::var_os("QUARRY_BENCH_DIR").map_or(default, PathBuf::from);
    fs_err::create_dir_all(&folder)?;
    let bench = Bench {
        folder: folder.canonicalize()?,
    };

    println!("| Case | Quarry | Reference |\n|---|---|---|");
    for (name, case) in CASES {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            case(&bench).context(name)?;
        }
    }
    Ok(())
}
