//! A place that SDKs are published in: their files, the index, its signature and its page.
//!
//! Files are stored before the index names them, and deleted after it has stopped, so the index
//! is true whenever a publisher is cut off.

use super::forms::python_index;
use super::index::{Entry, File, INDEX, Index, NAME_START};
use super::{admission, page};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::paths;
use crate::base::size::{MIB, Size};
use crate::sys::http;
use crate::sys::signing::{MAX_SIGNATURE_BYTES, PublicKey, SIGNATURE_SUFFIX, SecretKey};
use crate::sys::storage::{Address, Storage};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const PAGE: &str = "index.html";
const CHECKSUMS: &str = "SHA256SUMS";
/// The folder of a site that holds each source under its hash, as `QUARRY_MIRROR` expects.
pub const SOURCES: &str = "sources";
const MAX_INDEX_BYTES: u64 = 64 * MIB;
/// A reader can get an index and a signature from either side of a publisher's write, so it reads
/// again before it calls a signature bad.
const READ_ATTEMPTS: usize = 3;

/// A folder, bucket or web address with an index of SDKs.
pub struct Site {
    pub storage: Storage,
    index_name: String,
}

/// How a site is signed, and how much it keeps.
pub struct Policy {
    /// How many SDKs to keep of one series. `None` keeps all.
    pub keep: Option<usize>,
    pub key: Option<SecretKey>,
    /// Whether to sign for entries that the key has not signed for.
    pub trust_index: bool,
    /// Whether a published name may get other bytes.
    pub replace: bool,
}

/// An SDK to publish, whose files are in `folder`.
pub struct Offer {
    pub entry: Entry,
    pub folder: PathBuf,
}

/// What one call of [`Site::publish`] changed.
pub struct Publication {
    /// The offered files that the index now lists.
    pub added: Vec<File>,
    pub removed: BTreeSet<String>,
}

