//! The root that is compiled into the program (see `build.rs`).

use crate::base::files;
use crate::model::project::Project;
use crate::sys::cache::Cache;
use anyhow::Result;
use std::path::{Path, PathBuf};

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// Writes the built-in root into `folder`, and returns the number of files.
pub fn write_to(folder: &Path) -> Result<usize> {
    for (path, bytes) in FILES {
        files::write(&folder.join(path), bytes, bytes.starts_with(b"#!"))?;
    }
    Ok(FILES.len())
}

/// Loads the built-in root, from a copy that lives as long as the project.
pub fn load(cache: &Cache, manifest_name: Option<&str>) -> Result<Project> {
    let copy = cache.scratch()?;
    write_to(&copy.path)?;
    let mut project = Project::load(&copy.path, manifest_name)?;

    // Messages should not point at files that are gone by the time they are read.
    let recipes = project
        .components
        .values_mut()
        .map(|component| &mut component.file);
    for file in recipes.chain([&mut project.manifest.file]) {
        file.path = Path::new("<built-in>").join(file.path.strip_prefix(&copy.path)?);
    }
    project.built_in_copy = Some(Box::new(copy));
    Ok(project)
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
