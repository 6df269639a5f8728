//! A place that SDKs are published in: their files, the index, its signature and its page.
//!
//! Files are stored before the index names them, and deleted after it has stopped, so the index
//! is true whenever a publisher is cut off.

use super::index::{Entry, File, INDEX, Index, NAME_START};
use super::page;
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::size::{MIB, Size};
use crate::sys::signing::{MAX_SIGNATURE_BYTES, PublicKey, SIGNATURE_SUFFIX, SecretKey};
use crate::sys::storage::{Address, Storage};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const PAGE: &str = "index.html";
const CHECKSUMS: &str = "SHA256SUMS";
/// Holds each source under its hash, as `QUARRY_MIRROR` expects.
pub const SOURCES: &str = "sources";
const MAX_INDEX_BYTES: u64 = 64 * MIB;
/// A reader can fall between a publisher's writes.
const READ_ATTEMPTS: usize = 3;

pub struct Site {
    pub storage: Storage,
    index_name: String,
}

pub struct Policy {
    pub keep: Option<usize>,
    pub key: Option<SecretKey>,
    /// Whether to sign for entries that the key has not signed for.
    pub trust_index: bool,
}

/// An SDK whose files are in `folder`.
pub struct Offer {
    pub entry: Entry,
    pub folder: PathBuf,
}

pub struct Outcome {
    pub added: Vec<File>,
    pub removed: BTreeSet<String>,
}

