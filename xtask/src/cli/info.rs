//! `quarry info`.

use super::Global;
use super::output::{print, print_json, print_table};
use crate::base::size::Size;
use crate::base::tree;
use crate::engine::sdk::manifest::{Component, Manifest, Origin};
use crate::model::gfx;
use crate::tools::install::receipt::Receipt;
use crate::tools::sdk_manifest;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, a tarball, or its manifest.json
    #[arg(value_name = "SDK")]
    sdk: PathBuf,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let manifest = sdk_manifest::read(&args.sdk, || global.cache())?;
    let receipt = Receipt::read(&args.sdk)?;
    let size = tree::size(&manifest.files);
    if global.json {
        return print_json(&json!({
            "release": manifest.release,
            "version": manifest.version,
            "targets": manifest.targets,
            "runtime-only": manifest.runtime_only,
            "size": size,
            "requires": manifest.requires,
            "installed-from": receipt.as_ref().map(|receipt| &receipt.origin.index),
            "installed": receipt.as_ref().map(|receipt| &receipt.sdk),
            "components": manifest.components,
            "skipped": manifest.skipped,
        }));
    }

    print_summary(&manifest, size, receipt.as_ref())?;
    print("")?;
    let mut components: Vec<_> = manifest.components.iter().collect();
    components.sort_by_key(|component| !component.in_sdk);
    let rows = components.iter().map(|component| row(component));
    print_table(["component", "version", "size", "patches", "origin"], rows)?;

    for component in components {
        if component.patches.is_empty() && component.options.is_empty() {
            continue;
        }
        print(format!("\n{}:", component.name))?;
        for (name, value) in &component.options {
            print(format!("  option {name}={value}"))?;
        }
        for patch in &component.patches {
            print(format!("  {}", patch.name))?;
        }
    }
    Ok(())
}

fn print_summary(manifest: &Manifest, size: u64, receipt: Option<&Receipt>) -> Result<()> {
    let line = |label: &str, text: String| print(format!("{label:<11}{text}"));
    let kind = if manifest.runtime_only {
        ", runtime only"
    } else {
        ""
    };
    line(
        "version",
        format!("{} (manifest {}){kind}", manifest.version, manifest.release),
    )?;
    line("targets", gfx::join(&manifest.targets, ", "))?;
    line("size", Size(size).to_string())?;

    let requires = manifest.requires.iter();
    let requires: Vec<_> = requires
        .map(|(family, version)| format!("{family} {version}"))
        .collect();
    if !requires.is_empty() {
        line("needs", requires.join(", "))?;
    }
    if let Some(Receipt { origin, sdk, .. }) = receipt {
        let channel = sdk.channel.as_str();
        line(
            "installed",
            format!("{} from {}, channel {channel}", sdk.file, origin.index),
        )?;
    }
    for (name, reason) in &manifest.skipped {
        line("left out", format!("{name}: {reason}"))?;
    }
    Ok(())
}

fn row(component: &Component) -> [String; 5] {
    let size = if component.in_sdk {
        Size(component.size).to_string()
    } else {
        "build only".to_owned()
    };
    let origin = match &component.origin {
        Origin::Archive { sha256, urls } => match urls.last() {
            Some(url) => format!("{url} ({})", sha256.short()),
            None => format!("a local archive ({})", sha256.short()),
        },
        Origin::Host { identity } => format!("the machine that built it ({})", identity.short()),
        Origin::Checkout { content } => format!("a checkout ({})", content.short()),
        Origin::Recipe => "its recipe".to_owned(),
    };
    let patches = component.patches.len().to_string();
    [
        component.name.clone(),
        component.version.clone(),
        size,
        patches,
        origin,
    ]
}
