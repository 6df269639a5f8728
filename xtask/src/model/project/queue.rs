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

pub const MAX_PATCH_BYTES: u64 = 256 * MIB;

#[derive(Default)]
pub struct Queue {
    pub series: TextFile,
    pub patches: Vec<Patch>,
}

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
    pub fn is_guarded(&self) -> bool {
        !self.entry.guards.is_empty()
    }

    pub fn is_for(&self, target: &Target) -> bool {
        !self.is_guarded() || self.targets.iter().any(|guard| guard.covers(target))
    }
}

impl Queue {
    /// Reads `folder/series`. A folder without one is an empty queue.
    pub fn load(folder: &Path, gpus: &GpuTable) -> Result<Self> {
        let path = folder.join("series");
        if path.symlink_metadata().is_err() {
            let names = names_in(folder);
            if let Some(misnamed) = names
                .iter()
                .find(|name| name.to_lowercase().starts_with("series"))
            {
                let found = folder.join(misnamed);
                bail!(
                    Problem::new(format!("{} is not read", found.display()))
                        .help("name it `series`")
                );
            }
            return Ok(Self::default());
        }
        let series = TextFile::read(&path)?;
        let entries = series::parse(&series.text).map_err(|mistake| {
            Problem::new(mistake.message)
                .at(series.line(mistake.line))
                .help(mistake.help)
        })?;
        let mut patches = Vec::new();
        for entry in entries {
            let here = |problem: Problem| problem.at(series.line(entry.line));
            let mut targets = Vec::new();
            for guard in &entry.guards {
                targets.extend(gpus.expand(guard).map_err(here)?);
            }
            let path = folder.join(&entry.name);
            if !path.is_file() {
                let problem = Problem::new(format!("the patch `{}` does not exist", entry.name));
                let others = names_in(folder).into_iter().filter(|name| name != "series");
                bail!(here(problem.suggest(&entry.name, others)));
            }
            let bytes = read_limited(&path, MAX_PATCH_BYTES)?;
            let starts_diff =
                |line: &[u8]| line.starts_with(b"+++ ") || line.starts_with(b"diff --git ");
            if !bytes.split(|byte| *byte == b'\n').any(starts_diff) {
                let problem = Problem::new(format!(
                    "the patch `{}` is empty: it holds no unified diff",
                    entry.name
                ));
                bail!(here(problem.help(
                    "write it with `git diff` or `diff -u`, or take it out of the series"
                )));
            }
            patches.push(Patch {
                entry,
                targets,
                sha256: Digest::of(&bytes),
                bytes: bytes.into(),
            });
        }
        Ok(Self { series, patches })
    }

    /// The patches that a build for `targets` applies, in order.
    pub fn select(&self, targets: &[Target]) -> Result<Vec<Patch>> {
        let wanted = |patch: &&Patch| {
            !patch.is_guarded() || targets.iter().any(|target| patch.is_for(target))
        };
        let selected: Vec<Patch> = self.patches.iter().filter(wanted).cloned().collect();
        for patch in selected.iter().filter(|patch| patch.entry.exclusive) {
            if let Some(other) = targets.iter().find(|target| !patch.is_for(target)) {
                let guards = patch.entry.guards.join(", ");
                bail!(
                    Problem::new(format!(
                        "`{}` is exclusive to {guards}, so {other} cannot be in the same build",
                        patch.entry.name
                    ))
                    .at(self.series.line(patch.entry.line))
                    .help(format!(
                        "build one SDK for {guards} and another for the other targets"
                    ))
                );
            }
        }
        Ok(selected)
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}
