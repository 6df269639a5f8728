//! Build paths in installed text files and links: repaired where that is safe, else refused.

use crate::base::error::{Problem, bullets};
use crate::base::{files, paths};
use crate::engine::job::Job;
use crate::engine::layout::{INSTALL_PREFIX, Layout};
use crate::sys::cache::Cache;
use anyhow::{Result, bail};
use fs_err as fs;
use std::path::Path;

/// The kinds of text file in which a path is acted on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    PkgConfig,
    Cmake,
    Script,
}

impl Kind {
    pub fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        match path.extension().and_then(|it| it.to_str()) {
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

pub fn repair(job: &Job, cache: &Cache, stage: &Path, build_paths: &Layout) -> Result<()> {
    // In the SDK, the component's own prefix and its dependencies' are one folder.
    let deps = build_paths.deps().to_string_lossy().into_owned();
    let movable = [deps.replace(' ', "\\ "), deps, INSTALL_PREFIX.to_owned()];
    let local = [build_paths.root.as_path(), &cache.root]
        .into_iter()
        .chain(job.toolbox.private_folders());
    let forbidden: Vec<String> = local
        .map(|path| path.to_string_lossy().into_owned())
        .chain(movable.clone())
        .collect();

    let mut leaks = Vec::new();
    for entry in walkdir::WalkDir::new(stage)
        .sort_by_file_name()
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?
    {
        let (path, name) = (entry.path(), entry.path().strip_prefix(stage)?);
        if entry.file_type().is_symlink() {
            let target = fs::read_link(path)?;
            let staged = build_paths.stage_prefix();
            let prefixes = movable.iter().map(Path::new).chain([staged.as_path()]);
            if let Some(inner) = prefixes
                .into_iter()
                .find_map(|prefix| paths::normalise(target.strip_prefix(prefix).ok()?))
            {
                files::symlink(paths::relative(paths::parent(name), &inner), path)?;
            }
        } else if entry.file_type().is_file() {
            let bytes = files::map(path)?;
            let Some(kind) = Kind::of(name, &bytes) else {
                continue;
            };
            let up = paths::relative(paths::parent(name), Path::new(""));
            let repaired = std::str::from_utf8(&bytes)
                .ok()
                .map(|text| rewrite(kind, text, &movable, &up.to_string_lossy()));
            let text = repaired
                .as_deref()
                .map_or_else(|| String::from_utf8_lossy(&bytes), Into::into);
            leaks.extend(
                first_mention(&text, &forbidden).map(|line| format!("{}:{line}", name.display())),
            );
            if let Some(repaired) = repaired
                .as_ref()
                .filter(|text| text.as_bytes() != &bytes[..])
            {
                files::write(path, repaired, files::is_executable(&entry.metadata()?))?;
            }
        }
    }
    if !leaks.is_empty() {
        bail!(
            Problem::new(format!(
                "installed files hold build paths that cannot be repaired safely:{}",
                bullets(leaks)
            ))
            .help("patch the project to find these from the file's own place, or list the file under `omit`")
        );
    }
    Ok(())
}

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
        for prefix in prefixes
            .iter()
            .filter(|_| kind == Kind::PkgConfig || depth <= 0)
        {
            for start in mentions(&line, prefix)
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
            {
                line.replace_range(start..start + prefix.len(), &format!("{own_folder}/{up}"));
            }
        }
        depth = (depth - closes).max(0);
        rewritten += &line;
    }
    rewritten
}
