//! Writes the built-in root to a folder, for a user to edit.

use crate::base::error::Problem;
use crate::base::paths;
use crate::engine::built_in;
use anyhow::{Result, bail};
use fs_err as fs;
use std::path::{Path, PathBuf};

/// Makes `folder` if it is missing, and returns its real path. Fails unless it is empty.
pub fn empty_folder(folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let root = fs::canonicalize(folder)?;

    for entry in fs::read_dir(&root)? {
        let path = entry?.path();
        let name = paths::file_name(&path);
        // A fresh git repository is as good as empty.
        if !name.starts_with('.') {
            let problem = Problem::new(format!("{} is not empty: it holds {name}", root.display()));
            bail!(problem.help("name a new or empty folder; nothing was written"));
        }
    }
    Ok(root)
}

/// Writes the built-in recipes, patches and manifests into `root`. Returns the number of files.
pub fn write_root(root: &Path) -> Result<usize> {
    // A full disk should not leave what looks like a whole root.
    let staging = tempfile::Builder::new()
        .prefix(".quarry-init")
        .tempdir_in(root)?;
    let count = built_in::write_to(staging.path())?;

    for entry in fs::read_dir(staging.path())? {
        let entry = entry?;
        fs::rename(entry.path(), root.join(entry.file_name()))?;
    }
    Ok(count)
}
