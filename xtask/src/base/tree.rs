//! The contents of a folder as a sorted list of hashes.

use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::{files, paths};
use anyhow::{Result, bail};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// What is at one path of a tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Node {
    File {
        sha256: Digest,
        size: u64,
        executable: bool,
    },
    Link(String),
    /// Only empty folders are listed; the others follow from what they hold.
    Folder,
}

/// A folder's contents, by relative path.
pub type Tree = BTreeMap<String, Node>;

impl Node {
    /// The node of a file that holds `bytes`.
    pub fn of_bytes(bytes: &[u8], executable: bool) -> Self {
        Self::File {
            sha256: Digest::of(bytes),
            size: bytes.len() as u64,
            executable,
        }
    }

    /// A file's size; 0 for a link or a folder.
    pub fn size(&self) -> u64 {
        if let Self::File { size, .. } = self {
            *size
        } else {
            0
        }
    }

    /// Makes this node at `to`, taking a file's bytes from `from`.
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        match self {
            Self::File { .. } => files::copy(from, to),
            Self::Link(target) => files::symlink(target, to),
            Self::Folder => Ok(fs::create_dir_all(to)?),
        }
    }

    /// Like `copy`, but shares the file where it can. Nothing may write to `to` afterwards.
    pub fn share(&self, from: &Path, to: &Path) -> Result<()> {
        if let Self::File { .. } = self {
            files::make_room(to)?;
            if fs::hard_link(from, to).is_ok() {
                return Ok(());
            }
        }
        self.copy(from, to)
    }
}

/// The bytes of all its files.
pub fn size(tree: &Tree) -> u64 {
    tree.values().map(Node::size).fold(0, u64::saturating_add)
}

/// Lists and hashes everything below `root`.
pub fn scan(root: &Path) -> Result<Tree> {
    scan_except(root, |_| false)
}

/// Scans `root`, leaving out the paths (relative to it) that `skip` picks and all below them.
pub fn scan_except(root: &Path, skip: impl Fn(&Path) -> bool) -> Result<Tree> {
    let mut tree = Tree::new();
    let walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| !entry.path().strip_prefix(root).is_ok_and(&skip)) {
        let entry = entry?;
        let path = entry.path();
        let node = if entry.file_type().is_symlink() {
            Node::Link(fs::read_link(path)?.to_string_lossy().into_owned())
        } else if entry.file_type().is_file() {
            let metadata = entry.metadata()?;
            let executable = files::is_executable(&metadata);
            Node::File {
                sha256: Digest::of_file(path)?,
                size: metadata.len(),
                executable,
            }
        } else if !entry.file_type().is_dir() {
            bail!("{} is not a file, folder or link", path.display());
        } else if fs::read_dir(path)?.next().is_none() {
            Node::Folder
        } else {
            continue;
        };
        tree.insert(
            path.strip_prefix(root)?.to_string_lossy().into_owned(),
            node,
        );
    }
    Ok(tree)
}

/// How one entry differs between an old map and a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Modified,
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Modified => "changed",
        })
    }
}

/// How two sorted maps differ, in the order of their keys.
pub fn changes<'a, V: PartialEq>(
    old: &'a BTreeMap<String, V>,
    new: &'a BTreeMap<String, V>,
) -> Vec<(&'a str, Change)> {
    let mut changes = Vec::new();
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        changes.push((key.as_str(), Change::Removed));
    }
    for (key, value) in new {
        match old.get(key) {
            None => changes.push((key.as_str(), Change::Added)),
            Some(before) if before != value => changes.push((key.as_str(), Change::Modified)),
            Some(_) => {}
        }
    }

    changes.sort_by_key(|(key, _)| *key);
    changes
}

/// Several trees laid over each other, with the index of the one that each path comes from.
pub struct Overlay<'a>(pub BTreeMap<&'a str, (usize, &'a Node)>);

impl<'a> Overlay<'a> {
    /// Merges named trees. Fails, naming both owners, where two trees disagree about a path.
    pub fn new(layers: &[(&str, &'a Tree)]) -> Result<Self> {
        let mut merged: BTreeMap<&str, (usize, &Node)> = BTreeMap::new();
        let mut clashes = Vec::new();
        let mut clash = |path: &str, one: usize, other: usize| {
            clashes.push(format!(
                "{path}: from both `{}` and `{}`",
                layers[one].0, layers[other].0
            ));
        };

        for (layer, (_, tree)) in layers.iter().enumerate() {
            for (path, node) in *tree {
                let (first, known) = *merged.entry(path).or_insert((layer, node));
                if known != node {
                    clash(path, first, layer);
                }
            }
        }

        // A folder that another tree fills is no longer empty. A file or link in its place clashes.
        let mut filled = Vec::new();
        for (path, (layer, _)) in &merged {
            for folder in paths::parent(path).ancestors().filter_map(Path::to_str) {
                match merged.get_key_value(folder) {
                    Some((folder, (_, Node::Folder))) => filled.push(*folder),
                    Some((_, (owner, _))) => clash(folder, *owner, *layer),
                    None => {}
                }
            }
        }
        for folder in filled {
            merged.remove(folder);
        }

        if !clashes.is_empty() {
            clashes.dedup();
            let list = bullets(clashes);
            bail!(
                Problem::new(format!(
                    "components install different contents at one path:{list}"
                ))
                .help("list the path under `omit` in one of the two recipes")
            );
        }
        Ok(Self(merged))
    }

    /// The merged tree.
    pub fn tree(&self) -> Tree {
        self.0
            .iter()
            .map(|(path, (_, node))| (path.to_string(), (*node).clone()))
            .collect()
    }
}
