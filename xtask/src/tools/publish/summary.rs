//! What the index says of an SDK's components, and of how they differ from the SDK before.

use crate::base::digest::Digest;
use crate::base::tree::{self, Change, Tree};
use crate::engine::sdk::contents::Contents;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The components of an SDK, by name.
pub type Components = BTreeMap<String, Component>;

/// Enough of a component to say what changed. Hashes are cut short, as they are only compared.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    pub version: String,
    /// Each patch's hash, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub patches: BTreeMap<String, String>,
    /// The hash of its files.
    pub content: String,
}

/// How an SDK differs from the one that was the newest of its kind when it was published.
#[derive(Clone, Serialize, Deserialize)]
pub struct Changes {
    /// That SDK's name.
    pub since: String,
    pub lines: Vec<String>,
}

/// The components that `sdk` holds.
pub fn components(sdk: &Contents) -> Result<Components> {
    let mut trees: BTreeMap<&str, Tree> = BTreeMap::new();
    for (path, node) in &sdk.tree {
        if let Some(provider) = sdk.provider(path) {
            let tree = trees.entry(&provider.name).or_default();
            tree.insert(path.clone(), node.clone());
        }
    }

    let mut components = Components::new();
    for component in sdk.manifest.components.iter().filter(|part| part.in_sdk) {
        let patches = component.patches.iter();
        let summary = Component {
            version: component.version.clone(),
            patches: patches
                .map(|patch| (patch.name.clone(), patch.sha256.short()))
                .collect(),
            content: Digest::of_json(&trees.get(component.name.as_str()))?.short(),
        };
        components.insert(component.name.clone(), summary);
    }
    Ok(components)
}

/// One line for each component that differs.
pub fn differences(old: &Components, new: &Components) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, change) in tree::changes(old, new) {
        let what = match change {
            Change::Modified => how_it_changed(&old[name], &new[name]),
            Change::Added | Change::Removed => change.to_string(),
        };
        lines.push(format!("{name}: {what}"));
    }
    lines
}

fn how_it_changed(old: &Component, new: &Component) -> String {
    let mut parts = Vec::new();
    if old.version != new.version {
        parts.push(format!("from {} to {}", old.version, new.version));
    }
    for (patch, change) in tree::changes(&old.patches, &new.patches) {
        parts.push(format!("{patch} {change}"));
    }
    if parts.is_empty() {
        return "other files, from the same version and patches".to_owned();
    }
    parts.join("; ")
}
