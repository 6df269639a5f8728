//! A folder of sources, each named by its SHA-256, and the setting that puts one first.

use super::Download;
use super::endpoint::Endpoint;
use crate::base::digest::Digest;
use crate::base::files;
use crate::base::location::Location;
use anyhow::{Context, Result};
use fs_err as fs;
use std::path::Path;

/// Adds `downloads` to `folder`. A file that is there and whole is left alone, and none is removed.
pub fn write<'a>(folder: &Path, downloads: impl IntoIterator<Item = &'a Download>) -> Result<()> {
    fs::create_dir_all(folder)?;
    for Download { archive, path, .. } in downloads {
        let target = folder.join(archive.sha256.to_string());
        if Digest::of_file(&target).ok() != Some(archive.sha256) {
            // A server may be reading the folder, so a file gets its name only when it is whole.
            let partial = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
            files::copy(path, &partial)?;
            files::sync(&partial)?;
            partial
                .persist(&target)
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
    }
    Ok(())
}

/// Where the user's mirror would hold a file, if one is set.
pub(super) fn location(sha256: Digest) -> Result<Option<Location>> {
    let expected = "a folder that `quarry fetch --mirror` wrote, or to its URL";
    let mirror = Endpoint::from_variable("QUARRY_MIRROR", expected)?;
    Ok(mirror.map(|mirror| mirror.join(&sha256.to_string()).into()))
}
