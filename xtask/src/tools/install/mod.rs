//! Installs a published SDK, upgrades it, and rolls it back.
//!
//! The SDK's folder also holds its `receipt` and the SDK before it, so the three are replaced
//! together, and the folder can be moved.

mod download;
pub mod query;
pub mod receipt;

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::text::FormatVersion;
use crate::base::tree::Tree;
use crate::engine::sdk::folder::{self, SdkFolder};
use crate::engine::sdk::manifest::{INSTALL_STATE, MANIFEST, Manifest};
use crate::model::gfx::GpuTable;
use crate::sys::cache::Cache;
use crate::sys::signing::PublicKey;
use crate::tools::publish::index::{Entry, File, Index, Kind};
use crate::tools::publish::naming::{DEFAULT_SET, split_version};
use crate::tools::publish::site::Site;
use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use query::SdkQuery;
use receipt::{Age, Installed, Origin, Previous, Receipt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// An index that has been read, and checked if there is a key.
pub struct Source {
    site: Site,
    key: Option<PublicKey>,
    index: Index,
}

/// Puts SDKs into one folder.
pub struct Installer<'a> {
    pub folder: SdkFolder,
    pub cache: &'a Cache,
    pub gpus: &'a GpuTable,
    pub ui: &'a Ui,
}

/// What a folder holds after an install or an upgrade.
pub struct InstallResult<'a> {
    pub entry: &'a Entry,
    pub receipt: Receipt,
    /// False if it held that already.
    pub has_changed: bool,
}

impl Source {
    /// Reads the index of `site`.
    pub fn read(site: Site, key: Option<PublicKey>) -> Result<Self> {
        let index = site.index(key.as_ref())?;
        Ok(Self { site, key, index })
    }
}

fn previous_folder(folder: &Path) -> PathBuf {
    folder.join(INSTALL_STATE).join("previous")
}

/// The files of the SDK in `folder` as they are now, if there is one.
fn present_files(folder: &Path) -> Option<(Manifest, Tree)> {
    let manifest = Manifest::read(folder).ok()?;
    let tree = folder::scan(folder, &manifest).ok()?;
    Some((manifest, tree))
}

/// Gives `to` the files of `from`, which is about to be deleted. Hard links take no space.
fn carry_over(tree: &Tree, from: &Path, to: &Path) -> Result<()> {
    for (path, node) in tree {
        node.share(&from.join(path), &to.join(path))?;
    }
    Ok(())
}

/// Dates every file now. With older times, make and Ninja would not notice another SDK.
fn touch_files(folder: &Path) -> Result<()> {
    let now = SystemTime::now();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            fs::File::open(entry.path())?.file().set_modified(now)?;
        }
    }
    Ok(())
}

/// Waits for the disk, so that a power cut cannot leave the new SDK in place with empty files.
fn flush(folder: &Path) -> Result<()> {
    Ok(nix::unistd::syncfs(fs::File::open(folder)?.file())?)
}

