//! `.quarry/install.json`: where an installed SDK came from, and so where its upgrades come from.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::files;
use crate::base::size::MIB;
use crate::base::text::{FormatVersion, read_limited};
use crate::engine::sdk::manifest::INSTALL_STATE;
use crate::sys::signing::PublicKey;
use crate::tools::publish::date::Date;
use crate::tools::publish::index::{Channel, Index};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// All that an installed SDK knows of itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Receipt {
    pub format: FormatVersion,
    pub origin: Origin,
    pub sdk: Installed,
    /// The SDK in `.quarry/previous`.
    pub previous: Option<Previous>,
}

/// The index that is followed. A rollback leaves this as it is, so that it never weakens a check.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Origin {
    /// Its address, without any password or token.
    pub index: String,
    pub public_key: Option<String>,
    /// The latest state of it that has been seen.
    pub seen: Age,
}

/// How far an index had got.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Age {
    serial: u64,
    /// The date of its newest SDK.
    newest: Option<Date>,
}

/// One SDK, and what was asked for to get it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub gfx: Vec<String>,
    pub channel: Channel,
    pub set: String,
    pub runtime: bool,
    pub version: String,
    pub date: Date,
    pub file: String,
    pub sha256: Digest,
}

/// The SDK that the folder held before.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Previous {
    /// `None` for one that was built there, or installed by a Quarry that left no receipt.
    pub sdk: Option<Installed>,
    /// The hash of its files when it was put aside.
    pub tree: Digest,
}

impl Age {
    /// How far `index` has got.
    pub fn of(index: &Index) -> Self {
        Self {
            serial: index.serial,
            newest: index.sdks.first().map(|entry| entry.date.clone()),
        }
    }

    /// An index that was started anew counts from 1 again, but soon has a later SDK.
    pub fn is_before(&self, other: &Self) -> bool {
        self.serial < other.serial && self.newest <= other.newest
    }
}

impl Origin {
    /// The key that the index must be signed with.
    pub fn key(&self) -> Result<Option<PublicKey>> {
        self.public_key.as_deref().map(PublicKey::load).transpose()
    }
}

impl Receipt {
    fn path(folder: &Path) -> PathBuf {
        folder.join(INSTALL_STATE).join("install.json")
    }

    /// The receipt of the SDK in `folder`, if it has one. A damaged one is an error, since going on
    /// without it would drop the key.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = Self::path(folder);
        if !path.exists() {
            return Ok(None);
        }
        match serde_json::from_slice(&read_limited(&path, MIB)?) {
            Ok(receipt) => Ok(Some(receipt)),
            Err(error) => bail!(
                Problem::new(format!("cannot read {}: {error}", path.display()))
                    .help("delete that file, and run `quarry install` again with the index's key")
            ),
        }
    }

    /// Like `read`, for commands that cannot do without.
    pub fn require(folder: &Path) -> Result<Self> {
        let problem = || {
            Problem::new(format!(
                "{} has no record of where it came from",
                folder.display()
            ))
            .help("run `quarry install --from INDEX --gfx LIST` on it once")
        };
        Ok(Self::read(folder)?.ok_or_else(problem)?)
    }

    /// Writes it into the SDK in `folder`, in one step.
    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write_json(&Self::path(folder), self)
    }
}
