//! A component's patch queue: its series, checked, with a snapshot of every patch.

use super::series::{self, Entry};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::size::MIB;
use crate::base::text::{TextFile, read_limited};
use crate::model::gfx::{GpuTable, Target};
use anyhow::{Result, bail};
use std::path::Path;
use std::sync::Arc;

/// The largest patch file that is read.
pub const MAX_PATCH_BYTES: u64 = 256 * MIB;

/// All of a component's patches, in the order in which they apply.
#[derive(Default)]
pub struct Queue {
    pub series: TextFile,
    pub patches: Vec<Patch>,
}

/// One patch: its line in the series, and the contents of its file.
#[derive(Clone)]
pub struct Patch {
    pub entry: Entry,
    /// The guards, with families expanded.
    pub targets: Vec<Target>,
    /// Read once, so that an edit during a build cannot reach it.
    pub bytes: Arc<[u8]>,
    pub sha256: Digest,
}

impl Patch {
    /// Whether the patch is only for some targets.
    pub fn is_guarded(&self) -> bool {
        !self.entry.guards.is_empty()
    }

    /// Whether a build for `target` applies this patch.
    pub fn is_for(&self, target: &Target) -> bool {
        !self.is_guarded() || self.targets.iter().any(|guard| guard.covers(target))
    }

    /// Whether the smallest build that applies `other` applies this patch too.
    pub fn is_applied_with(&self, other: &Self) -> bool {
        match other.targets.first() {
            Some(target) => self.is_for(target),
            None => !self.is_guarded(),
        }
    }
}

impl Queue {
    /// Reads `folder/series`. A folder without one is an empty queue.
    pub fn load(folder: &Path, gpus: &GpuTable) -> Result<Self> {
        let path = folder.join("series");
        if path.symlink_metadata().is_err() {
            refuse_misnamed_series(folder)?;
            return Ok(Self::default());
        }
        let series = TextFile::read(&path)?;
        let entries = series::parse(&series.text).map_err(|error| {
            Problem::new(error.message)
                .at(series.line(error.line))
                .help(error.help)
        })?;
        let mut patches = Vec::new();
        for entry in entries {
            patches.push(load_patch(folder, &series, entry, gpus)?);
        }
        Ok(Self { series, patches })
    }

    /// The patches that a build for `targets` applies, in order.
    pub fn select(&self, targets: &[Target]) -> Result<Vec<Patch>> {
        let mut selected = Vec::new();
        for patch in &self.patches {
            if patch.is_guarded() && !targets.iter().any(|target| patch.is_for(target)) {
                continue;
            }
            if patch.entry.exclusive
                && let Some(other) = targets.iter().find(|target| !patch.is_for(target))
            {
                bail!(self.exclusion(patch, other));
            }
            selected.push(patch.clone());
        }
        Ok(selected)
    }

    /// The error for a build that has an `#exclusive` patch and a target that it would harm.
    fn exclusion(&self, patch: &Patch, other: &Target) -> Problem {
        let name = &patch.entry.name;
        let guards = patch.entry.guards.join(", ");
        Problem::new(format!(
            "`{name}` is exclusive to {guards}, so {other} cannot be in the same build"
        ))
        .at(self.series.line(patch.entry.line))
        .help(format!(
            "build one SDK for {guards} and another for the other targets"
        ))
    }
}

/// The sorted names of what `folder` holds, if it can be read.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// A `Series` or a `series.txt` would otherwise leave every patch out without a word.
fn refuse_misnamed_series(folder: &Path) -> Result<()> {
    for name in names_in(folder) {
        if name.to_lowercase().starts_with("series") {
            let found = folder.join(name);
            bail!(
                Problem::new(format!("{} is not read", found.display())).help("name it `series`")
            );
        }
    }
    Ok(())
}

fn load_patch(folder: &Path, series: &TextFile, entry: Entry, gpus: &GpuTable) -> Result<Patch> {
    let here = |problem: Problem| problem.at(series.line(entry.line));
    let name = &entry.name;

    let mut targets = Vec::new();
    for guard in &entry.guards {
        targets.extend(gpus.expand(guard).map_err(here)?);
    }

    let path = folder.join(name);
    if !path.is_file() {
        let problem = Problem::new(format!("the patch `{name}` does not exist"));
        let others = names_in(folder)
            .into_iter()
            .filter(|other| other != "series");
        bail!(here(problem.suggest(name, others)));
    }

    let bytes = read_limited(&path, MAX_PATCH_BYTES)?;
    let starts_diff = |line: &[u8]| line.starts_with(b"+++ ") || line.starts_with(b"diff --git ");
    if !bytes.split(|byte| *byte == b'\n').any(starts_diff) {
        let problem = Problem::new(format!(
            "the patch `{name}` is empty: it holds no unified diff"
        ))
        .help("write it with `git diff` or `diff -u`, or take it out of the series");
        bail!(here(problem));
    }

    Ok(Patch {
        entry,
        targets,
        sha256: Digest::of(&bytes),
        bytes: bytes.into(),
    })
}
