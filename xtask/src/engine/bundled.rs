//! Other people's packages whose files ship inside a component, for the bill of materials.

use crate::base::digest::Digest;
use crate::model::project::pinned::Package;
use serde::{Deserialize, Serialize};

/// A package of a distribution, or of the pinned toolchain, that a component holds files of.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BundledPackage {
    pub name: String,
    pub version: String,
    pub license: Option<String>,
    /// The hash of a pinned package. One from the machine has none.
    pub sha256: Option<Digest>,
}

impl From<&Package> for BundledPackage {
    fn from(package: &Package) -> Self {
        Self {
            name: package.name.clone(),
            version: package.pin.version.clone(),
            license: package.license.clone(),
            sha256: Some(package.sha256()),
        }
    }
}

/// Where a component lists its bundled packages, among its files.
pub fn list_path(component: &str) -> String {
    format!("share/quarry/bundled/{component}.json")
}
