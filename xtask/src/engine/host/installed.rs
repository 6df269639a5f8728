//! Finds and identifies a component that the machine already has, such as its LLVM.

use crate::base::digest::Digest;
use crate::base::paths;
use crate::model::project::recipe::HostCopy;
use crate::sys::elf::{self, Dynamic};
use crate::sys::memo::Memo;
use crate::sys::process::Process;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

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

/// The installation, or a description of what is missing.
pub fn find(memo: &mut Memo, name: &str, wanted: &HostCopy) -> Result<Result<Installed, String>> {
    let variable = format!(
        "QUARRY_HOST_{}",
        name.to_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    );
    let prefixes =
        std::env::var_os(&variable).map_or(wanted.prefixes.clone(), |prefix| vec![prefix.into()]);
    let mut lack = None;
    for prefix in prefixes
        .iter()
        .filter_map(|prefix| prefix.canonicalize().ok())
    {
        let mut ask = |command: &[String]| {
            let (program, arguments) = command.split_first()?;
            memo.output(&prefix.join(program), arguments).ok()
        };
        let is_wanted = |version: &String| {
            wanted
                .version
                .all()
                .iter()
                .any(|start| format!("{version}.").starts_with(&format!("{start}.")))
        };
        let Some(version) = ask(&wanted.version_command).filter(is_wanted) else {
            continue;
        };
        let patterns = wanted.ship.iter().chain(&wanted.build_with);
        if let Some(absent) = patterns
            .into_iter()
            .find(|pattern| pattern.find(&prefix).is_empty())
        {
            lack.get_or_insert(format!("{} has no {}", prefix.display(), absent.as_str()));
            continue;
        }
        let processors = ask(&wanted.targets_command)
            .map(|text| text.split_whitespace().map(str::to_owned).collect());

        let shipped = files_below(&prefix, &wanted.ship)?;
        let mut inputs: Vec<PathBuf> = shipped.iter().map(|path| prefix.join(path)).collect();
        let libraries = libraries(memo, &prefix.to_string_lossy(), &inputs)?;
        inputs.extend(
            files_below(&prefix, &wanted.build_with)?
                .iter()
                .map(|path| prefix.join(path)),
        );
        inputs.extend(libraries.values().cloned());
        let identity = memo.identity(&prefix.to_string_lossy(), Some(&prefix), &inputs)?;
        return Ok(Ok(Installed {
            prefix,
            version,
            identity,
            shipped,
            libraries,
            processors,
        }));
    }
    let places = prefixes
        .iter()
        .map(|prefix| prefix.to_string_lossy())
        .collect::<Vec<_>>()
        .join(", ");
    let lack = lack.unwrap_or_else(|| format!("not in {places}"));
    Ok(Err(format!(
        "{name} {} ({lack}; {variable} can name its prefix)",
        wanted.version.all().join(" or ")
    )))
}

/// Follows links, since distributions keep much of an installation outside its prefix.
pub fn files_below(prefix: &Path, patterns: &[paths::Pattern]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for start in patterns.iter().flat_map(|pattern| pattern.find(prefix)) {
        let walk = walkdir::WalkDir::new(prefix.join(start))
            .follow_links(true)
            .sort_by_file_name();
        for entry in walk
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
        {
            files.push(entry.path().strip_prefix(prefix)?.to_owned());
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
    Ok(serde_json::from_str(&memo.remember(
        format!("libraries of {what}"),
        files,
        || loaded_by(files),
    )?)?)
}

fn loaded_by(files: &[PathBuf]) -> Result<String> {
    let mut libraries = BTreeMap::new();
    for file in files {
        if Dynamic::read(file)?.is_none_or(|dynamic| dynamic.needed.is_empty()) {
            continue;
        }
        // Through a link, ldd would take `$ORIGIN` to be the folder of the link.
        for line in Process::new("ldd")
            .arg(file.canonicalize()?)
            .read()?
            .lines()
        {
            let Some((name, place)) = line.trim().split_once(" => ") else {
                continue;
            };
            let (path, _address) = place.rsplit_once(" (").unwrap_or((place, ""));
            anyhow::ensure!(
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
