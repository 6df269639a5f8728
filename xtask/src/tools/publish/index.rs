//! `index.json`: the SDKs that are published in one place.

use super::provenance::Provenance;
use super::summary::{Changes, Components};
use crate::base::date::Date;
use crate::base::digest::Digest;
use crate::base::text::FormatVersion;
use crate::base::version::{Rank, Version};
use crate::model::gfx::Target;
use crate::tools::verify::kernels::RanOn;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The index's usual file name.
pub const INDEX: &str = "index.json";
/// How the name of every published file starts, but for a package's wheel. Files with other names are never deleted.
pub const NAME_START: &str = "rocm";
const MAX_CHANNEL_BYTES: usize = 32;

/// The list of the SDKs in one place.
#[derive(Clone, Default, Deserialize)]
pub struct Index {
    #[serde(rename = "format")]
    _format: FormatVersion,
    /// Goes up with every change, so that an old copy can be told from the present one.
    #[serde(default)]
    pub serial: u64,
    /// The newest first.
    pub sdks: Vec<Entry>,
    #[serde(default)]
    pub withdrawn: Vec<Withdrawn>,
}

/// An SDK that its publisher has taken back.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Withdrawn {
    pub name: String,
    /// The hashes of its tarballs' manifests. A fixed SDK may get the name again.
    pub manifests: BTreeSet<Digest>,
}

/// What makes one SDK the successor of another. An installed SDK keeps to its series, and `--keep`
/// counts each apart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series<'a> {
    release: &'a str,
    set: Option<&'a str>,
    channel: Channel,
    gfx: &'a str,
    platform: &'a str,
}

/// An SDK's place in its series: by version, and then by date. So a fix for an earlier version
/// that is published late still comes before the later version.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(Rank, Date);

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
    /// `None` if it was published without `--channel`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Channel>,
    /// The sets and components that it was built for. `None` for the default set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set: Option<String>,
    /// `None` in entries from before this was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The symbol versions that the SDK needs of a machine, such as `GLIBC`: `2.28`.
    pub requires: BTreeMap<String, String>,
    /// Where each target's kernels ran. It is empty in entries from before this was recorded.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kernels: BTreeMap<String, RanOn>,
    /// What its components get wrong because they could not be patched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_faults: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub components: Components,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Tarballs and the bill of materials. The first release refuses any other kind here.
    pub files: Vec<File>,
    /// The files of all other kinds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forms: Vec<File>,
    /// The wheels in the SDK's `share/wheels`. The first release refuses their names in the other lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<File>,
}

/// A stream of SDKs that an installed one keeps to, such as `stable` or `beta`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Channel(String);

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
    /// In a delta, the hash of the manifest of the SDK that it starts from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_sha256: Option<Digest>,
    /// What a package manager knows it as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
}

/// What a published file holds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The whole SDK.
    Sdk,
    /// Only what running a program needs.
    Runtime,
    /// The debug information and sources of the SDK's binaries.
    Debug,
    /// The bill of materials.
    Sbom,
    /// The part of the SDK that depends on its GPUs.
    Wheel,
    /// The rest of it, which several entries may list.
    CommonWheel,
    /// A Python package that was built against it, which several entries may list.
    PackageWheel,
    Deb,
    Rpm,
    Oci,
    /// Quarry itself.
    Quarry,
    QuarryWheel,
    /// A root with just the SDK's recipes, patches and pins.
    Sources,
    /// What turns the SDK before into this one.
    Delta,
    /// One that a later release added.
    #[serde(untagged)]
    Other(String),
}

impl Channel {
    /// The channel of an SDK that is published without one.
    pub fn usual(nightly: bool) -> Self {
        Self(if nightly { "nightly" } else { "stable" }.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::str::FromStr for Channel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        if name.len() > MAX_CHANNEL_BYTES
            || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !name.chars().all(is_plain)
        {
            return Err(format!(
                "`{text}` is not a channel; write up to {MAX_CHANNEL_BYTES} letters, digits, \
                 dots and hyphens, as in `beta`"
            ));
        }
        Ok(Self(name))
    }
}

impl TryFrom<String> for Channel {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::fmt::Display for Channel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Age {
    /// That of the SDK of `version` from `date`.
    pub fn new(version: &str, date: &Date) -> Self {
        Self(Version::parse(version).rank(), date.clone())
    }
}

impl Withdrawn {
    /// The record of `entry`.
    pub fn of(entry: &Entry) -> Self {
        let manifests = entry.files.iter().filter_map(|file| file.manifest_sha256);
        Self {
            name: entry.name.clone(),
            manifests: manifests.collect(),
        }
    }

