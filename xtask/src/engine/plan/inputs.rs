//! The description of a step's inputs. Its hash is the cache key, and the difference between
//! two of them is the reason for a rebuild, so the two cannot disagree.

use super::{Plan, Source, Step};
use crate::base::digest::Digest;
use crate::base::pin::Archive;
use crate::base::tree::{self, Change};
use crate::model::project::DependencyKind;
use crate::sys::cache::store::Output;
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Raise this when a change to the executor can change what a build produces.
const BUILD_RULES: u32 = 1;
const OPEN: &str = "not built yet";

/// How much of its dependencies' shared libraries a build depended on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reliance {
    /// It only linked against them.
    Interface,
    /// It ran or embedded one.
    Content,
}

/// A built step as its dependents see it, with all that it needs to run.
#[derive(Clone, Copy)]
pub struct Product {
    interface: Digest,
    content: Digest,
}

/// The steps of a plan that have been built or found, by index.
pub type Products = [Option<Product>];

impl Product {
    pub fn new(step: &Step, output: &Output, products: &Products) -> Result<Self> {
        let needed = step
            .dependencies
            .iter()
            .filter(|(_, kind)| *kind == DependencyKind::Runtime);
        let (mut interfaces, mut contents): (Vec<_>, Vec<_>) = needed
            .filter_map(|(index, _)| products[*index])
            .map(|it| (it.interface, it.content))
            .unzip();
        interfaces.sort();
        contents.sort();
        let content = Digest::of_json(&(output.content, contents))?;
        let interface = if step.is_toolchain {
            content
        } else {
            Digest::of_json(&(output.interface, interfaces))?
        };
        Ok(Self { interface, content })
    }
}

/// A step's inputs, but for the two that are known only once it has been built.
pub struct Inputs<'a> {
    step: &'a Step<'a>,
    dependencies: Vec<(&'a str, DependencyKind, Option<Product>)>,
    sandboxed: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(plan: &'a Plan, step: &'a Step, products: &Products, sandboxed: bool) -> Self {
        let dependencies = step
            .dependencies
            .iter()
            .map(|(it, kind)| (plan.steps[*it].name(), *kind, products[*it]));
        Self {
            step,
            dependencies: dependencies.collect(),
            sandboxed,
        }
    }

    /// The dependencies that are not built yet.
    pub fn open(&self) -> Vec<&'a str> {
        self.dependencies
            .iter()
            .filter(|(_, _, product)| product.is_none())
            .map(|(name, _, _)| *name)
            .collect()
    }

    pub fn describe(&self, archive: Option<&Archive>, reliance: Reliance) -> Result<Value> {
        let mut description = serde_json::to_value(&self.step.spec)?;
        description["rules"] = json!(BUILD_RULES);
        description["sandbox"] = json!(self.sandboxed);
        description["source"] = match &self.step.source {
            Source::Checkout(checkout) => json!({ "checkout": checkout.content }),
            Source::Pinned(_) | Source::None => json!(archive),
        };
        let embeds = self.step.component.recipe.embeds_dependencies;
        for (name, kind, product) in &self.dependencies {
            let seen = product.map(|it| {
                if embeds || reliance == Reliance::Content {
                    it.content
                } else {
                    it.interface
                }
            });
            let group = if *kind == DependencyKind::Runtime {
                "dependency"
            } else {
                "build dependency"
            };
            description[group][name] = seen.map_or(json!(OPEN), |digest| json!(digest));
        }
        Ok(description)
    }

    /// Every description under which a usable build may be stored, with its archive.
    pub fn candidates(&self) -> Result<Vec<(Option<&'a Archive>, Value)>> {
        let archives = self
            .step
            .pin()
            .map_or(vec![None], |pin| pin.archives.iter().map(Some).collect());
        let mut candidates = Vec::new();
        for archive in archives {
            for reliance in [Reliance::Interface, Reliance::Content] {
                candidates.push((archive, self.describe(archive, reliance)?));
            }
        }
        // With the pinned toolchain a sandboxed build is the same on every machine, so one that
        // allows no sandbox takes it first.
        if !self.sandboxed && self.step.spec.pinned.is_some() {
            let own = candidates.clone();
            for (_, description) in &mut candidates {
                description["sandbox"] = json!(true);
            }
            candidates.extend(own);
        }
        candidates.dedup_by(|one, other| one.1 == other.1);
        Ok(candidates)
    }

    /// What stays the same for as long as compiled objects are worth keeping.
    pub fn shape(&self) -> Result<Digest> {
        let mut description = self.describe(None, Reliance::Interface)?;
        for changing in [
            "patches",
            "source",
            "install",
            "dependency",
            "build dependency",
        ] {
            description[changing] = Value::Null;
        }
        Digest::of_json(&description)
    }
}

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
            (Change::Modified, _, Some(to)) if to == OPEN => {}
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
