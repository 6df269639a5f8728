//! Changes a site: its files, the index, its signature and its pages.
//!
//! Files are stored before the index names them, and deleted after it has stopped, so the index
//! is true whenever a publisher is cut off. What that one may have left is listed in `PENDING`, for
//! the next to delete.

use super::index::{self, Entry, File, Index, Kind, NAME_START, Withdrawn};
use super::packages::python_index;
use super::site::{MAX_INDEX_BYTES, SOURCES, Site};
use super::{admission, page, succession};
use crate::base::digest::Digest;
use crate::base::error::{Problem, describe};
use crate::base::events::Ui;
use crate::base::paths;
use crate::base::size::Size;
use crate::sys::cache::Scratch;
use crate::sys::signing::SecretKey;
use crate::sys::storage::Address;
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const PAGE: &str = "index.html";
const CHECKSUMS: &str = "SHA256SUMS";
/// While a change is under way, the names of the files that it stores or deletes, one a line.
const PENDING: &str = ".quarry-pending";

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

/// What one call of [`Publisher::publish`] changed.
#[derive(Default)]
pub struct Publication {
    /// The offered files that the index now lists.
    pub added: Vec<File>,
    pub removed: BTreeSet<String>,
}

/// One run's means to change a site.
#[derive(Clone, Copy)]
pub struct Publisher<'a> {
    pub site: &'a Site,
    pub policy: &'a Policy,
    /// Gives a folder to make deltas in.
    pub scratch: &'a dyn Fn() -> Result<Scratch>,
    pub ui: &'a Ui,
}

/// Fails once the site's lock has been lost.
type CheckLock<'a> = &'a dyn Fn() -> Result<()>;
/// Files to store, by name: their records, and where they are on this machine.
type Uploads = BTreeMap<String, (File, PathBuf)>;

/// The names of all that a site has because of `index`, but for the files that every site has.
fn names(index: &Index) -> BTreeSet<String> {
    let files = index.files().map(|file| file.name.clone());
    files
        .chain(python_index::pages(index).into_keys())
        .collect()
}

