//! A release manifest: pinned sources, sets of components and toolchains.

use super::pinned::{PinnedToolchain, WrittenToolchain};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::location::Location;
use crate::base::paths::InnerPath;
use crate::base::pin::{Archive, Pin};
use crate::base::text::{FormatVersion, TextFile};
use anyhow::{Result, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

/// One release: `manifests/NAME.toml`, read and checked.
pub struct Manifest {
    /// The file's name, without `.toml`.
    pub name: String,
    pub file: TextFile,
    pub version: String,
    pub sets: BTreeMap<String, Vec<Spanned<String>>>,
    /// The pins, by name.
    pub sources: BTreeMap<String, Pin>,
    pub toolchains: BTreeMap<String, Toolchain>,
    pub pinned: Option<PinnedToolchain>,
}

/// Compilers that some components provide and others ask for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Toolchain {
    pub components: Vec<Spanned<String>>,
    pub cc: InnerPath,
    pub cxx: InnerPath,
    #[serde(default)]
    pub flags: Vec<String>,
    /// More flags for when the tools are the pinned ones, whose folder is `{tools}`.
    #[serde(default)]
    pub pinned_flags: Vec<String>,
}

/// A manifest as it is in its file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenManifest {
    #[serde(default, rename = "format")]
    _format: FormatVersion,
    version: String,
    #[serde(default)]
    sets: BTreeMap<String, Vec<Spanned<String>>>,
    #[serde(default)]
    sources: BTreeMap<Spanned<String>, WrittenPin>,
    #[serde(default)]
    toolchains: BTreeMap<String, Toolchain>,
    pinned: Option<Spanned<WrittenToolchain>>,
}

/// A `[sources.NAME]` table. Its first archive is written inline, and the others below it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenPin {
    version: String,
    sha256: Digest,
    urls: Vec<Location>,
    #[serde(default)]
    layout: BTreeMap<InnerPath, InnerPath>,
    #[serde(default)]
    alternatives: Vec<Archive>,
}

impl WrittenPin {
    fn into_pin(self, name: String) -> Pin {
        let mut archives = vec![Archive {
            version: None,
            sha256: self.sha256,
            urls: self.urls,
            layout: self.layout,
        }];
        archives.extend(self.alternatives);
        Pin {
            name,
            version: self.version.trim().to_owned(),
            archives,
        }
    }
}

impl Manifest {
    /// The pinned toolchain, for a request that cannot do without one.
    pub fn pinned_toolchain(&self) -> Result<&PinnedToolchain, Problem> {
        self.pinned.as_ref().ok_or_else(|| {
            Problem::new(format!(
                "{} has no pinned toolchain",
                self.file.path.display()
            ))
            .help("add a [pinned] table to it, or use `--compiler host`")
            .usage_error()
        })
    }

    /// Reads the manifest `name` from `file`.
    pub fn parse(name: &str, file: TextFile) -> Result<Self> {
        let written: WrittenManifest = file.parse_toml()?;

        let mut sources = BTreeMap::new();
        for (key, pin) in written.sources {
            let pin = pin.into_pin(key.get_ref().clone());
            if pin.archives.iter().any(|archive| archive.urls.is_empty()) {
                let problem = Problem::new(format!("an archive of `{key}` has no URL"))
                    .at(file.place_of(&key))
                    .help("list at least one under `urls`");
                bail!(problem);
            }
            sources.insert(key.into_inner(), pin);
        }

        let pinned = match written.pinned {
            Some(table) => Some(PinnedToolchain::load(table, &file)?),
            None => None,
        };
        Ok(Self {
            name: name.to_owned(),
            file,
            version: written.version.trim().to_owned(),
            sets: written.sets,
            sources,
            toolchains: written.toolchains,
            pinned,
        })
    }
}
