//! A pin: a file known by its hash, and the places that it can come from.

use crate::base::digest::Digest;
use crate::base::location::Location;
use crate::base::paths::InnerPath;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Pin {
    pub name: String,
    pub version: String,
    /// Interchangeable archives, the preferred one first. There is at least one.
    pub archives: Vec<Archive>,
}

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
