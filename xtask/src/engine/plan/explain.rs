//! Why a step must be rebuilt: the difference between two descriptions of its inputs.
//!
//! The key is the hash of the same description, so the reason cannot disagree with it.

use super::key::NOT_BUILT;
use crate::base::tree::{self, Change};
use serde_json::Value;
use std::collections::BTreeMap;

/// What differs between two descriptions, in words. Dependencies not yet built are left out.
pub fn differences(old: &Value, new: &Value) -> Vec<String> {
    let (before, after) = (flatten(old), flatten(new));
    let shown = |value: Option<&&Value>| {
        let text = value.map(|value| value.as_str().map_or(value.to_string(), str::to_owned))?;
        Some(text.replace(['"', '[', ']'], "")).filter(|text| text.len() < 60 && !text.is_empty())
    };
    let mut differences = Vec::new();
    for (what, change) in tree::changes(&before, &after) {
        match (change, shown(before.get(what)), shown(after.get(what))) {
            (Change::Modified, _, Some(to)) if to == NOT_BUILT => {}
            (Change::Modified, Some(from), Some(to)) => {
                differences.push(format!("{what} changed from {from} to {to}"))
            }
            _ => differences.push(format!("{what} {change}")),
        }
    }
    if differences.is_empty() && old["patches"] != new["patches"] {
        differences.push("the order of the patches changed".to_owned());
    }
    differences
}

fn flatten(description: &Value) -> BTreeMap<String, &Value> {
    let mut flat = BTreeMap::new();
    let mut pending = vec![(String::new(), description)];
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Array(patches) if path == "patches" => {
                flat.extend(patches.iter().map(|it| {
                    (
                        format!("patch {}", it["name"].as_str().unwrap_or_default()),
                        it,
                    )
                }));
            }
            Value::Object(fields) if path != "source" => {
                let parent = if path == "method" { "" } else { &path };
                pending.extend(fields.iter().map(|(name, value)| {
                    (format!("{parent} {name}").trim_start().to_owned(), value)
                }));
            }
            _ => drop(flat.insert(path, value)),
        }
    }
    flat
}
