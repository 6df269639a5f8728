//! `index.json`: the SDKs that are published in one place.

use super::date::Date;
use crate::base::digest::Digest;
use crate::base::text::FormatVersion;
use crate::model::gfx::Target;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub const INDEX: &str = "index.json";
pub const NAME_START: &str = "rocm-";
pub const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Default, Deserialize)]
pub struct Index {
    #[serde(rename = "format")]
    _format: FormatVersion,
    /// The newest first.
    pub sdks: Vec<Entry>,
}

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
    pub requires: BTreeMap<String, String>,
    pub files: Vec<File>,
}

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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Sdk,
    Runtime,
    Sbom,
}

pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-._".contains(c)
}

impl Entry {
    /// The preferred file of a kind.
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

    /// What a retention count applies to.
    fn series(&self) -> impl PartialEq {
        (&self.release, &self.gfx, &self.platform, self.nightly)
    }

    /// The same whichever job published first. On one day, the SDK for fewer targets leads.
    fn rank(&self) -> impl Ord + use<> {
        let numbers = self
            .version
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|it| it.parse().ok());
        (
            Reverse((self.date.clone(), numbers.collect::<Vec<u64>>())),
            self.targets.len(),
            self.name.clone(),
        )
    }
}

impl Index {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut index: Self = serde_json::from_slice(bytes)?;
        // Files are fetched and deleted by these names.
        for File { name, .. } in index.files() {
            let is_plain = name.starts_with(NAME_START) && name.chars().all(is_name_character);
            ensure!(
                is_plain,
                "it lists {name:?}, which is not the name of a published file"
            );
        }
        index.sdks.sort_by_cached_key(Entry::rank);
        Ok(index)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Written<'a> {
            format: FormatVersion,
            latest: BTreeMap<String, &'a str>,
            sdks: &'a [Entry],
        }
        let latest = self.latest().into_iter().filter_map(|(target, entry)| {
            Some((target.to_string(), entry.file(Kind::Sdk)?.name.as_str()))
        });
        let written = Written {
            format: FormatVersion,
            latest: latest.collect(),
            sdks: &self.sdks,
        };
        Ok((serde_json::to_string_pretty(&written)? + "\n").into_bytes())
    }

    pub fn latest(&self) -> BTreeMap<&Target, &Entry> {
        let targets = self.sdks.iter().flat_map(|entry| &entry.targets);
        let newest = |target| {
            self.sdks
                .iter()
                .find(|it| it.serves(target) && it.file(Kind::Sdk).is_some())
        };
        targets
            .filter_map(|target| Some((target, newest(target)?)))
            .collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.sdks.iter().flat_map(|entry| &entry.files)
    }

    /// In `sha256sum`'s format.
    pub fn checksums(&self) -> String {
        self.files()
            .map(|file| format!("{}  {}\n", file.sha256, file.name))
            .collect()
    }

    /// Replaces any entry of the same name. If that is the same SDK, its other files stay.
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
        self.sdks.sort_by_cached_key(Entry::rank);
    }

    /// Keeps the newest `count` of the series that `member` is in.
    pub fn retain(&mut self, member: &Entry, count: usize) {
        let mut seen = 0;
        self.sdks.retain(|entry| {
            let is_in_series = entry.series() == member.series();
            seen += usize::from(is_in_series);
            !is_in_series || seen <= count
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
