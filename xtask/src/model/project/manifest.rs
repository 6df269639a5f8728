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

pub struct Manifest {
    pub name: String,
    pub file: TextFile,
    pub version: String,
    pub sets: BTreeMap<String, Vec<Spanned<String>>>,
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

    pub fn parse(name: &str, file: TextFile) -> Result<Self> {
        let written: WrittenManifest = file.parse_toml()?;
        let mut sources = BTreeMap::new();
        for (key, pin) in written.sources {
            let mut archives = vec![Archive {
                version: None,
                sha256: pin.sha256,
                urls: pin.urls,
                layout: pin.layout,
            }];
            archives.extend(pin.alternatives);
            if archives.iter().any(|archive| archive.urls.is_empty()) {
                let problem = Problem::new(format!("an archive of `{key}` has no URL"));
                bail!(
                    problem
                        .at(file.place_of(&key))
                        .help("list at least one under `urls`")
                );
            }
            let name = key.into_inner();
            sources.insert(
                name.clone(),
                Pin {
                    name,
                    version: pin.version.trim().to_owned(),
                    archives,
                },
            );
        }
        Ok(Self {
            name: name.to_owned(),
            version: written.version.trim().to_owned(),
            sets: written.sets,
            sources,
            toolchains: written.toolchains,
            pinned: written
                .pinned
                .map(|table| PinnedToolchain::load(table, &file))
                .transpose()?,
            file,
        })
    }
}
