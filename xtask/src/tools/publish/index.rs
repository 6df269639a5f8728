//! `index.json`: the SDKs that are published in one place.

use super::date::Date;
use crate::base::digest::Digest;
use crate::base::text::FormatVersion;
use crate::model::gfx::Target;
use crate::tools::verify::kernels::RanOn;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The index's usual file name.
pub const INDEX: &str = "index.json";
/// How the name of every published file starts. Files with other names are never deleted.
pub const NAME_START: &str = "rocm-";
/// The longest file name that Linux file systems allow.
pub const MAX_NAME_BYTES: usize = 255;

/// The list of the SDKs in one place.
#[derive(Clone, Default, Deserialize)]
pub struct Index {
    #[serde(rename = "format")]
    _format: FormatVersion,
    /// The newest first.
    pub sdks: Vec<Entry>,
}

/// One published SDK, with all of its files.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Entry {
    /// The tarball's name without its extension.
    pub name: String,
    pub release: String,
    pub version: String,
    /// The `--gfx` list as it is in the name, with families unexpanded.
    pub gfx: String,
    pub targets: Vec<Target>,
    pub platform: String,
    pub date: Date,
    pub nightly: bool,
    /// The symbol versions that the SDK needs of a machine, such as `GLIBC`: `2.28`.
    pub requires: BTreeMap<String, String>,
    /// Where each target's kernels ran. It is empty in entries from before this was recorded.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kernels: BTreeMap<String, RanOn>,
    pub files: Vec<File>,
}

/// One published file.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct File {
    pub name: String,
    pub kind: Kind,
    pub sha256: Digest,
    pub size: u64,
    /// The hash of the SDK manifest in a tarball, which names what it unpacks to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest_sha256: Option<Digest>,
}

/// What a published file holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The whole SDK.
    Sdk,
    /// Only what running a program needs.
    Runtime,
    /// The bill of materials.
    Sbom,
}

/// This machine's platform as it is in file names, such as `linux-x86_64`.
pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// Whether `c` may be in the name of a published file.
pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-._".contains(c)
}

impl Entry {
    /// The file of a kind to fetch: the zstd one, if there are several.
    pub fn file(&self, kind: Kind) -> Option<&File> {
        self.files
            .iter()
            .filter(|file| file.kind == kind)
            .max_by_key(|file| file.name.ends_with(".zst"))
    }

    /// Whether its code runs on `wanted`: code that leaves a feature open loads in both modes.
    pub fn serves(&self, wanted: &Target) -> bool {
        self.targets.iter().any(|target| target.covers(wanted))
    }

    /// Entries with the same group are counted together by `--keep`.
    fn retention_group(&self) -> impl PartialEq {
        (&self.release, &self.gfx, &self.platform, self.nightly)
    }

    /// The order of the index: the newest first, and on one day the SDK for fewer targets first.
    /// It does not depend on which job published first.
    fn sort_key(&self) -> impl Ord + use<> {
        let version: Vec<u64> = self
            .version
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|number| number.parse().ok())
            .collect();
        let newest_first = Reverse((self.date.clone(), version));
        (newest_first, self.targets.len(), self.name.clone())
    }
}

impl Index {
    /// Reads an index, which may come from anywhere.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut index: Self = serde_json::from_slice(bytes)?;

        // Files are fetched and deleted by these names, so none may lead out of the folder.
        for File { name, .. } in index.files() {
            let is_plain = name.starts_with(NAME_START) && name.chars().all(is_name_character);
            ensure!(
                is_plain,
                "it lists {name:?}, which is not the name of a published file"
            );
        }

        index.sdks.sort_by_cached_key(Entry::sort_key);
        Ok(index)
    }

    /// The text of `index.json`. It repeats the latest file of each target, for scripts.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Written<'a> {
            format: FormatVersion,
            latest: BTreeMap<String, &'a str>,
            sdks: &'a [Entry],
        }
        let mut latest = BTreeMap::new();
        for (target, entry) in self.latest() {
            if let Some(file) = entry.file(Kind::Sdk) {
                latest.insert(target.to_string(), file.name.as_str());
            }
        }

        let written = Written {
            format: FormatVersion,
            latest,
            sdks: &self.sdks,
        };
        Ok((serde_json::to_string_pretty(&written)? + "\n").into_bytes())
    }

    /// The newest whole SDK for each target that any entry names.
    pub fn latest(&self) -> BTreeMap<&Target, &Entry> {
        let mut latest = BTreeMap::new();
        for target in self.sdks.iter().flat_map(|entry| &entry.targets) {
            let fits = |entry: &&Entry| entry.serves(target) && entry.file(Kind::Sdk).is_some();
            if let Some(newest) = self.sdks.iter().find(fits) {
                latest.insert(target, newest);
            }
        }
        latest
    }

    /// The files of every entry.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.sdks.iter().flat_map(|entry| &entry.files)
    }

    /// The text of `SHA256SUMS`, in `sha256sum`'s format.
    pub fn checksums(&self) -> String {
        self.files()
            .map(|file| format!("{}  {}\n", file.sha256, file.name))
            .collect()
    }

    /// Adds `entry` in place of any of the same name. If that is the same SDK, its other files
    /// stay.
    pub fn add(&mut self, mut entry: Entry) {
        let contents = |entry: &Entry| entry.file(Kind::Sdk).and_then(|file| file.manifest_sha256);
        if let Some(place) = self.sdks.iter().position(|old| old.name == entry.name) {
            let mut old = self.sdks.remove(place);
            if contents(&old) == contents(&entry) {
                old.files
                    .retain(|file| entry.files.iter().all(|new| new.name != file.name));
                entry.files.extend(old.files);
            }
        }

        entry
            .files
            .sort_by_key(|file| (file.kind, Reverse(file.name.clone())));
        self.sdks.push(entry);
        self.sdks.sort_by_cached_key(Entry::sort_key);
    }

    /// Keeps the newest `count` entries of the retention group that `member` is in.
    pub fn retain(&mut self, member: &Entry, count: usize) {
        let mut seen = 0;
        self.sdks.retain(|entry| {
            if entry.retention_group() != member.retention_group() {
                return true;
            }
            seen += 1;
            seen <= count
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mangled_index_is_refused_or_read_back_the_same() {
        let hash = Digest::of("");
        let good = format!(
            r#"{{"format":1,"sdks":[{{"name":"rocm-a","release":"r","version":"1.10","gfx":"g","targets":["gfx90a:xnack-"],
            "platform":"p","date":"2024-02-29","nightly":true,"requires":{{}},
            "files":[{{"name":"rocm-a.tar.zst","kind":"sdk","sha256":"{hash}","size":1}}]}}]}}"#
        );
        let mut random = fastrand::Rng::with_seed(7);
        let mut accepted = 0;
        for _ in 0..5000 {
            let mut text: Vec<char> = good.chars().collect();
            for _ in 0..random.usize(1..3) {
                let place = random.usize(..text.len());
                text[place] = random
                    .choice(['/', '.', '-', '9', 'é', '0', '"', ':'])
                    .unwrap();
            }
            let Ok(index) = Index::parse(String::from_iter(text).as_bytes()) else {
                continue;
            };
            accepted += 1;
            assert!(index.files().all(|file| !file.name.contains('/')));
            let written = index.to_bytes().unwrap();
            assert_eq!(Index::parse(&written).unwrap().to_bytes().unwrap(), written);
        }
        assert!((100..4900).contains(&accepted), "{accepted}");
    }
}
