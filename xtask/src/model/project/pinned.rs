//! The pinned toolchain: a manifest's `[pinned]` table, and the lock file beside the manifest.
//!
//! The table says what is wanted, as conda match specs. The lock file lists the exact packages
//! that satisfy them, and is all that a build reads.

use crate::base::digest::Digest;
use crate::base::error::{Place, Problem};
use crate::base::location::Location;
use crate::base::paths::{InnerPath, Pattern};
use crate::base::pin::{Archive, Pin};
use crate::base::text::{FormatVersion, TextFile};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml::Spanned;

/// The environment that holds every program which a build runs.
pub const TOOLS: &str = "tools";
const REFRESH: &str = "run `quarry pin --toolchain`";

/// The `[pinned]` table as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct WrittenToolchain {
    sysroot: InnerPath,
    #[serde(default)]
    link_flags: Vec<String>,
    #[serde(default)]
    runs_on: BTreeMap<String, String>,
    #[serde(default)]
    linked_in: Vec<String>,
    environments: BTreeMap<Spanned<String>, WrittenEnvironment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEnvironment {
    packages: Vec<String>,
    #[serde(default)]
    omit: Vec<Pattern>,
    #[serde(default)]
    empty: Vec<Pattern>,
    #[serde(default)]
    strip: Vec<Pattern>,
    #[serde(default)]
    links: BTreeMap<InnerPath, InnerPath>,
}

/// Compilers, tools and headers that are the same on every machine.
pub struct PinnedToolchain {
    pub settings: ToolchainSettings,
    /// Packages of the tools whose code ends up in what is compiled, for the bill of materials.
    pub linked_in: Vec<String>,
    pub environments: BTreeMap<String, Environment>,
    pub lock_path: PathBuf,
}

/// How builds use the toolchain. All of it is in their keys.
#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct ToolchainSettings {
    /// The folder of the tools that holds glibc and its headers.
    pub sysroot: InnerPath,
    pub link_flags: Vec<String>,
    /// The newest symbol version, by family, that a result may need from the machine.
    pub runs_on: BTreeMap<String, String>,
}

/// Packages that are unpacked into one folder.
pub struct Environment {
    pub name: String,
    /// The match specs in the manifest.
    pub requested: Vec<String>,
    pub omit: Vec<Pattern>,
    /// Files that nothing uses, but without which a CMake package would refuse to load.
    pub empty: Vec<Pattern>,
    /// Files that lose their debug information.
    pub strip: Vec<Pattern>,
    pub links: BTreeMap<InnerPath, InnerPath>,
    /// `None` if the lock file was made from other match specs.
    packages: Option<Vec<Package>>,
    /// Its table in the manifest.
    pub place: Place,
}

/// One conda package.
pub struct Package {
    pub name: String,
    pub license: Option<String>,
    /// The size of the download.
    pub size: u64,
    pub pin: Pin,
}

/// `manifests/NAME.lock`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    #[serde(default, rename = "format")]
    _format: FormatVersion,
    environments: BTreeMap<String, LockedEnvironment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LockedEnvironment {
    requested: Vec<String>,
    packages: Vec<LockedPackage>,
}

/// One line of the lock file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    pub url: String,
    pub sha256: Digest,
    pub size: u64,
    pub license: Option<String>,
}

impl LockedPackage {
    /// The package, with a pin that is named after its file.
    pub fn resolve(self) -> Result<Package, String> {
        if !super::is_plain_name(self.name.trim_start_matches('_')) {
            return Err(format!("`{}` cannot name a package", self.name));
        }
        let file = self.url.rsplit('/').next().unwrap_or_default();
        let archive = Archive::new(self.sha256, Location::try_from(self.url.clone())?);
        let pin = Pin {
            name: file.to_owned(),
            version: self.version,
            archives: vec![archive],
        };
        Ok(Package {
            name: self.name,
            license: self.license,
            size: self.size,
            pin,
        })
    }
}