impl Publisher<'_> {
    fn exclusively<T>(&self, change: impl FnOnce(CheckLock) -> Result<T>) -> Result<T> {
        let storage = &self.site.storage;
        let waiting = format!(
            "waiting for another run that is publishing to {}",
            storage.address
        );
        storage.exclusively(|| self.ui.note(&waiting), change)
    }

    /// Fails now for what would stop `publish` after a long build or upload.
    pub fn check(&self, offers: &[Offer]) -> Result<()> {
        if let Address::Folder(path) = &self.site.storage.address
            && !path.exists()
        {
            return Ok(());
        }
        self.exclusively(|_| self.admitted(&self.index_to_change()?, offers).map(drop))
    }

    /// Those of `offers` that have not been withdrawn. Fails if one would give a name in `index`,
    /// or in an earlier offer, other contents.
    fn admitted<'a>(&self, index: &Index, offers: &'a [Offer]) -> Result<Vec<&'a Offer>> {
        let is_withdrawn = |Offer { entry, .. }: &&Offer| {
            let is_it = |it: &Withdrawn| it.is_for(&entry.name, entry.contents(&Kind::Sdk));
            index.withdrawn.iter().any(is_it)
        };
        let (withdrawn, admitted): (Vec<_>, Vec<_>) = offers.iter().partition(is_withdrawn);
        let address = self.site.index_address();
        if let (Some(Offer { entry, .. }), []) = (withdrawn.first(), &admitted[..]) {
            let problem = Problem::new(format!("{} has been withdrawn from {address}", entry.name));
            bail!(problem.help("to bring it back, publish it under another version or `--date`"));
        }

        let entries = Vec::from_iter(admitted.iter().map(|offer| &offer.entry));
        admission::add(&mut index.clone(), &entries, self.policy.replace)
            .with_context(|| format!("cannot add to {address}"))?;
        Ok(admitted)
    }

    /// The present index, or an empty one, if the policy allows changing it. Needs the site's lock.
    fn index_to_change(&self) -> Result<Index> {
        let Self { site, policy, .. } = *self;
        let storage = &site.storage;
        let Some(bytes) = storage.read(&site.index_name, MAX_INDEX_BYTES)? else {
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
        let index = site.parse(&bytes)?;

        let address = site.index_address();
        let [current, next] = site.signature_names();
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

        match site.signature(&bytes, &key.public) {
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

    /// Stores the files of `offers`, lists them in the index, and deletes what the policy does not
    /// keep.
    pub fn publish(&self, offers: &[Offer]) -> Result<Publication> {
        self.exclusively(|check_lock| {
            let old = self.index_to_change()?;
            let admitted = self.admitted(&old, offers)?;
            let entries = Vec::from_iter(admitted.iter().map(|offer| &offer.entry));
            let mut uploads = Uploads::new();
            for Offer { entry, folder } in &admitted {
                for file in entry.all_files().filter(|file| file.kind != Kind::Delta) {
                    uploads.insert(file.name.clone(), (file.clone(), folder.join(&file.name)));
                }
            }
            let offered = BTreeSet::from_iter(uploads.keys().cloned());

            let mut new = old.clone();
            self.forget_missing(&mut new, &uploads)?;
            let fresh = admission::add(&mut new, &entries, self.policy.replace)?;
            let predecessors = succession::predecessors(&new, &fresh);
            if let Some(count) = self.policy.keep {
                new.retain(&entries, count);
            }
            self.warn_of_left_out(offers, &admitted, &new);

            let _deltas = self.relate(&mut new, &predecessors, &mut uploads);
            let removed = self.commit(&old, &mut new, &uploads, check_lock)?;
            let added = new.files().filter(|file| offered.contains(&file.name));
            Ok(Publication {
                added: added.cloned().collect(),
                removed,
            })
        })
    }

    fn warn_of_left_out(&self, offers: &[Offer], admitted: &[&Offer], new: &Index) {
        let admitted = BTreeSet::from_iter(admitted.iter().map(|offer| &offer.entry.name));
        let kept = BTreeSet::from_iter(new.sdks.iter().map(|entry| &entry.name));
        for name in offers.iter().map(|offer| &offer.entry.name) {
            if !admitted.contains(name) {
                self.ui
                    .warn(format!("{name} has been withdrawn, so it is left out"));
            } else if !kept.contains(name) {
                self.ui.warn(format!(
                    "{name} is older than all that --keep keeps, so it is left out"
                ));
            }
        }
    }

    /// Takes an SDK, which `name` or one of its files is called, out of the index, and deletes its
    /// files. The index remembers it, so that installed copies move away from it.
    ///
    /// Returns the names of the files that were deleted.
    pub fn withdraw(&self, name: &str) -> Result<BTreeSet<String>> {
        // This also keeps a mistyped folder from being made.
        self.site.index(None)?;
        self.exclusively(|check_lock| {
            let old = self.index_to_change()?;
            let mut new = old.clone();
            let is_named = |entry: &Entry| {
                entry.name == name || entry.files.iter().any(|file| file.name == name)
            };
            let mut changed = BTreeSet::new();
            if let Some(place) = new.sdks.iter().position(is_named) {
                let entry = new.sdks.remove(place);
                self.warn_of_twins(&new, &entry);
                new.withdrawn.push(Withdrawn::of(&entry));
                changed.insert(entry.name);
            } else if !old
                .withdrawn
                .iter()
                .any(|it| it.name == index::sdk_name(name))
            {
                let address = self.site.index_address();
                let problem = Problem::new(format!("{address} lists no SDK `{name}`"));
                bail!(problem.suggest(name, old.sdks.iter().map(|entry| &entry.name)));
            }

            let predecessors = succession::predecessors(&new, &changed);
            let mut uploads = Uploads::new();
            let _deltas = self.relate(&mut new, &predecessors, &mut uploads);
            self.commit(&old, &mut new, &uploads, check_lock)
        })
    }

    fn warn_of_twins(&self, index: &Index, withdrawn: &Entry) {
        let contents = withdrawn.contents(&Kind::Sdk);
        for Entry { name, .. } in index
            .sdks
            .iter()
            .filter(|it| it.contents(&Kind::Sdk) == contents)
        {
            self.ui.warn(format!(
                "{name} has the same files, and stays until it is withdrawn too"
            ));
        }
    }

    /// Drops the files that were deleted by other means, such as a bucket's expiry rule.
    fn forget_missing(&self, index: &mut Index, uploads: &Uploads) -> Result<()> {
        let storage = &self.site.storage;
        let mut present = storage.names(NAME_START)?;
        for file in index.files().filter(|file| file.kind == Kind::PackageWheel) {
            if storage.exists(&file.name)? {
                present.insert(file.name.clone());
            }
        }
        let is_offered = |file: &File| uploads.get(&file.name).is_some_and(|it| it.0 == *file);
        let is_gone = |file: &File| !present.contains(&file.name) && !is_offered(file);

        for file in index.files().filter(|file| is_gone(file)) {
            let address = storage.name(&file.name);
            self.ui.warn(format!(
                "{address} is gone, so the index no longer lists it"
            ));
        }
        index.drop_files(is_gone);
        Ok(())
    }

    /// Gives the entries that have `predecessors` their changes and deltas. Returns the folder that
    /// the deltas are in. An SDK is published even if that fails: it only costs its users more.
    fn relate(
        &self,
        index: &mut Index,
        predecessors: &BTreeMap<String, Option<Entry>>,
        uploads: &mut Uploads,
    ) -> Option<Scratch> {
        let mut scratch = None;
        for entry in &mut index.sdks {
            let Some(predecessor) = predecessors.get(&entry.name) else {
                continue;
            };
            entry.changes = predecessor
                .as_ref()
                .and_then(|old| succession::outline(old, entry));
            let Some(old) = predecessor else {
                continue;
            };

            let mut relate = || -> Result<()> {
                let folder = match &scratch {
                    Some(Scratch { path, .. }) => path.clone(),
                    None => scratch.insert((self.scratch)()?).path.clone(),
                };
                let known = entry.forms.len();
                let find = |file: &File, to: &Path| self.find_tarball(file, uploads, to);
                let related = succession::relate(old, entry, &find, &folder);
                for delta in &entry.forms[known..] {
                    uploads.insert(
                        delta.name.clone(),
                        (delta.clone(), folder.join(&delta.name)),
                    );
                }
                related
            };
            if let Err(error) = relate() {
                self.ui.warn(format!(
                    "cannot compare with {}, so an upgrade from it takes the whole tarball: {}",
                    old.name,
                    describe(&error)
                ));
            }
        }
        scratch
    }

    /// The path of a tarball that is published, or about to be. One in a bucket is fetched to `to`.
    fn find_tarball(&self, file: &File, uploads: &Uploads, to: &Path) -> Result<PathBuf> {
        if let Some((_, path)) = uploads.get(&file.name).filter(|it| it.0 == *file) {
            return Ok(path.clone());
        }
        let Address::Folder(folder) = &self.site.storage.address else {
            return self
                .site
                .download(file, to, self.ui)
                .map(|()| to.to_owned());
        };
        let path = folder.join(&file.name);
        self.site.check_hash(file, &path).map(|()| path)
    }

    /// Makes the site what `new` says. Returns the names of the files that were deleted.
    fn commit(
        &self,
        old: &Index,
        new: &mut Index,
        uploads: &Uploads,
        check_lock: CheckLock,
    ) -> Result<BTreeSet<String>> {
        let storage = &self.site.storage;
        let listed = BTreeMap::from_iter(new.files().map(|file| (file.name.clone(), file.clone())));
        let is_overwritten = |file: &File| listed.get(&file.name).is_some_and(|new| new != file);
        let needs_interim = old.files().any(is_overwritten);
        if new.to_bytes()? != old.to_bytes()? {
            new.serial = old.serial.saturating_add(1 + u64::from(needs_interim));
        }
        let bytes = new.to_bytes()?;
        ensure!(
            bytes.len() as u64 <= MAX_INDEX_BYTES,
            Problem::new(format!(
                "{} would be over {}, the most that `install` reads",
                self.site.index_address(),
                Size(MAX_INDEX_BYTES)
            ))
            .help("pass `--keep N` to drop old SDKs, or publish to another place")
        );

        let (before, after) = (names(old), names(new));
        let mut pending = self.left_by_killed_runs()?;
        pending.extend(before.symmetric_difference(&after).cloned());
        let overwritten = old.files().filter(|file| is_overwritten(file));
        pending.extend(overwritten.map(|file| file.name.clone()));
        let list = String::from_iter(pending.iter().map(|name| format!("{name}\n")));
        storage.write(PENDING, list.as_bytes())?;

        // A file that is about to be overwritten leaves the index first, so that no reader is
        // told a hash that the file no longer has.
        if needs_interim {
            let mut interim = old.clone();
            interim.drop_files(is_overwritten);
            interim.serial = old.serial.saturating_add(1);
            self.write_index(&interim, &interim.to_bytes()?, check_lock)?;
        }
        for (name, (file, path)) in uploads {
            // Otherwise it is not kept, or the file that is there stands for it.
            if listed.get(name) == Some(file) {
                check_lock()?;
                self.upload(name, path)?;
            }
        }
        self.write_index(new, &bytes, check_lock)?;

        let mut removed = BTreeSet::new();
        for name in pending.difference(&after) {
            check_lock()?;
            if python_index::is_page(name) {
                storage.delete_page(name)?;
                continue;
            }
            storage.delete(name)?;
            self.ui.note(format!("removed {}", storage.name(name)));
            removed.insert(name.clone());
        }
        storage.delete(PENDING)?;
        Ok(removed)
    }

    /// The files that a run which was cut off had meant to store or to delete. Its unfinished
    /// uploads are deleted.
    fn left_by_killed_runs(&self) -> Result<BTreeSet<String>> {
        let storage = &self.site.storage;
        storage.delete_unfinished(&[python_index::FOLDER, SOURCES])?;
        let list = storage.read(PENDING, MAX_INDEX_BYTES)?.unwrap_or_default();
        let is_ours = |name: &&str| index::is_published_name(name) || python_index::is_page(name);
        let list = String::from_utf8_lossy(&list);
        Ok(list.lines().filter(is_ours).map(str::to_owned).collect())
    }

    fn upload(&self, name: &str, from: &Path) -> Result<()> {
        let storage = &self.site.storage;
        if !storage.address.is_local() {
            let size = Size(fs_err::metadata(from)?.len());
            self.ui
                .note(format!("uploading {} ({size})", storage.name(name)));
        }
        storage.upload(name, from)
    }

    /// Writes `index`, whose text is `bytes`, and all that is made from it.
    fn write_index(&self, index: &Index, bytes: &[u8], check_lock: CheckLock) -> Result<()> {
        let Self { site, policy, .. } = *self;
        let write = |name: &str, bytes: &[u8]| {
            check_lock()?;
            site.storage.write(name, bytes)
        };

        if let Some(key) = &policy.key {
            let signature = key.sign(bytes, &format!("file:{}", site.index_name))?;
            let [current, next] = site.signature_names();
            write(&next, signature.as_bytes())?;
            write(&site.index_name, bytes)?;
            write(&current, signature.as_bytes())?;
            site.storage.delete(&next)?;
        } else {
            write(&site.index_name, bytes)?;
        }
        write(CHECKSUMS, index.checksums().as_bytes())?;

        let mut pages = Vec::from_iter(python_index::pages(index));
        // The page of the whole folder comes after those in it, and pip does without it.
        pages.sort_by_key(|(name, _)| name == python_index::ALL_PROJECTS);
        let mut is_served = true;
        for (name, page) in pages {
            check_lock()?;
            let is_this_served = site.storage.write_page(&name, page.as_bytes())?;
            is_served &= is_this_served || name == python_index::ALL_PROJECTS;
        }
        if !is_served {
            self.ui.warn(
                "this server takes no key that ends in `/`, so pip finds its wheels only with \
                 `--find-links`, as the download page says",
            );
        }
        let public_key = policy.key.as_ref().map(|key| &key.public);
        let page = page::render(index, &site.index_name, public_key)?;
        write(PAGE, page.as_bytes())
    }

    /// Copies what a source mirror in `folder` has and the site lacks.
    pub fn add_sources(&self, folder: &Path) -> Result<()> {
        self.exclusively(|check_lock| {
            for entry in fs_err::read_dir(folder)? {
                let path = entry?.path();
                let Ok(sha256) = Digest::try_from(paths::file_name(&path).into_owned()) else {
                    continue;
                };
                if !self.site.has_source(sha256)? {
                    let is_whole = Digest::of_file(&path)? == sha256;
                    ensure!(is_whole, "{} is damaged", path.display());
                    check_lock()?;
                    self.upload(&format!("{SOURCES}/{sha256}"), &path)?;
                }
            }
            Ok(())
        })
    }
}
