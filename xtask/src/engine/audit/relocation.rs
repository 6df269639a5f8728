//! Build paths in installed text files and links: repaired where that is safe, else refused.

use crate::base::error::{Problem, bullets};
use crate::base::{files, paths};
use crate::engine::job::Job;
use crate::engine::layout::{INSTALL_PREFIX, Layout};
use crate::engine::plan::spec::Method;
use crate::sys::cache::Cache;
use anyhow::{Result, bail};
use fs_err as fs;
use std::ffi::OsStr;
use std::path::Path;
use walkdir::WalkDir;

/// The kinds of text file in which a path is acted on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    PkgConfig,
    Cmake,
    Script,
}

impl Kind {
    /// The kind of the file at `path` that holds `bytes`. `None` for any other file.
    pub fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        match path.extension().and_then(OsStr::to_str) {
            Some("pc") => Some(Self::PkgConfig),
            Some("cmake") => Some(Self::Cmake),
            Some("sh" | "py" | "pl" | "pm" | "cfg") => Some(Self::Script),
            _ => bytes.starts_with(b"#!").then_some(Self::Script),
        }
    }
}

/// The offsets at which the folder `path` is named in `text`, as opposed to part of another name.
fn mentions<'a>(text: &'a str, path: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    text.match_indices(path)
        .map(|(start, _)| start)
        .filter(move |start| {
            let word = text[..*start]
                .rsplit(|c: char| !is_name(c))
                .next()
                .unwrap_or_default();
            (word.is_empty() || word.starts_with('-'))
                && !text[..*start].ends_with(['}', ')'])
                && !text[start + path.len()..].starts_with(is_name)
        })
}

/// The first line of `text` that names one of `folders`, as `number: text`.
pub fn first_mention(text: &str, folders: &[String]) -> Option<String> {
    let names_one = |line: &str| {
        folders
            .iter()
            .any(|folder| mentions(line, folder).next().is_some())
    };
    let (line, number) = text.lines().zip(1..).find(|(line, _)| names_one(line))?;
    Some(format!(
        "{number}: {}",
        line.trim().chars().take(200).collect::<String>()
    ))
}

/// Makes the build paths in `stage` relative where that is safe, and fails if any are left.
pub fn repair(job: &Job, cache: &Cache, stage: &Path, build_paths: &Layout) -> Result<()> {
    // In the SDK, the component's own prefix and its dependencies' are one folder.
    let deps = build_paths.deps().to_string_lossy().into_owned();
    let mut movable = vec![deps.replace(' ', "\\ "), deps, INSTALL_PREFIX.to_owned()];
    if let Method::Script { .. } = job.spec().method {
        movable.push(build_paths.stage_prefix().to_string_lossy().into_owned());
    }

    let mut local = vec![build_paths.root.as_path(), &cache.root];
    local.extend(job.toolbox.private_folders());
    let mut forbidden = movable.clone();
    forbidden.extend(local.iter().map(|path| path.to_string_lossy().into_owned()));

    // Listed in full first, since repairs replace files.
    let walk = WalkDir::new(stage).sort_by_file_name();
    let entries = walk.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut leaks = Vec::new();
    for entry in entries {
        let path = entry.path();
        let name = path.strip_prefix(stage)?;
        if entry.file_type().is_symlink() {
            repair_link(path, name, &movable, &build_paths.stage_prefix())?;
        } else if entry.file_type().is_file()
            && let Some(line) = repair_file(path, name, &movable, &forbidden)?
        {
            leaks.push(format!("{}:{line}", name.display()));
        }
    }

    if !leaks.is_empty() {
        let problem = Problem::new(format!(
            "installed files hold build paths that cannot be repaired safely:{}",
            bullets(leaks)
        ));
        bail!(problem.help(
            "patch the project to find these from the file's own \
             place, or list the file under `omit`"
        ));
    }
    Ok(())
}

/// Makes a link into `movable` or `staged` relative. `name` is its path in the SDK.
fn repair_link(path: &Path, name: &Path, movable: &[String], staged: &Path) -> Result<()> {
    let target = fs::read_link(path)?;
    for prefix in movable.iter().map(Path::new).chain([staged]) {
        if let Ok(inner) = target.strip_prefix(prefix)
            && let Some(inner) = paths::normalise(inner)
        {
            return files::symlink(paths::relative(paths::parent(name), &inner), path);
        }
    }
    Ok(())
}

/// Rewrites the `movable` paths in a text file, and returns its first line that still names one
/// of `forbidden`. `name` is its path in the SDK.
fn repair_file(
    path: &Path,
    name: &Path,
    movable: &[String],
    forbidden: &[String],
) -> Result<Option<String>> {
    let bytes = files::map(path)?;
    let Some(kind) = Kind::of(name, &bytes) else {
        return Ok(None);
    };
    let Ok(text) = str::from_utf8(&bytes) else {
        return Ok(first_mention(&String::from_utf8_lossy(&bytes), forbidden));
    };

    let up = paths::relative(paths::parent(name), Path::new(""));
    let repaired = rewrite(kind, text, movable, &up.to_string_lossy());
    if repaired != text {
        files::write(path, &repaired, files::is_executable(&fs::metadata(path)?))?;
    }
    Ok(first_mention(&repaired, forbidden))
}

/// Replaces each of `prefixes` with a path from the file's own folder.
///
/// `up` leads from the file's folder to the top of the SDK.
fn rewrite(kind: Kind, text: &str, prefixes: &[String], up: &str) -> String {
    let own_folder = match kind {
        Kind::PkgConfig => "${pcfiledir}",
        Kind::Cmake => "${CMAKE_CURRENT_LIST_DIR}",
        Kind::Script => return text.to_owned(),
    };
    let mut depth = 0;
    let mut rewritten = String::new();
    for line in text.split_inclusive('\n') {
        // In a function or macro CMake means the caller's folder, and in brackets no variable.
        let command = line
            .split('(')
            .next()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let opens = i32::from(matches!(command.as_str(), "function" | "macro"))
            + i32::from(line.contains("[[") || line.contains("[=["));
        let closes = i32::from(matches!(command.as_str(), "endfunction" | "endmacro"))
            + i32::from(line.contains("]]") || line.contains("]=]"));
        depth += opens;
        let mut line = line.to_owned();
        if kind == Kind::PkgConfig || depth <= 0 {
            for prefix in prefixes {
                // From the end, so that the earlier offsets stay right.
                let starts: Vec<usize> = mentions(&line, prefix).collect();
                for start in starts.into_iter().rev() {
                    line.replace_range(start..start + prefix.len(), &format!("{own_folder}/{up}"));
                }
            }
        }
        depth = (depth - closes).max(0);
        rewritten += &line;
    }
    rewritten
}
