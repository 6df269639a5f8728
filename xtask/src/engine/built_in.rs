//! The root that is compiled into the program (see `build.rs`).

use crate::base::files;
use crate::model::project::Project;
use crate::model::project::roots::{BUILT_IN, Root, Roots};
use crate::sys::cache::Cache;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// Writes the built-in root into `folder`, and returns the number of files.
pub fn write_to(folder: &Path) -> Result<usize> {
    for (path, bytes) in FILES {
        files::write(&folder.join(path), bytes, bytes.starts_with(b"#!"))?;
    }
    Ok(FILES.len())
}

/// The built-in root, in a copy that lives as long as the value.
pub fn root(cache: &Cache) -> Result<Root> {
    let copy = cache.scratch()?;
    write_to(&copy.path)?;
    let root = Root::read(BUILT_IN, &copy.path, Path::new("<built-in>"))?;
    Ok(Root {
        _copy: Some(Arc::new(copy)),
        ..root
    })
}

/// Loads the built-in root by itself.
pub fn load(cache: &Cache, manifest_name: Option<&str>) -> Result<Project> {
    Project::load(Roots::single(root(cache)?), manifest_name)
}

/// The checkout that this program was compiled in, if its recipes have been edited since.
/// Cargo does not notice such edits, so `cargo install --path` can reuse an older copy.
pub fn edited_checkout() -> Option<PathBuf> {
    let links = Path::new(env!("CARGO_MANIFEST_DIR")).join("built-in");
    let differs = |(path, bytes): &(&str, &[u8])| {
        std::fs::read(links.join(path)).is_ok_and(|now| now != *bytes)
    };
    let checkout = links
        .join("components")
        .canonicalize()
        .ok()?
        .parent()?
        .to_owned();
    FILES.iter().any(differs).then_some(checkout)
}
