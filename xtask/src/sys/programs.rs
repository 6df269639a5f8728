//! Finds the machine's programs.

use crate::base::error::Problem;
use crate::base::{env, files, paths};
use crate::sys::process::SYSTEM_PATH;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Folders of stand-ins that need the user's environment, or hide the real compiler.
const STAND_IN_FOLDERS: [&str; 3] = ["shims", "ccache", "distcc"];
const COMPILER_WRAPPERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

/// `path` in its real folder, if it is a program. A link keeps its name, which programs act on.
fn usable(path: &Path) -> Option<PathBuf> {
    let metadata = path.metadata().ok()?;
    let folder = path.parent()?.canonicalize().ok()?;
    if !metadata.is_file() || !files::is_executable(&metadata) {
        return None;
    }
    Some(folder.join(path.file_name()?))
}

/// The program with this name on `PATH`, or at this path.
pub fn find(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return usable(&std::path::absolute(name).ok()?);
    }

    let path = std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
    let is_stand_in = |folder: &Path| {
        folder
            .iter()
            .any(|part| STAND_IN_FOLDERS.map(OsStr::new).contains(&part))
    };
    std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute() && !is_stand_in(folder))
        .find_map(|folder| usable(&folder.join(name)))
}

/// Like `find`, with an error that says what to install.
pub fn require(name: &str) -> Result<PathBuf, Problem> {
    find(name).ok_or_else(|| {
        Problem::new(format!("`{name}` is not on PATH")).help(format!("install {name}"))
    })
}

/// `cc` or `c++`, or what `CC` or `CXX` names. Wrappers and flags in those are left out.
pub fn find_compiler(name: &str) -> Result<Option<PathBuf>, Problem> {
    let variable = if name == "cc" { "CC" } else { "CXX" };
    let Some(value) = env::text(variable) else {
        return Ok(find(name));
    };

    let is_wrapper = |word: &&str| COMPILER_WRAPPERS.contains(&paths::file_name(word).as_ref());
    let first_word = || find(value.split_whitespace().find(|word| !is_wrapper(word))?);
    find(&value).or_else(first_word).map(Some).ok_or_else(|| {
        Problem::new(format!(
            "{variable} names `{value}`, which is not a program"
        ))
        .help(format!("correct or unset {variable}"))
    })
}

/// The first version number in a program's output, such as `[3, 25, 1]`.
pub fn version_in(text: &str) -> Vec<u32> {
    let word = text
        .split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    word.unwrap_or_default()
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}
