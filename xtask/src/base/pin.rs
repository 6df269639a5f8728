//! A pin: a file known by its hash, and the places that it can come from.

use crate::base::digest::Digest;
use crate::base::location::Location;
use crate::base::paths::InnerPath;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A source at one version, as a manifest fixes it.
#[derive(Clone)]
pub struct Pin {
    pub name: String,
    pub version: String,
    /// Interchangeable archives, the preferred one first. There is at least one.
    pub archives: Vec<Archive>,
}

impl Pin {
    /// The version of one of its archives.
    pub fn version_of<'a>(&'a self, archive: &'a Archive) -> &'a str {
        archive.version.as_deref().unwrap_or(&self.version)
    }
}

/// One file that holds a pinned source. All its URLs give the same bytes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    /// Where an alternative is not of the pin's version.
    #[serde(default, skip_serializing)]
    pub version: Option<String>,
    pub sha256: Digest,
    #[serde(skip_serializing)]
    pub urls: Vec<Location>,
    /// Paths in the archive and their places in the source tree. Empty keeps all as it is.
    #[serde(default)]
    pub layout: BTreeMap<InnerPath, InnerPath>,
}
