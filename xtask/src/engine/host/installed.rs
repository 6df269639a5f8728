//! Finds and identifies a component that the machine already has, such as its LLVM.

use crate::base::digest::Digest;
use crate::base::paths;
use crate::model::project::recipe::HostCopy;
use crate::sys::elf::{self, Dynamic};
use crate::sys::memo::Memo;
use crate::sys::process::Process;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A component as this machine has it.
#[derive(Clone)]
pub struct Installed {
    pub prefix: PathBuf,
    pub version: String,
    /// The hash of every file that is shipped or built with, and of `libraries`.
    pub identity: Digest,
    /// The files to ship, relative to `prefix`.
    pub shipped: Vec<PathBuf>,
    pub libraries: BTreeMap<String, PathBuf>,
    /// The words printed by the recipe's `targets-command`, if it has one.
    pub processors: Option<BTreeSet<String>>,
}

/// Looks for the component `name` on this machine. The inner error says what is missing.
pub fn find(memo: &mut Memo, name: &str, wanted: &HostCopy) -> Result<Result<Installed, String>> {
    let variable = format!(
        "QUARRY_HOST_{}",
        name.to_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    );
    let prefixes = match std::env::var_os(&variable) {
        Some(prefix) => vec![prefix.into()],
        None => wanted.prefixes.clone(),
    };

    let mut lack = None;
    for prefix in &prefixes {
        let Ok(prefix) = prefix.canonicalize() else {
            continue;
        };
        let Some(version) = ask(memo, &prefix, &wanted.version_command) else {
            continue;
        };
        if !is_wanted_version(wanted, &version) {
            continue;
        }

        let mut patterns = wanted.ship.iter().chain(&wanted.build_with);
        match patterns.find(|pattern| pattern.find(&prefix).is_empty()) {
            None => return Ok(Ok(identify(memo, name, prefix, version, wanted)?)),
            Some(absent) => {
                lack.get_or_insert(format!("{} has no {}", prefix.display(), absent.as_str()));
            }
        }
    }

    let places: Vec<_> = prefixes
        .iter()
        .map(|prefix| prefix.to_string_lossy())
        .collect();
    let lack = match lack {
        Some(lack) => lack,
        None if places.is_empty() => "there is no prefix to look in".to_owned(),
        None => format!("not in {}", places.join(", ")),
    };
    Ok(Err(format!(
        "{name} {} ({lack}; {variable} can name its prefix)",
        wanted.version.all().join(" or ")
    )))
}

/// What `command` prints, whose program is below `prefix`. `None` if it is empty or fails.
fn ask(memo: &mut Memo, prefix: &Path, command: &[String]) -> Option<String> {
    let (program, arguments) = command.split_first()?;
    memo.output(&prefix.join(program), arguments).ok()
}

/// Compares whole numbers: `19` accepts 19.1.7, and `1` does not.
fn is_wanted_version(wanted: &HostCopy, version: &str) -> bool {
    let version = format!("{version}.");
    wanted
        .version
        .all()
        .iter()
        .any(|start| version.starts_with(&format!("{start}.")))
}

/// Lists and hashes the installation at `prefix`, which has all that is wanted.
fn identify(
    memo: &mut Memo,
    name: &str,
    prefix: PathBuf,
    version: String,
    wanted: &HostCopy,
) -> Result<Installed> {
    let processors = ask(memo, &prefix, &wanted.targets_command)
        .map(|text| text.split_whitespace().map(str::to_owned).collect());

    let shipped = files_below(&prefix, &wanted.ship)?;
    let mut inputs: Vec<PathBuf> = shipped.iter().map(|path| prefix.join(path)).collect();
    // Components can share a prefix, and the memo keeps one answer to each question.
    let what = format!("{name} in {}", prefix.display());
    let libraries = libraries(memo, &what, &inputs)?;
    for path in files_below(&prefix, &wanted.build_with)? {
        inputs.push(prefix.join(path));
    }
    inputs.extend(libraries.values().cloned());
    let identity = memo.identity(&what, Some(&prefix), &inputs)?;

    Ok(Installed {
        prefix,
        version,
        identity,
        shipped,
        libraries,
        processors,
    })
}

/// The files that `patterns` match below `prefix`, relative to it.
///
/// Follows links, since distributions keep much of an installation outside its prefix.
pub fn files_below(prefix: &Path, patterns: &[paths::Pattern]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for start in patterns.iter().flat_map(|pattern| pattern.find(prefix)) {
        let walk = walkdir::WalkDir::new(prefix.join(start))
            .follow_links(true)
            .sort_by_file_name();
        for entry in walk.into_iter().flatten() {
            if !entry.file_type().is_dir() {
                files.push(entry.path().strip_prefix(prefix)?.to_owned());
            }
        }
    }
    Ok(files)
}

/// The libraries that `files` load, beyond glibc and GCC's runtime, by the name they ask for.
pub fn libraries(
    memo: &mut Memo,
    what: &str,
    files: &[PathBuf],
) -> Result<BTreeMap<String, PathBuf>> {
    let json = memo.remember(format!("libraries of {what}"), files, || loaded_by(files))?;
    Ok(serde_json::from_str(&json)?)
}

/// Asks `ldd`, and gives the answer of `libraries` as JSON.
fn loaded_by(files: &[PathBuf]) -> Result<String> {
    let mut libraries = BTreeMap::new();
    for file in files {
        if Dynamic::read(file)?.is_none_or(|dynamic| dynamic.needed.is_empty()) {
            continue;
        }
        // Through a link, ldd would take `$ORIGIN` to be the folder of the link.
        let listing = Process::new("ldd").arg(file.canonicalize()?).read()?;
        for line in listing.lines() {
            let Some((name, place)) = line.trim().split_once(" => ") else {
                continue;
            };
            let (path, _address) = place.rsplit_once(" (").unwrap_or((place, ""));
            ensure!(
                path.starts_with('/'),
                "{} needs {name}, which this machine lacks",
                file.display()
            );
            if !elf::is_system_library(&paths::file_name(name)) {
                libraries.insert(name.to_owned(), PathBuf::from(path));
            }
        }
    }
    Ok(serde_json::to_string(&libraries)?)
}
