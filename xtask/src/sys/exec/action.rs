//! A command as it is described, and what running it shows.

use super::Bounds;
use super::sandbox::Sandbox;
use super::states::Need;
use crate::base::digest::Digest;
use crate::sys::process::Process;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A command, and all that it may reach. Paths are as the command sees them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Action {
    pub process: Process,
    pub sandbox: Option<Sandbox>,
    /// Without these it is not traced, and nothing is observed.
    pub bounds: Option<Bounds>,
    /// Set if the commands that it starts may be cached.
    pub caching: Option<Caching>,
}

/// How commands are cached.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caching {
    /// The folder of the records, on this machine. No command can reach it.
    pub folder: PathBuf,
    /// A hash of what is in the bounds' fixed folders.
    pub context: Digest,
    /// False to run every command, and forget its earlier records.
    pub replays: bool,
    /// If not, a compile that cannot be replayed fails.
    pub compiles: bool,
    /// Tells this project's objects from others of the same name.
    pub project: String,
    /// A writable folder for the files that a compile's jobs hand on.
    pub temporary: PathBuf,
    /// Where one compile gets the right to run more than one job.
    pub jobserver: Option<PathBuf>,
}

/// What an action, with all that it started, was seen to do.
#[derive(Default, Serialize, Deserialize)]
pub struct Observed {
    /// Something may be missing below, as where the machine allows no tracing.
    pub has_gaps: bool,
    /// The paths outside the work folder that it used or looked for.
    pub machine: BTreeMap<String, Need>,
    /// The work folder's read-only files that it used for more than linking against them.
    pub read: BTreeSet<String>,
    /// What it was kept from, in words.
    pub refusals: BTreeSet<String>,
    /// The compiles that ran, and their seconds.
    pub compiled: Vec<(String, f32)>,
    pub replayed_compiles: usize,
    pub replayed_others: usize,
    /// The records that it made or replayed, by their paths in the cache's folder.
    pub records: BTreeSet<String>,
}

impl From<Process> for Action {
    fn from(process: Process) -> Self {
        Self {
            process,
            sandbox: None,
            bounds: None,
            caching: None,
        }
    }
}

impl Observed {
    /// Notes a use of one of the machine's paths. The greatest need counts.
    pub fn note_machine(&mut self, path: String, need: Need) {
        let known = self.machine.entry(path).or_insert(need);
        *known = need.max(*known);
    }

    /// Adds the files that a later action used.
    pub fn add(&mut self, later: Self) {
        self.has_gaps |= later.has_gaps;
        for (path, need) in later.machine {
            self.note_machine(path, need);
        }
        self.read.extend(later.read);
        self.replayed_compiles += later.replayed_compiles;
        self.replayed_others += later.replayed_others;
        self.records.extend(later.records);
    }
}
