//! What differs between two SDKs, by their manifests.

use super::manifest::{Component, Manifest, Origin};
use crate::base::tree;
use crate::model::gfx;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// One fact that differs. `old` or `new` is null where an SDK lacks it.
#[derive(Serialize)]
pub struct Difference {
    /// Null for a fact about the whole SDK.
    pub component: Option<String>,
    pub kind: Kind,
    /// Which patch, option or library family.
    pub name: Option<String>,
    pub old: Value,
    pub new: Value,
}

/// What a fact is about. Differences are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// One that was added or removed; the value is its version.
    Component,
    Release,
    Version,
    Source,
    Patch,
    PatchOrder,
    Option,
    Targets,
    Depends,
    License,
    Role,
    Requires,
    Skipped,
    Size,
}

type Facts = BTreeMap<(Kind, Option<String>), Value>;

/// Facts of the kinds that there is only one of.
fn unnamed(facts: impl IntoIterator<Item = (Kind, Value)>) -> Facts {
    facts
        .into_iter()
        .map(|(kind, value)| ((kind, None), value))
        .collect()
}

/// A fact of this kind for each entry of `map`.
fn named<'a>(
    kind: Kind,
    map: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = ((Kind, Option<String>), Value)> + 'a {
    map.iter()
        .map(move |(name, value)| ((kind, Some(name.clone())), json!(value)))
}

fn sdk_facts(manifest: &Manifest) -> Facts {
    let role = if manifest.runtime_only {
        "runtime only"
    } else {
        "full SDK"
    };
    let size = tree::size(&manifest.files);
    let mut facts = unnamed([
        (Kind::Release, json!(manifest.release)),
        (Kind::Version, json!(manifest.version)),
        (Kind::Targets, json!(gfx::join(&manifest.targets, ", "))),
        (Kind::Role, json!(role)),
        (Kind::Size, json!(size)),
    ]);
    facts.extend(named(Kind::Requires, &manifest.requires));
    facts.extend(named(Kind::Skipped, &manifest.skipped));
    facts
}

/// The order of the patches counts only among those that `other` has too.
fn component_facts(component: &Component, other: &Component) -> Facts {
    let source = match &component.origin {
        Origin::Archive { sha256, .. } => format!("archive {sha256}"),
        Origin::Host { identity } => format!("host {identity}"),
        Origin::Checkout { content } => format!("checkout {content}"),
        Origin::Recipe => "recipe".into(),
    };
    let names = component.patches.iter().map(|patch| patch.name.as_str());
    let shared: Vec<_> = names
        .filter(|name| other.patches.iter().any(|patch| patch.name == *name))
        .collect();
    let role = if component.in_sdk {
        "in the SDK"
    } else {
        "only built with"
    };

    let mut facts = unnamed([
        (Kind::Version, json!(component.version)),
        (Kind::Source, json!(source)),
        (Kind::PatchOrder, json!(shared.join(", "))),
        (Kind::Targets, json!(gfx::join(&component.targets, ", "))),
        (Kind::Depends, json!(component.depends.join(", "))),
        (Kind::License, json!(component.license)),
        (Kind::Role, json!(role)),
        (Kind::Size, json!(component.size)),
    ]);
    for patch in &component.patches {
        facts.insert((Kind::Patch, Some(patch.name.clone())), json!(patch.sha256));
    }
    facts.extend(named(Kind::Option, &component.options));
    facts
}

/// The one fact that is compared for a component which an SDK lacks.
fn presence(component: Option<&Component>) -> Facts {
    unnamed(component.map(|component| (Kind::Component, json!(component.version))))
}

fn compare(component: Option<&str>, old: &Facts, new: &Facts) -> Vec<Difference> {
    let keys: BTreeSet<_> = old
        .keys()
        .chain(new.keys())
        .filter(|key| old.get(key) != new.get(key))
        .collect();
    let difference = |key: &(Kind, Option<String>)| Difference {
        component: component.map(str::to_owned),
        kind: key.0,
        name: key.1.clone(),
        old: old.get(key).cloned().unwrap_or_default(),
        new: new.get(key).cloned().unwrap_or_default(),
    };
    keys.into_iter().map(difference).collect()
}

/// All that differs: facts about the whole SDK first, then each component's by name.
pub fn between(old: &Manifest, new: &Manifest) -> Vec<Difference> {
    let mut differences = compare(None, &sdk_facts(old), &sdk_facts(new));
    let names: BTreeSet<_> = old
        .components
        .iter()
        .chain(&new.components)
        .map(|component| component.name.as_str())
        .collect();
    for name in names {
        let [old, new] = [old, new].map(|manifest| {
            manifest
                .components
                .iter()
                .find(|component| component.name == name)
        });
        let (old, new) = match (old, new) {
            (Some(old), Some(new)) => (component_facts(old, new), component_facts(new, old)),
            _ => (presence(old), presence(new)),
        };
        differences.extend(compare(Some(name), &old, &new));
    }
    differences
}
