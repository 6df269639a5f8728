//! `quarry patch list`.

use super::shared::named_components;
use crate::cli::Global;
use crate::cli::output::{print, print_json};
use crate::model::project::queue::Patch;
use crate::tools::patch::header::Header;
use anyhow::Result;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    /// [default: all]
    #[arg(value_name = "COMPONENT")]
    components: Vec<String>,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let project = global.project()?;
    let mut patches = Vec::new();
    for component in named_components(&project, &args.components)? {
        for patch in &component.queue.patches {
            patches.push((component.name.as_str(), patch));
        }
    }

    if global.json {
        let patches: Vec<Value> = patches.into_iter().map(as_json).collect();
        return print_json(&json!({ "patches": patches }));
    }
    if patches.is_empty() {
        return print("no patches");
    }
    let blocks: Vec<String> = patches.into_iter().map(as_text).collect();
    print(blocks.join("\n\n"))
}

fn as_json((component, patch): (&str, &Patch)) -> Value {
    let header = Header::of(&patch.bytes);
    json!({
        "component": component,
        "name": patch.entry.name,
        "guards": patch.entry.guards,
        "exclusive": patch.entry.exclusive,
        "file": patch.path.to_string_lossy(),
        "inherited": patch.inherited.is_some(),
        "subject": header.subject,
        "reason": header.reason(),
        "author": header.author,
        "upstream-status": header.status(),
        "upstream-link": header.link(),
        "drop-when": header.field("drop-when"),
    })
}

fn as_text((component, patch): (&str, &Patch)) -> String {
    let header = Header::of(&patch.bytes);
    let mut targets = if patch.is_guarded() {
        patch.entry.guards.join(", ")
    } else {
        "all".to_owned()
    };
    if patch.entry.exclusive {
        targets += " (exclusive)";
    }
    let status = header.status().unwrap_or_default();
    let upstream = format!("{status} {}", header.link().unwrap_or_default());

    let mut from = String::new();
    if patch.inherited.is_some() {
        from = patch.shown(component);
    }

    let mut text = format!("{component}/{}", patch.entry.name);
    for (label, value) in [
        ("subject", header.subject.as_str()),
        ("from", &from),
        ("targets", &targets),
        ("reason", &header.reason()),
        ("upstream", upstream.trim()),
        ("drop when", header.field("drop-when").unwrap_or_default()),
    ] {
        if !value.is_empty() {
            text += &format!("\n  {label:9}  {value}");
        }
    }
    text
}
