//! Reads the manifest of an SDK in any of the forms that a user may name.

use crate::engine::sdk::manifest::{MANIFEST, Manifest};
use crate::sys::archive;
use crate::sys::cache::Cache;
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// The manifest of the SDK at `path`: a folder, a tarball, or the `manifest.json` itself.
/// Only a tarball needs the cache, to be unpacked in.
pub fn read(path: &Path, open_cache: impl FnOnce() -> Result<Cache>) -> Result<Manifest> {
    if fs_err::metadata(path)?.is_dir() {
        return Manifest::read(path);
    }
    if path
        .extension()
        .is_some_and(|extension| extension == "json")
    {
        return Manifest::read_file(path);
    }

    let name = path.display();
    let scratch = open_cache()?.scratch()?;
    let top =
        archive::unpack(path, &scratch.path).with_context(|| format!("cannot unpack {name}"))?;
    ensure!(
        top.join(MANIFEST).is_file(),
        "{name} is not a Quarry SDK: it has no {MANIFEST}"
    );
    Manifest::read(&top).with_context(|| name.to_string())
}
