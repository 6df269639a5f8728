//! What differs between two SDKs, by their manifests.

use super::manifest::{Component, Manifest, Origin};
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

fn named<'a>(
    kind: Kind,
    map: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = ((Kind, Option<String>), Value)> + 'a {
    map.iter()
        .map(move |(name, value)| ((kind, Some(name.clone())), json!(value)))
}

fn sdk_facts(manifest: &Manifest) -> Facts {
    let plain = [
        (Kind::Release, json!(manifest.release)),
        (Kind::Version, json!(manifest.version)),
        (Kind::Targets, json!(gfx::join(&manifest.targets, ", "))),
        (
            Kind::Role,
            json!(if manifest.runtime_only {
                "runtime only"
            } else {
                "full SDK"
            }),
        ),
        (
            Kind::Size,
            json!(total(manifest.files.values().map(|node| node.size()))),
        ),
    ];
    let plain = plain.into_iter().map(|(kind, value)| ((kind, None), value));
    plain
        .chain(named(Kind::Requires, &manifest.requires))
        .chain(named(Kind::Skipped, &manifest.skipped))
        .collect()
}

fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn component_facts(component: &Component, other: &Component) -> Facts {
    let source = match &component.origin {
        Origin::Archive { sha256, .. } => format!("archive {sha256}"),
        Origin::Host { identity } => format!("host {identity}"),
        Origin::Checkout { content } => format!("checkout {content}"),
        Origin::Recipe => "recipe".into(),
    };
    let names = component.patches.iter().map(|patch| patch.name.as_str());
    let shared: Vec<_> = names
        .filter(|name| other.patches.iter().any(|it| it.name == *name))
        .collect();
    let plain = [
        (Kind::Version, json!(component.version)),
        (Kind::Source, json!(source)),
        (Kind::PatchOrder, json!(shared.join(", "))),
        (Kind::Targets, json!(gfx::join(&component.targets, ", "))),
        (Kind::Depends, json!(component.depends.join(", "))),
        (Kind::License, json!(component.license)),
        (
            Kind::Role,
            json!(if component.in_sdk {
                "in the SDK"
            } else {
                "only built with"
            }),
        ),
        (Kind::Size, json!(component.size)),
    ];
    let patches = component
        .patches
        .iter()
        .map(|it| ((Kind::Patch, Some(it.name.clone())), json!(it.sha256)));
    let plain = plain.into_iter().map(|(kind, value)| ((kind, None), value));
    plain
        .chain(patches)
        .chain(named(Kind::Option, &component.options))
        .collect()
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

/// Facts about the whole SDK first, then each component's by name.
pub fn between(old: &Manifest, new: &Manifest) -> Vec<Difference> {
    let mut differences = compare(None, &sdk_facts(old), &sdk_facts(new));
    let names: BTreeSet<_> = old
        .components
        .iter()
        .chain(&new.components)
        .map(|it| it.name.as_str())
        .collect();
    for name in names {
        let pair = [old, new].map(|manifest| manifest.components.iter().find(|it| it.name == name));
        let presence = |it: &Component| Facts::from([((Kind::Component, None), json!(it.version))]);
        let [old, new] = match pair {
            [Some(old), Some(new)] => [component_facts(old, new), component_facts(new, old)],
            _ => pair.map(|it| it.map(presence).unwrap_or_default()),
        };
        differences.extend(compare(Some(name), &old, &new));
    }
    differences
}
