//! A folder of sources, each named by its SHA-256, and the setting that puts one first.

use super::Download;
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::files;
use crate::base::location::Location;
use anyhow::{Context, Result, anyhow};
use fs_err as fs;
use std::path::Path;

const SETTING: &str = "QUARRY_MIRROR";

/// Adds `downloads` to `folder`. Files that are there and whole are left alone, and none is removed.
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
    let Some(setting) = std::env::var(SETTING)
        .ok()
        .filter(|it| !it.trim().is_empty())
    else {
        return Ok(None);
    };
    let unusable = |reason: &str| {
        let problem = Problem::new(format!("{SETTING} cannot be used: {reason}"));
        anyhow!(
            problem.help("set it to a folder that `quarry fetch --mirror` wrote, or to its URL")
        )
    };
    match Location::typed(&setting).map_err(|reason| unusable(&reason))? {
        Location::File(folder) => Ok(Some(Location::File(folder.join(sha256.to_string())))),
        Location::Http(mut url) => {
            url.set_path(&format!("{}/{sha256}", url.path().trim_end_matches('/')));
            Ok(Some(Location::Http(url)))
        }
        Location::Apt(_) | Location::Pip { .. } => Err(unusable("it names a package")),
    }
}