    /// Whether it is for the SDK of this name, one of whose manifests has this hash.
    pub fn is_for(&self, name: &str, manifest: Option<Digest>) -> bool {
        let is_known = |manifest| self.manifests.contains(&manifest);
        self.name == name && (self.manifests.is_empty() || manifest.is_none_or(is_known))
    }
}

impl File {
    /// The record of the file `name` in `folder`.
    pub fn describe(folder: &Path, name: String, kind: Kind) -> Result<Self> {
        let path = folder.join(&name);
        Ok(Self {
            name,
            kind,
            sha256: Digest::of_file(&path)?,
            size: fs_err::metadata(&path)?.len(),
            manifest_sha256: None,
            base_sha256: None,
            package: None,
        })
    }
}

/// This machine's platform as it is in file names, such as `linux-x86_64`.
pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// Whether `c` may be in the name of a published file.
pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-._".contains(c)
}

/// Whether `name` could be that of a published file, and so leads out of no folder.
pub fn is_published_name(name: &str) -> bool {
    (name.starts_with(NAME_START) || name.ends_with(".whl")) && name.chars().all(is_name_character)
}

/// The name of the SDK that the tarball `file` is of.
pub fn sdk_name(file: &str) -> String {
    let stem = file
        .trim_end_matches(".tar.zst")
        .trim_end_matches(".tar.gz");
    match stem.strip_prefix("rocm-runtime-") {
        Some(rest) => format!("rocm-sdk-{rest}"),
        None => stem.to_owned(),
    }
}

/// The last of `entries` in the order of [`Age`]. Of equals, the first that is listed.
pub fn latest<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Option<&'a Entry> {
    entries.into_iter().min_by_key(|entry| Reverse(entry.age()))
}

impl Entry {
    /// The file of a kind to fetch: the zstd one, if there are several.
    pub fn file(&self, kind: &Kind) -> Option<&File> {
        self.all_files()
            .filter(|file| file.kind == *kind)
            .max_by_key(|file| file.name.ends_with(".zst"))
    }

    /// Whether its code runs on `wanted`: code that leaves a feature open loads in both modes.
    pub fn serves(&self, wanted: &Target) -> bool {
        self.targets.iter().any(|target| target.covers(wanted))
    }

    /// Its tarballs, its bill of materials and its other packages.
    pub fn all_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().chain(&self.forms).chain(&self.packages)
    }

    /// The channel that it is in, named or not.
    pub fn channel(&self) -> Channel {
        self.channel.clone().unwrap_or(Channel::usual(self.nightly))
    }

    /// Whether it is for those who name no channel.
    pub fn is_in_usual_channel(&self) -> bool {
        self.channel.is_none() || self.channel() == Channel::usual(false)
    }

    /// The series that it is in.
    pub fn series(&self) -> Series<'_> {
        Series {
            release: &self.release,
            set: self.set.as_deref(),
            channel: self.channel(),
            gfx: &self.gfx,
            platform: &self.platform,
        }
    }

    /// Its place in that series.
    pub fn age(&self) -> Age {
        Age::new(&self.version, &self.date)
    }

    /// The hash of the manifest in its tarball of a kind, which names what that unpacks to.
    pub fn contents(&self, kind: &Kind) -> Option<Digest> {
        self.file(kind)?.manifest_sha256
    }

    /// The order of the list: the last published first, and on one day the SDK for fewer targets
    /// first. It does not depend on which job published first.
    fn sort_key(&self) -> impl Ord + use<> {
        let newest_first = Reverse((self.date.clone(), self.age(), self.version.clone()));
        (newest_first, self.targets.len(), self.name.clone())
    }
}

