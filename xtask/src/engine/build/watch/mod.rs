//! The watcher: a process beside a build command, inside its sandbox, with two jobs.
//!
//! It runs the command's compiles for it, through the compile cache. And it traces the command, to
//! learn what the build used that its recipe does not say.

mod compile;
mod hip;
mod misses;
mod observer;
mod record;
mod server;
mod states;
mod usage;

pub use usage::{CONFIGURING, Reader, Usage};

use crate::base::digest::Digest;
use crate::base::{files, paths};
use crate::engine::layout::Layout;
use crate::sys::process::Process;
use crate::sys::process::supervisor::exit_code;
use crate::sys::process::trace::Tracer;
use anyhow::Result;
use observer::Observer;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The script that build systems put before each compiler.
pub const LAUNCHER: &str = include_str!("../../../../data/launcher.sh");
const USAGE_FILE: &str = "usage.json";

/// What a watcher is to do. All paths are as the build sees them.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub layout: Layout,
    pub stage: Stage,
    /// Folders whose contents the key holds, so that their files need no watching.
    pub fixed: Vec<PathBuf>,
    /// Set if the command's compiles go through the compile cache.
    pub compiles: Option<Compiles>,
    /// The dependencies' libraries, which the key may hold only by their interface.
    pub libraries: BTreeSet<PathBuf>,
    /// Note the machine's files that the command uses.
    pub notes_machine: bool,
    /// Note who reads and writes the files of the source and build folders.
    pub notes_readers: bool,
}

/// The part of a build that a command belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    Configure,
    Compile,
    Install,
}

/// How compiles are run.
#[derive(Serialize, Deserialize)]
pub struct Compiles {
    pub component: String,
    pub cache: PathBuf,
    /// A hash of what is in the `fixed` folders.
    pub context: Digest,
    /// Where one compile gets the right to run more than one job.
    pub jobserver: Option<PathBuf>,
}

impl Settings {
    /// Whether the whole command is traced, and not only its compiles.
    fn traces_command(&self) -> bool {
        self.notes_machine || self.notes_readers || !self.libraries.is_empty()
    }

    /// Whether a watcher would have anything to do.
    pub fn has_work(&self) -> bool {
        self.traces_command() || self.compiles.is_some()
    }

    /// Whether `path` is the kernel's, or in a fixed folder.
    fn ignores(&self, path: &Path) -> bool {
        let Some(path) = paths::normalise(path) else {
            return false;
        };
        let is_kernel = ["/proc", "/sys", "/dev"]
            .iter()
            .any(|folder| path.starts_with(folder));
        // A work folder can be in /dev/shm.
        (is_kernel && !path.starts_with(&self.layout.root))
            || self.fixed.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether `path` is in the work folder.
    fn is_own(&self, path: &Path) -> bool {
        paths::normalise(path).is_some_and(|path| path.starts_with(&self.layout.root))
    }
}

/// Runs `process` as its watcher, and returns its exit code.
pub fn main(process: &Process, settings: serde_json::Value) -> Result<i32> {
    let observer = Arc::new(Observer::new(serde_json::from_value(settings)?));
    let settings = &observer.settings;
    if settings.compiles.is_some() {
        misses::install(&settings.layout.watch())?;
        server::start(observer.clone())?;
    }

    let status = if settings.traces_command() {
        let tracer = Tracer {
            with_looks: settings.notes_machine,
            output: None,
            group: None,
        };
        let traced = tracer.run(process, &mut |access| observer.saw(access))?;
        if !traced.is_complete {
            observer.note_gap();
        }
        traced.status
    } else {
        process.in_foreground()?
    };

    let usage = serde_json::to_vec(&observer.finish())?;
    fs_err::write(settings.layout.watch().join(USAGE_FILE), usage)?;
    Ok(exit_code(status))
}

/// Takes the usage that a watcher left in the work folder. One that was killed left a gap.
pub fn collect(host_paths: &Layout) -> Result<Usage> {
    let usage = files::read_json(&host_paths.watch().join(USAGE_FILE));
    // A launcher would wait for ever at the fifo of a watcher that has gone.
    files::empty_folder(&host_paths.watch())?;
    Ok(usage.unwrap_or(Usage {
        has_gaps: true,
        ..Usage::default()
    }))
}