impl Site {
    /// The site in a local folder, which need not exist yet.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let storage = Storage::open(&Address::Folder(std::path::absolute(folder)?))?;
        Ok(Self {
            storage,
            index_name: INDEX.into(),
        })
    }

    /// Opens the site at `address`: that of an index, or of the folder that holds `index.json`.
    pub fn open(address: &Address) -> Result<Self> {
        let (folder, name) = address
            .split_file(".json")
            .unwrap_or_else(|| (address.clone(), INDEX.into()));
        Ok(Self {
            storage: Storage::open(&folder)?,
            index_name: name,
        })
    }

    /// The index's path or URL, for messages.
    pub fn index_address(&self) -> String {
        self.storage.name(&self.index_name)
    }

    /// The index's address, as it can be opened from any folder. It holds no secret.
    pub fn lasting_address(&self) -> Result<String> {
        let Address::Folder(folder) = &self.storage.address else {
            return Ok(self.index_address());
        };
        // Only `..` is resolved: a link may be how the publisher points to the newest site.
        let mut folder = std::path::absolute(folder)?;
        if folder.iter().any(|part| part == "..") {
            folder = fs_err::canonicalize(folder)?;
        }
        let path = folder.join(&self.index_name);
        Ok(match (path.to_str(), url::Url::from_file_path(&path)) {
            (None, Ok(url)) => url.into(),
            _ => path.display().to_string(),
        })
    }

    /// The site that a web server sends readers of the index to, if that is in another folder.
    pub fn moved(&self) -> Option<Self> {
        let Address::Http(folder) = &self.storage.address else {
            return None;
        };
        let destination = http::destination(&http::url_below(folder, &self.index_name)).ok()?;
        let (folder, index_name) = Address::Http(destination).split_file("")?;
        let moved = Self {
            storage: Storage::open(&folder).ok()?,
            index_name,
        };
        Some(moved).filter(|moved| moved.index_address() != self.index_address())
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

    /// Reads the index. With a key, only one that the key has signed is parsed.
    pub fn index(&self, key: Option<&PublicKey>) -> Result<Index> {
        let address = self.index_address();
        let mut attempt = 1;
        loop {
            let Some(bytes) = self.storage.read(&self.index_name, MAX_INDEX_BYTES)? else {
                bail!(
                    Problem::new(format!("there is no index at {address}"))
                        .help("name the index.json that `quarry dist` wrote, or its folder")
                );
            };
            let Some(key) = key else {
                return self.parse(&bytes);
            };
            let signature = self
                .signature(&bytes, key)
                .or_else(|error| match self.moved() {
                    Some(moved) => moved.signature(&bytes, key),
                    None => Err(error),
                });
            let Err(error) = signature else {
                return self.parse(&bytes);
            };

            ensure!(
                attempt < READ_ATTEMPTS,
                Problem::new(format!(
                    "the signature check of {address} failed: {error:#}"
                ))
                .help("make sure that the key is the publisher's")
            );
            attempt += 1;
        }
    }

    /// Fails now for what would stop `publish` after a long build or upload.
    pub fn check(&self, offers: &[Offer], policy: &Policy, ui: &Ui) -> Result<()> {
        if let Address::Folder(path) = &self.storage.address
            && !path.exists()
        {
            return Ok(());
        }
        self.storage.exclusively(
            || self.announce_wait(ui),
            |_| self.admit(&self.index_to_change(policy)?, offers, policy),
        )
    }

    /// Fails if an offer would give a name in `index`, or in an earlier offer, other contents.
    fn admit(&self, index: &Index, offers: &[Offer], policy: &Policy) -> Result<()> {
        let mut index = index.clone();
        for Offer { entry, .. } in offers {
            admission::check(&index, entry, policy.replace)
                .with_context(|| format!("cannot add to {}", self.index_address()))?;
            admission::add(&mut index, entry.clone(), policy.replace);
        }
        Ok(())
    }

    fn announce_wait(&self, ui: &Ui) {
        ui.note(format!(
            "waiting for another run that is publishing to {}",
            self.storage.address
        ));
    }

    /// The present index, or an empty one, if `policy` allows changing it. Needs the site's lock.
    fn index_to_change(&self, policy: &Policy) -> Result<Index> {
        let storage = &self.storage;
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

        let address = self.index_address();
        let [current, next] = self.signature_names();
        let Some(key) = &policy.key else {
            ensure!(
                !storage.exists(&current)?,
                Problem::new(format!(
                    "{address} is signed, and changing it without the key would break that"
                ))
                .help(format!(
                    "pass `--sign-key FILE`, or delete {current} to stop signing"
                ))
            );
            return Ok(index);
        };

        match self.signature(&bytes, &key.public) {
            Ok(signature) => {
                // A publisher was cut off. The valid signature may be the one under the second
                // name, which this run is about to overwrite.
                if storage.exists(&next)? {
                    storage.write(&current, &signature)?;
                }
            }
            Err(error) => {
                // Signing it would vouch for whatever someone else had written there.
                let help = "to start signing or to change keys, check its entries and pass \
            `--trust-index` once";
                ensure!(
                    policy.trust_index || index.sdks.is_empty(),
                    Problem::new(format!("this key has not signed {address}: {error:#}"))
                        .help(help)
                );
            }
        }
        Ok(index)
    }

    /// Stores the files of `offers`, lists them in the index, and deletes what `policy` does not
    /// keep.
    pub fn publish(&self, offers: &[Offer], policy: &Policy, ui: &Ui) -> Result<Publication> {
        self.storage.exclusively(
            || self.announce_wait(ui),
            |check_lock| self.change(offers, policy, ui, check_lock),
        )
    }

    /// Does the work of `publish`. `check_lock` fails once the site's lock has been lost.
    fn change(
        &self,
        offers: &[Offer],
        policy: &Policy,
        ui: &Ui,
        check_lock: &dyn Fn() -> Result<()>,
    ) -> Result<Publication> {
        let old = self.index_to_change(policy)?;
        self.admit(&old, offers, policy)?;
        let mut new = self.next_index(&old, offers, policy, ui)?;
        let mut serial = old.serial;

        // A file that is about to be overwritten leaves the index first, so that no reader is
        // told a hash that the file no longer has.
        let is_overwritten = |file: &File| {
            new.files()
                .any(|other| other.name == file.name && other != file)
        };
        if old.files().any(is_overwritten) {
            let mut interim = old.clone();
            interim.drop_files(is_overwritten);
            serial = serial.saturating_add(1);
            interim.serial = serial;
            self.write_index(&interim, policy, check_lock)?;
        }

        let mut added: Vec<File> = Vec::new();
        for Offer { entry, folder } in offers {
            for file in entry.all_files() {
                let Some(listed) = new.files().find(|listed| listed.name == file.name) else {
                    continue;
                };
                // Otherwise the file that is there stands for this one.
                if listed == file {
                    check_lock()?;
                    self.upload(&file.name, &folder.join(&file.name), ui)?;
                }
                if !added.contains(listed) {
                    added.push(listed.clone());
                }
            }
        }

        if new.to_bytes()? != old.to_bytes()? {
            new.serial = serial.saturating_add(1);
        }
        self.write_index(&new, policy, check_lock)?;
        let pages = python_index::pages(&new);
        for page in python_index::pages(&old).keys() {
            if !pages.contains_key(page) {
                self.storage.delete(page)?;
            }
        }

        let names = |index: &Index| -> BTreeSet<String> {
            index.files().map(|file| file.name.clone()).collect()
        };
        let removed = &names(&old) - &names(&new);
        for name in &removed {
            check_lock()?;
            self.storage.delete(name)?;
            ui.note(format!("removed {}", self.storage.name(name)));
        }
        Ok(Publication { added, removed })
    }

    /// What the index is to be once `offers` are published.
    fn next_index(&self, old: &Index, offers: &[Offer], policy: &Policy, ui: &Ui) -> Result<Index> {
        let mut new = old.clone();
        self.forget_missing(&mut new, offers, ui)?;
        for Offer { entry, .. } in offers {
            admission::add(&mut new, entry.clone(), policy.replace);
            if let Some(count) = policy.keep {
                new.retain(entry, count);
            }
        }

        for offer in offers {
            let name = &offer.entry.name;
            if !new.sdks.iter().any(|kept| kept.name == *name) {
                ui.warn(format!(
                    "{name} is older than all that --keep keeps, so it is left out"
                ));
            }
        }
        Ok(new)
    }

    /// Drops the files that were deleted by other means, such as a bucket's expiry rule.
    fn forget_missing(&self, index: &mut Index, offers: &[Offer], ui: &Ui) -> Result<()> {
        let present = self.storage.names(NAME_START)?;
        let is_offered = |file: &File| {
            let mut offered = offers.iter().flat_map(|offer| offer.entry.all_files());
            offered.any(|other| other == file)
        };
        let is_gone = |file: &File| !present.contains(&file.name) && !is_offered(file);

        for file in index.files().filter(|file| is_gone(file)) {
            let address = self.storage.name(&file.name);
            ui.warn(format!(
                "{address} is gone, so the index no longer lists it"
            ));
        }
        index.drop_files(is_gone);
        Ok(())
    }

    fn upload(&self, name: &str, from: &Path, ui: &Ui) -> Result<()> {
        if !self.storage.address.is_local() {
            let size = Size(fs_err::metadata(from)?.len());
            ui.note(format!("uploading {} ({size})", self.storage.name(name)));
        }
        self.storage.upload(name, from)
    }

    fn write_index(
        &self,
        index: &Index,
        policy: &Policy,
        check_lock: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let write = |name: &str, bytes: &[u8]| {
            check_lock()?;
            self.storage.write(name, bytes)
        };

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
        for (name, page) in python_index::pages(index) {
            write(&name, page.as_bytes())?;
        }
        let public_key = policy.key.as_ref().map(|key| &key.public);
        let page = page::render(index, &self.index_name, public_key)?;
        write(PAGE, page.as_bytes())
    }

    /// Whether the site's source mirror holds the archive with this hash.
    pub fn has_source(&self, sha256: Digest) -> Result<bool> {
        self.storage.exists(&format!("{SOURCES}/{sha256}"))
    }

    /// Copies what a source mirror in `folder` has and this site lacks. Names are hashes, so
    /// publishers need no lock for this.
    pub fn add_sources(&self, folder: &Path, ui: &Ui) -> Result<()> {
        for entry in fs_err::read_dir(folder)? {
            let path = entry?.path();
            let Ok(sha256) = Digest::try_from(paths::file_name(&path).into_owned()) else {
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