impl Installer<'_> {
    /// Installs the newest SDK that matches `query`.
    pub fn install<'a>(
        &mut self,
        source: &'a Source,
        query: &SdkQuery,
    ) -> Result<InstallResult<'a>> {
        let entries = query::matching(&source.index, query, self.gpus)?;
        self.put(source, entries.first().context("no SDK is left")?, query)
    }

    /// Installs the newest SDK of the same kind as the one that `receipt` is for.
    pub fn upgrade<'a>(
        &mut self,
        source: &'a Source,
        receipt: &Receipt,
    ) -> Result<InstallResult<'a>> {
        let address = source.site.index_address();
        let refusal = |reason: String| {
            Problem::new(reason).help(
                "a mirror or a proxy may be out of date; \
                 if the publisher meant it, `quarry install` takes what the index has",
            )
        };
        ensure!(
            !Age::of(&source.index).is_before(&receipt.origin.seen),
            refusal(format!("{address} is older than when it was last read"))
        );

        let sdk = &receipt.sdk;
        let query = SdkQuery {
            gfx: &sdk.gfx,
            date: None,
            version: None,
            channel: Some(&sdk.channel),
            set: Some(&sdk.set),
            kind: if sdk.runtime {
                Kind::Runtime
            } else {
                Kind::Sdk
            },
        };
        // A fix for an earlier version may be published after a later version.
        let (version, _) = split_version(&sdk.version);
        let mut entries = query::matching(&source.index, &query, self.gpus)?;
        entries.sort_by_key(|entry| std::cmp::Reverse(split_version(&entry.version).0));
        let is_no_older = |entry: &&&Entry| {
            (split_version(&entry.version).0, &entry.date) >= (version.clone(), &sdk.date)
        };
        let Some(entry) = entries.first().filter(is_no_older) else {
            bail!(refusal(format!(
                "{address} has only older SDKs than {} of {}",
                sdk.file, sdk.date
            )));
        };
        self.put(source, entry, &query)
    }

    fn put<'a>(
        &mut self,
        source: &Source,
        entry: &'a Entry,
        query: &SdkQuery,
    ) -> Result<InstallResult<'a>> {
        let file = entry.file(&query.kind).context("no tarball is left")?;
        let path = self.folder.path.clone();
        let old = Receipt::read(&path)?;
        let mut receipt = Receipt {
            format: FormatVersion,
            origin: Origin {
                index: source.site.lasting_address()?,
                public_key: source.key.as_ref().map(ToString::to_string),
                seen: Age::of(&source.index),
            },
            sdk: Installed {
                gfx: query.gfx.to_vec(),
                channel: entry.channel(),
                set: entry.set.clone().unwrap_or(DEFAULT_SET.into()),
                runtime: query.kind == Kind::Runtime,
                version: entry.version.clone(),
                date: entry.date.clone(),
                file: file.name.clone(),
                sha256: file.sha256,
            },
            previous: old.as_ref().and_then(|old| old.previous.clone()),
        };

        let is_same_sdk = Digest::of_file(&path.join(MANIFEST)).ok() == file.manifest_sha256;
        let is_whole = |(manifest, mut tree): (Manifest, Tree)| {
            tree.remove(MANIFEST);
            tree == manifest.files
        };
        let has_changed = !(is_same_sdk && present_files(&path).is_some_and(is_whole));
        if has_changed {
            self.replace(&source.site, file, &mut receipt, old, is_same_sdk)?;
        } else if old.as_ref() != Some(&receipt) {
            receipt.write(&path)?;
        }
        Ok(InstallResult {
            entry,
            receipt,
            has_changed,
        })
    }

    /// Puts `file` in place, and the folder's SDK aside. A repair keeps the one before instead.
    fn replace(
        &mut self,
        site: &Site,
        file: &File,
        receipt: &mut Receipt,
        old: Option<Receipt>,
        is_repair: bool,
    ) -> Result<()> {
        let scratch = self.cache.scratch()?;
        let tarball = scratch.path.join("tarball");
        download::download(site, file, &tarball, self.ui)?;

        self.folder.replace(None, |folder, new| {
            ensure_unchanged(&folder.path, old.as_ref())?;
            download::unpack(&tarball, &site.storage.name(&file.name), new)?;
            touch_files(new)?;

            let mut kept = folder.path.clone();
            if is_repair {
                kept = previous_folder(&folder.path);
            }
            match present_files(&kept) {
                Some((_, tree)) => {
                    carry_over(&tree, &kept, &previous_folder(new))?;
                    if !is_repair {
                        receipt.previous = Some(Previous {
                            sdk: old.map(|old| old.sdk),
                            tree: Digest::of_json(&tree)?,
                        });
                    }
                }
                None => receipt.previous = None,
            }
            receipt.write(new)?;
            flush(new)
        })
    }
}

/// What was decided from a receipt holds only while no other run has replaced it.
fn ensure_unchanged(folder: &Path, expected: Option<&Receipt>) -> Result<()> {
    let sdk = |receipt: &Receipt| receipt.sdk.sha256;
    ensure!(
        Receipt::read(folder)?.as_ref().map(sdk) == expected.map(sdk),
        Problem::new("another run has just changed it").help("run the same command again")
    );
    Ok(())
}

/// Puts back the SDK that the folder held before. Returns what is known of that one.
pub fn roll_back(folder: &mut SdkFolder) -> Result<Option<Installed>> {
    let receipt = Receipt::require(&folder.path)?;
    let help = "`quarry install --date` fetches an earlier one";
    let Some(previous) = &receipt.previous else {
        bail!(Problem::new(format!("{} keeps no earlier SDK", folder.path.display())).help(help));
    };

    folder.replace(None, |folder, new| {
        ensure_unchanged(&folder.path, Some(&receipt))?;
        let kept = previous_folder(&folder.path);
        let tree = present_files(&kept)
            .map(|(_, tree)| tree)
            .unwrap_or_default();
        ensure!(
            Digest::of_json(&tree)? == previous.tree,
            Problem::new(format!("the earlier SDK in {} is damaged", kept.display())).help(help)
        );
        carry_over(&tree, &kept, new)?;
        touch_files(new)?;

        // An SDK from nowhere still follows the index, so that the key is not lost.
        let restored = Receipt {
            sdk: previous.sdk.clone().unwrap_or(receipt.sdk.clone()),
            previous: None,
            ..receipt.clone()
        };
        restored.write(new)?;
        flush(new)
    })?;
    Ok(previous.sdk.clone())
}