impl PinnedToolchain {
    /// Joins the table with its lock file. A lock file that is absent or out of date is an error
    /// only once packages are asked for, so that `pin --toolchain` can still write it.
    pub fn load(
        written: Spanned<WrittenToolchain>,
        manifest: &TextFile,
        lock_path: PathBuf,
    ) -> Result<Self> {
        let table = manifest.place_of(&written);
        let written = written.into_inner();
        let mut lock = LockFile::default();
        let mut lock_text = TextFile::default();
        if lock_path.exists() {
            lock_text = TextFile::read(&lock_path)?;
            lock_text.path = manifest.path.with_extension("lock");
            lock = lock_text.parse_toml()?;
        }

        let mut environments = BTreeMap::new();
        for (key, wanted) in written.environments {
            let place = manifest.place_of(&key);
            let name = key.into_inner();
            if !super::is_plain_name(&name) {
                let problem = Problem::new(format!("`{name}` cannot name an environment"));
                return Err(problem
                    .at(place)
                    .help("use only letters, digits and `-_.+`")
                    .into());
            }
            let packages = match lock.environments.remove(&name) {
                Some(locked) if locked.requested == wanted.packages => {
                    Some(resolve_all(locked, &lock_text)?)
                }
                _ => None,
            };
            let environment = Environment {
                name: name.clone(),
                requested: wanted.packages,
                omit: wanted.omit,
                empty: wanted.empty,
                strip: wanted.strip,
                links: wanted.links,
                packages,
                place,
            };
            environments.insert(name, environment);
        }
        if !environments.contains_key(TOOLS) {
            let problem =
                Problem::new(format!("the pinned toolchain has no environment `{TOOLS}`"));
            let help =
                format!("list the compilers and build tools under [pinned.environments.{TOOLS}]");
            return Err(problem.at(table).help(help).into());
        }

        let settings = ToolchainSettings {
            sysroot: written.sysroot,
            link_flags: written.link_flags,
            runs_on: written.runs_on,
        };
        Ok(Self {
            settings,
            linked_in: written.linked_in,
            environments,
            lock_path,
        })
    }

    pub fn environment(&self, name: &str) -> Result<&Environment, Problem> {
        self.environments.get(name).ok_or_else(|| {
            Problem::new(format!("the pinned toolchain has no environment `{name}`"))
                .suggest(name, self.environments.keys())
        })
    }
}

fn resolve_all(locked: LockedEnvironment, lock: &TextFile) -> Result<Vec<Package>, Problem> {
    let mut packages = Vec::new();
    for package in locked.packages {
        let offset = lock.text.find(&package.url).unwrap_or_default();
        let damaged = |reason| {
            Problem::new(reason)
                .at(lock.place(offset))
                .help(format!("delete this file, and {REFRESH}"))
        };
        packages.push(package.resolve().map_err(damaged)?);
    }
    Ok(packages)
}

impl Environment {
    pub fn packages(&self) -> Result<&[Package], Problem> {
        self.packages.as_deref().ok_or_else(|| {
            Problem::new(format!(
                "the lock file does not match the packages of `{}`",
                self.name
            ))
            .at(self.place.clone())
            .help(REFRESH)
        })
    }

    pub fn package(&self, name: &str) -> Result<&Package, Problem> {
        let packages = self.packages()?;
        packages
            .iter()
            .find(|package| package.name == name)
            .ok_or_else(|| {
                Problem::new(format!(
                    "the environment `{}` has no package `{name}`",
                    self.name
                ))
                .at(self.place.clone())
                .suggest(name, packages.iter().map(|package| &package.name))
            })
    }

    /// A hash of all that decides what the environment's folder holds.
    pub fn identity(&self) -> Result<Digest> {
        let hashes: Vec<Digest> = self.packages()?.iter().map(Package::sha256).collect();
        let mut identity = Digest::of_json(&(hashes, &self.omit, &self.links))?;
        // Without these keys, an environment keeps the identity under which caches hold it.
        if !self.strip.is_empty() {
            identity = Digest::of_json(&(identity, &self.strip))?;
        }
        if !self.empty.is_empty() {
            identity = Digest::of_json(&(identity, "empty", &self.empty))?;
        }
        Ok(identity)
    }
}

impl Package {
    pub fn sha256(&self) -> Digest {
        self.pin.archives[0].sha256
    }
}
