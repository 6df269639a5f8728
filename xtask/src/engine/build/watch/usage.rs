//! What a build's commands were seen to use.

use crate::engine::host::used::Need;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// One compile, or else one program in one stage of the build, as a hash.
pub type Reader = u64;
/// The reader that stands for everything that runs while a project is configured.
pub const CONFIGURING: Reader = 0;

/// What one command used, or several together.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    /// Something may be missing below, as where the machine allows no tracing.
    pub has_gaps: bool,
    /// A dependency's library that was used for more than linking against it, and by what.
    pub library: Option<String>,
    /// The machine's files, by path.
    pub machine: BTreeMap<String, Need>,
    /// Who read each file, by its path in the work folder.
    pub readers: BTreeMap<String, BTreeSet<Reader>>,
    /// The paths in the work folder that were written to.
    pub written: BTreeSet<String>,
    /// The compiles that ran, and their seconds.
    pub compiled: Vec<(String, f32)>,
    /// How many were taken from the compile cache.
    pub reused: usize,
    /// How many failed.
    pub failed: usize,
}

impl Usage {
    /// Notes a use of one of the machine's files. The greatest need counts.
    pub fn need(&mut self, path: String, need: Need) {
        let known = self.machine.entry(path).or_insert(need);
        *known = need.max(*known);
    }

    /// Adds what a later command used.
    pub fn add(&mut self, later: Self) {
        self.has_gaps |= later.has_gaps;
        self.library = self.library.take().or(later.library);
        for (path, need) in later.machine {
            self.need(path, need);
        }
        for (path, readers) in later.readers {
            self.readers.entry(path).or_default().extend(readers);
        }
        self.written.extend(later.written);
        self.compiled.extend(later.compiled);
        self.reused += later.reused;
        self.failed += later.failed;
    }
}