impl Site {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let storage = Storage::open(&Address::Folder(std::path::absolute(folder)?))?;
        Ok(Self {
            storage,
            index_name: INDEX.into(),
        })
    }

    /// `address` is that of an index, or of the folder that holds `index.json`.
    pub fn open(address: &Address) -> Result<Self> {
        let (folder, name) = address
            .split_file(".json")
            .unwrap_or_else(|| (address.clone(), INDEX.into()));
        Ok(Self {
            storage: Storage::open(&folder)?,
            index_name: name,
        })
    }

    pub fn index_address(&self) -> String {
        self.storage.name(&self.index_name)
    }

    /// The index's signature, and the next one. An index and its signature cannot be replaced in
    /// one step, so the new signature is stored under the second name first.
    fn signature_names(&self) -> [String; 2] {
        ["", ".next"].map(|part| format!("{}{part}{SIGNATURE_SUFFIX}", self.index_name))
    }

    fn parse(&self, bytes: &[u8]) -> Result<Index> {
        Index::parse(bytes)
            .with_context(|| format!("cannot read {} as an index of SDKs", self.index_address()))
    }

    /// The signature by which `key` vouches for `index`.
    fn signature(&self, index: &[u8], key: &PublicKey) -> Result<Vec<u8>> {
        let check = |name: &str| {
            let signature = self
                .storage
                .read(name, MAX_SIGNATURE_BYTES)?
                .context("it is not signed")?;
            key.verify(index, &signature).map(|_| signature)
        };
        let [current, next] = self.signature_names();
        check(&current).or_else(|error| check(&next).map_err(|_| error))
    }

    /// With a key, only an index that it has signed is read.
    pub fn index(&self, key: Option<&PublicKey>) -> Result<Index> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let bytes = self
                .storage
                .read(&self.index_name, MAX_INDEX_BYTES)?
                .ok_or_else(|| {
                    Problem::new(format!("there is no index at {}", self.index_address()))
                        .help("name the index.json that `quarry dist` wrote, or its folder")
                })?;
            match key.map(|key| self.signature(&bytes, key)) {
                None | Some(Ok(_)) => return self.parse(&bytes),
                Some(Err(error)) if attempt == READ_ATTEMPTS => bail!(
                    Problem::new(format!(
                        "the signature check of {} failed: {error:#}",
                        self.index_address()
                    ))
                    .help("make sure that the key is the publisher's")
                ),
                Some(Err(_)) => {}
            }
        }
    }

    /// Fails now for what would stop `publish` after a long build.
    pub fn check(&self, policy: &Policy, ui: &Ui) -> Result<()> {
        if let Address::Folder(path) = &self.storage.address
            && !path.exists()
        {
            return Ok(());
        }
        self.storage.exclusively(
            || self.announce_wait(ui),
            |_| self.index_to_change(policy).map(drop),
        )
    }

    fn announce_wait(&self, ui: &Ui) {
        ui.note(format!(
            "waiting for another run that is publishing to {}",
            self.storage.address
        ));
    }

    fn index_to_change(&self, policy: &Policy) -> Result<Index> {
        let (storage, address) = (&self.storage, self.index_address());
        let Some(bytes) = storage.read(&self.index_name, MAX_INDEX_BYTES)? else {
            for name in [PAGE, CHECKSUMS] {
                ensure!(
                    !storage.exists(name)?,
                    Problem::new(format!(
                        "{} belongs to no index of SDKs, so it is left alone",
                        storage.name(name)
                    ))
                    .help("name a new or empty folder, or move that file away")
                );
            }
            return Ok(Index::default());
        };
        let index = self.parse(&bytes)?;
        let [current, next] = self.signature_names();
        match policy
            .key
            .as_ref()
            .map(|key| self.signature(&bytes, &key.public))
        {
            None if storage.exists(&current)? => bail!(
                Problem::new(format!(
                    "{address} is signed, and changing it without the key would break that"
                ))
                .help(format!(
                    "pass `--sign-key FILE`, or delete {current} to stop signing"
                ))
            ),
            // A publisher was cut off, and ours is about to take the place of this signature.
            Some(Ok(signature)) if storage.exists(&next)? => storage.write(&current, &signature)?,
            // Signing it would vouch for whatever someone else had written there.
            Some(Err(error)) if !policy.trust_index && !index.sdks.is_empty() => {
                bail!(Problem::new(format!("this key has not signed {address}: {error:#}")).help(
                    "to start signing or to change keys, check its entries and pass `--trust-index` once"
                ))
            }
            _ => {}
        }
        Ok(index)
    }

    pub fn publish(&self, offers: &[Offer], policy: &Policy, ui: &Ui) -> Result<Outcome> {
        self.storage.exclusively(
            || self.announce_wait(ui),
            |still_ours| self.change(offers, policy, ui, still_ours),
        )
    }

    fn change(
        &self,
        offers: &[Offer],
        policy: &Policy,
        ui: &Ui,
        still_ours: &dyn Fn() -> Result<()>,
    ) -> Result<Outcome> {
        let old = self.index_to_change(policy)?;
        let mut new = old.clone();
        self.forget_missing(&mut new, offers, ui)?;
        for Offer { entry, .. } in offers {
            new.add(entry.clone());
            new.retain(entry, policy.keep.unwrap_or(usize::MAX));
        }
        for name in offers
            .iter()
            .map(|it| &it.entry.name)
            .filter(|it| new.sdks.iter().all(|kept| kept.name != **it))
        {
            ui.warn(format!(
                "{name} is older than all that --keep keeps, so it is left out"
            ));
        }

        // No reader may be told a hash that a file no longer has.
        let is_overwritten = |file: &File| new.files().any(|it| it.name == file.name && it != file);
        if old.files().any(is_overwritten) {
            let mut meanwhile = old.clone();
            meanwhile
                .sdks
                .iter_mut()
                .for_each(|it| it.files.retain(|file| !is_overwritten(file)));
            meanwhile.sdks.retain(|it| !it.files.is_empty());
            self.write_index(&meanwhile, policy, still_ours)?;
        }
        let mut added = Vec::new();
        for Offer { entry, folder } in offers {
            for file in entry
                .files
                .iter()
                .filter(|file| new.files().any(|it| it == *file))
            {
                still_ours()?;
                self.upload(&file.name, &folder.join(&file.name), ui)?;
                added.push(file.clone());
            }
        }
        self.write_index(&new, policy, still_ours)?;

        let names = |index: &Index| {
            index
                .files()
                .map(|it| it.name.clone())
                .collect::<BTreeSet<_>>()
        };
        let removed = &names(&old) - &names(&new);
        for name in &removed {
            still_ours()?;
            self.storage.delete(name)?;
            ui.note(format!("removed {}", self.storage.name(name)));
        }
        Ok(Outcome { added, removed })
    }

    /// Drops the files that were deleted by other means, such as a bucket's expiry rule.
    fn forget_missing(&self, index: &mut Index, offers: &[Offer], ui: &Ui) -> Result<()> {
        let present = self.storage.names(NAME_START)?;
        let is_offered = |name: &str| {
            offers
                .iter()
                .flat_map(|it| &it.entry.files)
                .any(|it| it.name == name)
        };
        for entry in &mut index.sdks {
            for file in entry.files.extract_if(.., |it| {
                !present.contains(&it.name) && !is_offered(&it.name)
            }) {
                ui.warn(format!(
                    "{} is gone, so the index no longer lists it",
                    self.storage.name(&file.name)
                ));
            }
        }
        index.sdks.retain(|entry| !entry.files.is_empty());
        Ok(())
    }

    fn upload(&self, name: &str, from: &Path, ui: &Ui) -> Result<()> {
        if !self.storage.address.is_local() {
            ui.note(format!(
                "uploading {} ({})",
                self.storage.name(name),
                Size(fs_err::metadata(from)?.len())
            ));
        }
        self.storage.upload(name, from)
    }

    fn write_index(
        &self,
        index: &Index,
        policy: &Policy,
        still_ours: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let write =
            |name: &str, bytes: &[u8]| still_ours().and_then(|()| self.storage.write(name, bytes));
        let bytes = index.to_bytes()?;
        if let Some(key) = &policy.key {
            let signature = key.sign(&bytes, &format!("file:{}", self.index_name))?;
            let [current, next] = self.signature_names();
            write(&next, signature.as_bytes())?;
            write(&self.index_name, &bytes)?;
            write(&current, signature.as_bytes())?;
            self.storage.delete(&next)?;
        } else {
            write(&self.index_name, &bytes)?;
        }
        write(CHECKSUMS, index.checksums().as_bytes())?;
        write(
            PAGE,
            page::render(
                index,
                &self.index_name,
                policy.key.as_ref().map(|it| &it.public),
            )
            .as_bytes(),
        )
    }

    pub fn has_source(&self, sha256: Digest) -> Result<bool> {
        self.storage.exists(&format!("{SOURCES}/{sha256}"))
    }

    /// Copies what a source mirror in `folder` has and this site lacks. Names are hashes, so
    /// publishers need no lock for this.
    pub fn add_sources(&self, folder: &Path, ui: &Ui) -> Result<()> {
        for entry in fs_err::read_dir(folder)? {
            let path = entry?.path();
            let Ok(sha256) = Digest::try_from(crate::base::paths::file_name(&path).into_owned())
            else {
                continue;
            };
            if !self.has_source(sha256)? {
                ensure!(
                    Digest::of_file(&path)? == sha256,
                    "{} is damaged",
                    path.display()
                );
                self.upload(&format!("{SOURCES}/{sha256}"), &path, ui)?;
            }
        }
        Ok(())
    }
}
