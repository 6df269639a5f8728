//! Paths that stay inside a folder, patterns for them, and arithmetic on path names.

use anyhow::{Result, bail};
use globset::{Glob, GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

/// A relative path with no `..` in it. The empty path is the folder itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct InnerPath(String);

impl InnerPath {
    /// The path, with single `/` between its parts.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path below `root`, refused if a link on the way leads out of `root`.
    pub fn below(&self, root: &Path) -> Result<PathBuf> {
        let path = if self.0.is_empty() {
            root.to_owned()
        } else {
            root.join(&self.0)
        };

        // The path may not exist yet, so the deepest part of it that does is resolved.
        let deepest = path
            .ancestors()
            .find(|part| part.symlink_metadata().is_ok());
        let real_path = deepest.and_then(|part| part.canonicalize().ok());
        let real_root = fs_err::canonicalize(root)?;
        if !real_path.is_some_and(|real| real.starts_with(real_root)) {
            bail!("`{self}` goes through a link that dangles or leads out of its folder");
        }
        Ok(path)
    }
}

impl TryFrom<String> for InnerPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts: Vec<_> = text
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        if text.starts_with('/') || parts.contains(&"..") || text.contains('\0') {
            return Err(format!(
                "`{text}` leaves its folder; write a relative path without `..`"
            ));
        }
        Ok(Self(parts.join("/")))
    }
}

impl AsRef<Path> for InnerPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl fmt::Display for InnerPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A glob over relative paths. A pattern that matches a folder matches all that is in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    glob: Glob,
    /// Made on first use, since most runs match nothing against most patterns.
    matcher: OnceLock<GlobMatcher>,
}

/// The characters that are not matched as they stand.
const GLOB_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Pattern {
    /// The pattern as text.
    pub fn as_str(&self) -> &str {
        self.glob.glob()
    }

    /// Whether it matches `path` or a folder above it.
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        let plain_start = self
            .as_str()
            .split(GLOB_CHARACTERS)
            .next()
            .unwrap_or_default();
        // `a/**` also matches without its slash.
        let plain_start = plain_start.trim_end_matches('/').as_bytes();
        if !path.as_os_str().as_encoded_bytes().starts_with(plain_start) {
            return false;
        }
        let matcher = self.matcher.get_or_init(|| self.glob.compile_matcher());
        path.ancestors().any(|part| matcher.is_match(part))
    }

    /// Whether one of `patterns` matches `path`.
    pub fn any(patterns: &[Self], path: impl AsRef<Path>) -> bool {
        patterns.iter().any(|pattern| pattern.matches(&path))
    }

    /// What the pattern names below `root`, relative to it and sorted. Only the folders on the
    /// way are listed, so this is quick below `/usr`; `**` counts as `*`.
    pub fn find(&self, root: &Path) -> Vec<PathBuf> {
        let mut found = vec![PathBuf::new()];
        for part in self.as_str().split('/') {
            if part.contains(GLOB_CHARACTERS)
                && let Ok(glob) = Glob::new(part)
            {
                found = matching_entries(root, &found, &glob.compile_matcher());
            } else {
                found.iter_mut().for_each(|path| path.push(part));
            }
        }

        found.retain(|path| root.join(path).exists());
        found.sort();
        found
    }
}

/// The entries of `folders`, all relative to `root`, whose names match `glob`.
fn matching_entries(root: &Path, folders: &[PathBuf], glob: &GlobMatcher) -> Vec<PathBuf> {
    let mut matches = Vec::new();
    for folder in folders {
        let entries = std::fs::read_dir(root.join(folder)).into_iter().flatten();
        for name in entries.flatten().map(|entry| entry.file_name()) {
            if glob.is_match(&name) {
                matches.push(folder.join(name));
            }
        }
    }
    matches
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = InnerPath::try_from(text)?;
        let glob = GlobBuilder::new(path.as_str())
            .literal_separator(true)
            .build();
        Ok(Self {
            glob: glob.map_err(|error| error.to_string())?,
            matcher: OnceLock::new(),
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.as_str().to_owned()
    }
}

/// Removes `.` and `..` without looking at the disk; `None` if the path climbs above its start.
pub fn normalise(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                if !plain.pop() {
                    return None;
                }
            }
            other => plain.push(other),
        }
    }
    Some(plain)
}

/// The folder that holds `path`; empty if it has none.
pub fn parent(path: &(impl AsRef<Path> + ?Sized)) -> &Path {
    path.as_ref().parent().unwrap_or(Path::new(""))
}

/// The last part of `path`, as text; empty if it has none.
pub fn file_name(path: &(impl AsRef<Path> + ?Sized)) -> std::borrow::Cow<'_, str> {
    path.as_ref()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
}

/// The way from the folder `from` to `to`, both normalised and relative to the same root.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() {
        PathBuf::from(".")
    } else {
        way
    }
}
