//! A pin: a file known by its hash, and the places that it can come from.

use crate::base::digest::Digest;
use crate::base::error::Place;
use crate::base::git::GitCommit;
use crate::base::location::Location;
use crate::base::paths::InnerPath;
use crate::base::text::TextFile;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use toml::Spanned;

/// A source at one version, as a manifest fixes it.
#[derive(Clone)]
pub struct Pin {
    pub name: String,
    pub version: String,
    /// Interchangeable archives, the preferred one first. There is at least one.
    pub archives: Vec<Archive>,
}

impl Pin {
    /// Its commit, if it is a git source.
    pub fn git(&self) -> Option<&GitCommit> {
        self.archives.first()?.git()
    }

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
    /// The table that it comes from.
    #[serde(skip)]
    pub written: Option<Written>,
}

impl Archive {
    /// The file with this hash at one URL, which no manifest names.
    pub fn new(sha256: Digest, url: Location) -> Self {
        Self {
            version: None,
            sha256,
            urls: vec![url],
            layout: BTreeMap::new(),
            written: None,
        }
    }

    /// The commit whose tree it is, if it is not a file that someone serves.
    pub fn git(&self) -> Option<&GitCommit> {
        match self.urls.first()? {
            Location::Git(commit) => Some(commit),
            _ => None,
        }
    }
}

/// Where something is written. Its line is looked for only when an error needs it.
#[derive(Clone)]
pub struct Written {
    file: Arc<TextFile>,
    offset: usize,
}

impl Written {
    /// The place of a key or value that was parsed from `file`.
    pub fn new<T>(file: &Arc<TextFile>, value: &Spanned<T>) -> Self {
        Self {
            file: Arc::clone(file),
            offset: value.span().start,
        }
    }

    /// The file, as messages name it.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// The line.
    pub fn place(&self) -> Place {
        self.file.place(self.offset)
    }
}
