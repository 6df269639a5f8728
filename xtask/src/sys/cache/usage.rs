//! What takes the cache's space, and freeing it while builds run.

use super::lock::Lock;
use super::{Area, Cache};
use crate::base::paths;
use anyhow::Result;
use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Something that is kept or removed as a whole.
pub struct Item {
    pub area: Area,
    pub name: String,
    pub bytes: u64,
    pub last_used: SystemTime,
    path: PathBuf,
}

/// How much a sweep leaves in the cache.
#[derive(Default)]
pub struct Policy {
    pub max_bytes: Option<u64>,
    pub max_age: Option<Duration>,
}

/// What a sweep removed, and what it could not.
#[derive(Default)]
pub struct Sweep {
    pub removed: Vec<Item>,
    pub in_use: Vec<Item>,
}

impl Cache {
    /// All that the cache holds, but for its notes.
    pub fn items(&self) -> Vec<Item> {
        // The store comes first, so that a file which work folders share counts there.
        let areas = [
            (Area::Store, 2),
            (Area::Work, 2),
            (Area::Drafts, 2),
            (Area::Compiles, 2),
            (Area::Toolchain, 2),
            (Area::Downloads, 1),
            (Area::Apt, 1),
            (Area::Scratch, 1),
            (Area::Logs, 1),
        ];
        let mut counted = HashSet::new();
        let mut items = Vec::new();
        for (area, depth) in areas {
            let walk = walkdir::WalkDir::new(self.area(area))
                .min_depth(depth)
                .max_depth(depth);
            for entry in walk.into_iter().flatten() {
                let Ok(last_used) = entry
                    .path()
                    .metadata()
                    .and_then(|metadata| metadata.modified())
                else {
                    continue;
                };
                let path = entry.into_path();
                // An item two levels down is named for its component.
                let named = if depth == 2 {
                    paths::parent(&path)
                } else {
                    &path
                };
                let name = paths::file_name(named).into_owned();
                items.push(Item {
                    area,
                    name,
                    bytes: disk_usage(&path, &mut counted),
                    last_used,
                    path,
                });
            }
        }
        items
    }

    /// Removes leftovers and what `policy` does not allow. Under a size limit, what is cheapest
    /// to lose goes first (work folders, compiles, toolchains, downloads, then builds), and of those the
    /// oldest.
    pub fn sweep(&self, policy: &Policy, dry_run: bool) -> Result<Sweep> {
        let mut items = self.items();
        let is_expired = |item: &Item| {
            let age = item.last_used.elapsed().unwrap_or_default();
            item.area == Area::Scratch || policy.max_age.is_some_and(|max| age >= max)
        };
        items.sort_by_cached_key(|item| (!is_expired(item), item.area, item.last_used));
        let mut total: u64 = items.iter().map(|item| item.bytes).sum();
        let mut sweep = Sweep::default();
        for item in items {
            if !is_expired(&item) && policy.max_bytes.is_none_or(|max| total <= max) {
                continue;
            }
            let Some(_lock) = Lock::try_exclusive(&item.path)? else {
                sweep.in_use.push(item);
                continue;
            };
            if !dry_run {
                self.discard(&item.path)?;
            }
            total -= item.bytes;
            sweep.removed.push(item);
        }
        Ok(sweep)
    }
}

/// The bytes that `path` takes on disk. `counted` keeps a hard-linked file from counting twice.
pub fn disk_usage(path: &Path, counted: &mut HashSet<u64>) -> u64 {
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(path).into_iter().flatten() {
        if let Ok(metadata) = entry.metadata()
            && (metadata.nlink() == 1 || counted.insert(metadata.ino()))
        {
            bytes += metadata.blocks() * 512;
        }
    }
    bytes
}
