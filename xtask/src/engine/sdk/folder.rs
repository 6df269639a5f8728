//! Puts an SDK into its folder in one step, and never over a user's own files.

use super::contents::{Content, Contents};
use super::manifest::{MANIFEST, Manifest};
use crate::base::digest::{Digest, Stamp};
use crate::base::error::{Problem, bullets};
use crate::base::tree::Tree;
use crate::base::{files, paths};
use crate::sys::cache::lock::Lock;
use crate::sys::cache::{Area, Cache};
use anyhow::{Context, Result, bail};
use fs_err as fs;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// How many of a user's files an error names.
const MOST_LISTED_FILES: usize = 5;

/// A folder that is absent, empty, or an SDK with nothing added to it.
pub struct SdkFolder {
    pub path: PathBuf,
    note: PathBuf,
    /// The hash of the SDK's tree, if the folder is just as we left it.
    untouched: Option<Digest>,
}

impl SdkFolder {
    /// Takes `path` for an SDK. Fails if it holds anything that Quarry did not put there.
    pub fn claim(cache: &Cache, path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        let path = absolute
            .canonicalize()
            .unwrap_or_else(|_| absolute.components().collect());
        if cache.root.starts_with(&path) || path.file_name().is_none() {
            bail!(
                Problem::new(format!("{} cannot be replaced by an SDK", path.display()))
                    .help("name a new folder that does not hold the cache")
            );
        }

        let note = cache.area(Area::Notes).join(format!(
            "sdk-{}.json",
            Digest::of(path.as_os_str().as_encoded_bytes()).short()
        ));
        let mut folder = Self {
            path,
            note,
            untouched: None,
        };
        folder.inspect()?;
        Ok(folder)
    }

    /// Finds out whether the folder is as we left it, and fails if it holds a user's files.
    fn inspect(&mut self) -> Result<()> {
        let noted: Option<(Digest, Digest)> = files::read_json(&self.note);
        self.untouched = noted
            .filter(|(_, stamp)| Stamp::of_folder(&self.path).ok() == Some(*stamp))
            .map(|(tree, _)| tree);
        if self.untouched.is_some() || self.path.symlink_metadata().is_err() {
            return Ok(());
        }

        let known = Manifest::read(&self.path)
            .ok()
            .map(|manifest| manifest.files);
        let is_ours = |name: &str| {
            known
                .as_ref()
                .is_some_and(|files| name == MANIFEST || files.contains_key(name))
        };
        let mut foreign = Vec::new();
        for entry in WalkDir::new(&self.path) {
            let entry = entry?;
            let name = entry.path().strip_prefix(&self.path)?.to_string_lossy();
            if !entry.file_type().is_dir() && !is_ours(&name) {
                foreign.push(entry.path().display().to_string());
            }
            if foreign.len() == MOST_LISTED_FILES {
                break;
            }
        }

        if foreign.is_empty() {
            return Ok(());
        }
        bail!(
            Problem::new(format!(
                "{} holds files that Quarry did not put there, so it is left alone:{}",
                self.path.display(),
                bullets(foreign)
            ))
            .help("name a new or empty folder, or move those files away")
        )
    }

    /// Whether the folder already holds exactly `contents`.
    fn holds(&self, contents: &Contents) -> Result<bool> {
        Ok(self.untouched == Some(Digest::of_json(&contents.tree)?))
    }

    /// Makes the folder hold `contents`. `has_waited` says that it may have changed since `claim`.
    ///
    /// Files are reflinked or copied, never hard-linked to the store, where an edit would follow.
    pub fn assemble(&mut self, contents: &Contents, has_waited: bool) -> Result<()> {
        if !has_waited && self.holds(contents)? && !self.staging().exists() {
            return Ok(());
        }
        let tree = Digest::of_json(&contents.tree)?;
        self.replace(Some(tree), |folder, new| folder.fill(contents, new))
    }

    /// Writes `contents` into the empty folder `new`, sharing the files that the old SDK has too.
    fn fill(&self, contents: &Contents, new: &Path) -> Result<()> {
        let mut kept = Tree::new();
        if self.untouched.is_some()
            && let Ok(manifest) = Manifest::read(&self.path)
        {
            kept = manifest.files;
        }

        for (path, node) in &contents.tree {
            let to = new.join(path);
            let content = contents
                .content(path)
                .with_context(|| format!("nothing provides {path}"))?;
            if kept.get(path) == Some(node) {
                node.share(&self.path.join(path), &to)?;
                continue;
            }
            match content {
                Content::Stored(from) => node.copy(&from, &to)?,
                Content::Generated(bytes) => files::write(&to, bytes, bytes.starts_with(b"#!"))?,
            }
        }
        Ok(())
    }

    fn staging(&self) -> PathBuf {
        self.path
            .with_file_name(format!(".{}.quarry-new", paths::file_name(&self.path)))
    }

    /// Has `fill` make the new SDK beside the folder, then swaps the two.
    pub fn replace(
        &mut self,
        tree: Option<Digest>,
        fill: impl FnOnce(&Self, &Path) -> Result<()>,
    ) -> Result<()> {
        let staging = self.staging();
        let _only_writer = Lock::own_folder(&staging, || {})?;
        let swapped = self.fill_and_swap(&staging, tree, fill);
        files::remove(&staging)?;
        swapped.with_context(|| format!("cannot write the SDK to {}", self.path.display()))
    }

    fn fill_and_swap(
        &mut self,
        staging: &Path,
        tree: Option<Digest>,
        fill: impl FnOnce(&Self, &Path) -> Result<()>,
    ) -> Result<()> {
        // The folder may have changed since it was claimed.
        self.inspect()?;

        let new = staging.join("sdk");
        files::empty_folder(&new)?;
        fill(self, &new)?;
        for entry in WalkDir::new(&new).into_iter().flatten() {
            if entry.file_type().is_dir() {
                files::set_executable(entry.path(), true)?;
            }
        }

        let old = staging.join("old");
        let exchanged = renameat2(
            AT_FDCWD,
            &new,
            AT_FDCWD,
            &self.path,
            RenameFlags::RENAME_EXCHANGE,
        );
        if exchanged.is_err() {
            // There is no old SDK, or the file system cannot swap.
            if self.path.exists() {
                files::remove(&old)?;
                fs::rename(&self.path, &old)?;
            }
            fs::rename(&new, &self.path)?;
        }
        files::remove(&new)?;
        files::remove(&old)?;

        if let Some(tree) = tree {
            files::write_json(&self.note, &(tree, Stamp::of_folder(&self.path)?))?;
        }
        Ok(())
    }
}