impl Index {
    /// Reads an index, which may come from anywhere.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut index: Self = serde_json::from_slice(bytes)?;

        // Files are fetched and deleted by these names, so none may lead out of the folder.
        for File { name, .. } in index.sdks.iter().flat_map(Entry::all_files) {
            ensure!(
                is_published_name(name),
                "it lists {name:?}, which is not the name of a published file"
            );
        }

        index.sort();
        Ok(index)
    }

    /// Puts the newest first.
    pub fn sort(&mut self) {
        self.sdks.sort_by_cached_key(Entry::sort_key);
    }

    /// The text of `index.json`. It repeats the latest file of each target, for scripts.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Written<'a> {
            format: FormatVersion,
            serial: u64,
            latest: BTreeMap<String, &'a str>,
            sdks: &'a [Entry],
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            withdrawn: &'a [Withdrawn],
        }
        let mut latest = BTreeMap::new();
        for (target, entry) in self.latest() {
            if let Some(file) = entry.file(&Kind::Sdk) {
                latest.insert(target.to_string(), file.name.as_str());
            }
        }

        let written = Written {
            format: FormatVersion,
            serial: self.serial,
            latest,
            sdks: &self.sdks,
            withdrawn: &self.withdrawn,
        };
        Ok((serde_json::to_string_pretty(&written)? + "\n").into_bytes())
    }

    /// For each target, the newest whole SDK. The usual channels and the default set go first.
    fn latest(&self) -> BTreeMap<&Target, &Entry> {
        let mut entries: Vec<&Entry> = self.sdks.iter().collect();
        entries.retain(|entry| entry.file(&Kind::Sdk).is_some());
        entries.sort_by_cached_key(|entry| {
            let is_unusual = (!entry.is_in_usual_channel(), entry.set.is_some());
            (is_unusual, Reverse(entry.age()))
        });

        let mut latest = BTreeMap::new();
        for target in BTreeSet::from_iter(self.sdks.iter().flat_map(|entry| &entry.targets)) {
            if let Some(newest) = entries.iter().find(|entry| entry.serves(target)) {
                latest.insert(target, *newest);
            }
        }
        latest
    }

    /// The files of every entry, each once.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        let mut seen = BTreeSet::new();
        let all = self.sdks.iter().flat_map(Entry::all_files);
        all.filter(move |file| seen.insert(&file.name))
    }

    /// Drops the files that `is_dropped` picks, and the entries that are left with none.
    pub fn drop_files(&mut self, is_dropped: impl Fn(&File) -> bool) {
        for entry in &mut self.sdks {
            entry.files.retain(|file| !is_dropped(file));
            entry.forms.retain(|file| !is_dropped(file));
            entry.packages.retain(|file| !is_dropped(file));
        }
        self.sdks.retain(|entry| entry.all_files().next().is_some());
    }

    /// The text of `SHA256SUMS`, in `sha256sum`'s format.
    pub fn checksums(&self) -> String {
        self.files()
            .map(|file| format!("{}  {}\n", file.sha256, file.name))
            .collect()
    }

    /// The entries of each series, the latest first.
    pub fn by_series(&self) -> BTreeMap<Series<'_>, Vec<&Entry>> {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in &self.sdks {
            all.entry(entry.series()).or_default().push(entry);
        }
        for entries in all.values_mut() {
            entries.sort_by_cached_key(|entry| Reverse(entry.age()));
        }
        all
    }

    /// Keeps the latest `count` entries of each series that one of `members` is in. Nightlies are
    /// counted apart, so that they never push out a release.
    pub fn retain(&mut self, members: &[&Entry], count: usize) {
        let counted = BTreeSet::from_iter(members.iter().map(|it| (it.series(), it.nightly)));
        let mut dropped = BTreeSet::new();
        let all = self.by_series();
        for (series, nightly) in counted {
            let entries = all.get(&series).into_iter().flatten();
            let excess = entries.filter(|entry| entry.nightly == nightly).skip(count);
            dropped.extend(excess.map(|entry| entry.name.clone()));
        }
        self.sdks.retain(|entry| !dropped.contains(&entry.name));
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
