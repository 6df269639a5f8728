//! Keeps a project that rewrites a header whenever it configures from recompiling its users.

use super::workspace::is_c_family;
use crate::base::digest::Digest;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The sources and headers in a build folder, as they were before it was configured again.
pub struct GeneratedSources(Vec<(PathBuf, SystemTime, Digest)>);

impl GeneratedSources {
    /// Records the times and hashes of the sources below `build`.
    pub fn note(build: &Path) -> Self {
        let describe = |entry: walkdir::DirEntry| {
            let time = entry.metadata().ok()?.modified().ok()?;
            Some((
                entry.path().to_owned(),
                time,
                Digest::of_file(entry.path()).ok()?,
            ))
        };
        let all = walkdir::WalkDir::new(build).into_iter().flatten();
        let sources = all.filter(|entry| {
            entry.file_type().is_file() && is_c_family(&entry.file_name().to_string_lossy())
        });
        Self(sources.filter_map(describe).collect())
    }

    /// Gives each file that was written again with the same bytes its old time.
    pub fn restore_times(self) -> Result<()> {
        for (path, time, sha256) in self.0 {
            let is_rewritten = path
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file() && metadata.modified().ok() != Some(time));
            if is_rewritten && Digest::of_file(&path)? == sha256 {
                fs_err::File::open(&path)?.file().set_modified(time)?;
            }
        }
        Ok(())
    }
}
