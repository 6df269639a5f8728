//! Adds entries to an index, so that no published name gets other bytes unless that is asked for.

use super::index::{Entry, File, Index, Kind};
use super::summary;
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::tools::verify::kernels::RanOn;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};

/// For each file's name, its hash and the entries that list it.
#[derive(Default)]
struct Holders(BTreeMap<String, (Digest, BTreeSet<String>)>);

fn taken(name: &str) -> Problem {
    Problem::new(format!("{name} is already published, with other contents")).help(
        "publish this one under another version, `--date` or `--channel`, \
         or pass `--replace` to overwrite what users may already have",
    )
}

fn is_same_sdk(old: &Entry, new: &Entry) -> bool {
    // Once its tarballs have expired, only the entry's summary says what it was.
    let is_same = match old.file(&Kind::Sdk) {
        Some(file) => file.manifest_sha256 == new.contents(&Kind::Sdk),
        None => summary::differences(&old.components, &new.components).is_empty(),
    };
    is_same && old.channel() == new.channel() && old.set == new.set
}

/// Whether a published file serves as well as `new`, of the same name and the same SDK. Another
/// compressor gives a tarball other bytes, and a bill of materials or a signature has the day in it.
fn stands_for(old: &File, new: &File) -> bool {
    match old.kind {
        Kind::Sdk | Kind::Runtime | Kind::Debug | Kind::Sbom | Kind::Sources => {
            old.manifest_sha256 == new.manifest_sha256
        }
        Kind::Rpm if old.manifest_sha256.is_some() => old.manifest_sha256 == new.manifest_sha256,
        _ => old.sha256 == new.sha256,
    }
}

impl Holders {
    /// Fails if another entry has one of the files of `entry`, with other bytes.
    fn add(&mut self, entry: &Entry) -> Result<()> {
        for file in entry.all_files() {
            let (sha256, holders) = self.0.entry(file.name.clone()).or_default();
            if let Some(holder) = holders.first()
                && *sha256 != file.sha256
            {
                bail!(
                    Problem::new(format!("{} is already a file of {holder}", file.name))
                        .help("publish this one under another version, `--date` or `--channel`")
                );
            }
            *sha256 = file.sha256;
            holders.insert(entry.name.clone());
        }
        Ok(())
    }

    fn remove(&mut self, entry: &Entry) {
        for file in entry.all_files() {
            if let Some((_, holders)) = self.0.get_mut(&file.name) {
                holders.remove(&entry.name);
            }
        }
    }
}

/// Adds `offered` to `index`, and returns the names of those whose contents are new to it. If the
/// same SDK is there, it only gains files.
///
/// Fails if a name would get other contents. With `replace`, an entry may do that to its own.
pub fn add(index: &mut Index, offered: &[&Entry], replace: bool) -> Result<BTreeSet<String>> {
    let mut holders = Holders::default();
    let mut entries = BTreeMap::new();
    for entry in std::mem::take(&mut index.sdks) {
        holders.add(&entry)?;
        entries.insert(entry.name.clone(), entry);
    }

    let mut fresh = BTreeSet::new();
    for offered in offered {
        let mut entry = Entry::clone(offered);
        // These two compare it with the SDK before it in another index.
        entry.changes = None;
        entry.forms.retain(|file| file.kind != Kind::Delta);

        let old = entries.remove(&entry.name);
        old.iter().for_each(|old| holders.remove(old));
        match old {
            Some(old) if is_same_sdk(&old, &entry) => merge(&mut entry, old, replace)?,
            old => {
                let was_withdrawn = index.withdrawn.iter().any(|it| it.name == entry.name);
                let is_new_name = old.is_none() && !was_withdrawn;
                ensure!(replace || is_new_name, taken(&entry.name));
                fresh.insert(entry.name.clone());
            }
        }
        for files in [&mut entry.files, &mut entry.forms] {
            files.sort_by(|a, b| (&a.kind, &b.name).cmp(&(&b.kind, &a.name)));
        }
        holders.add(&entry)?;
        entries.insert(entry.name.clone(), entry);
    }
    index.sdks = entries.into_values().collect();
    index.sort();
    Ok(fresh)
}

fn merge(entry: &mut Entry, old: Entry, replace: bool) -> Result<()> {
    for (files, published) in [
        (&mut entry.files, old.files),
        (&mut entry.forms, old.forms),
        (&mut entry.packages, old.packages),
    ] {
        for file in published {
            match files.iter_mut().find(|new| new.name == file.name) {
                Some(_) if replace => {}
                Some(new) => {
                    ensure!(stands_for(&file, new), taken(&file.name));
                    *new = file;
                }
                None => files.push(file),
            }
        }
    }

    // What has run, has run, even if this machine could not repeat it.
    for (target, ran_on) in old.kernels {
        let known = entry.kernels.entry(target).or_insert(ran_on);
        if ran_on == RanOn::Hardware || *known == RanOn::NotRun {
            *known = ran_on;
        }
    }
    // Any commit that gave these bytes will do, but one without edits can be built again.
    if old.provenance.as_ref().is_some_and(|old| old.clean) || entry.provenance.is_none() {
        entry.provenance = old.provenance;
    }
    entry.date = old.date;
    entry.changes = old.changes;
    Ok(())
}
