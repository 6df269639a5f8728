//! `quarry pin NAME --version V`.

use crate::base::events::Ui;
use crate::base::pin::Pin;
use crate::cli::Global;
use crate::cli::output::{print, print_json};
use crate::cli::patch::check::print_findings;
use crate::cli::patch::shared::locked_project;
use crate::sys::fetch::Fetcher;
use crate::tools::patch::PatchContext;
use crate::tools::pin::impact::Impact;
use crate::tools::pin::update::{self, NewPin};
use anyhow::Result;
use serde_json::json;

pub fn run(global: &Global, ui: &Ui, wanted: &NewPin) -> Result<()> {
    let (old_project, _lock) = locked_project(global, ui)?;
    let cache = global.cache()?;
    let fetcher = Fetcher::new(&cache, ui, false);
    let is_changed = update::update(&old_project, &cache, &fetcher, ui, wanted)?;

    // Read again, with the manifest as it is now.
    let project = global.project()?;
    let context = PatchContext {
        project: &project,
        cache: &cache,
        fetcher: &fetcher,
        ui,
    };
    let pin = &project.manifest.sources[wanted.name];
    let impact = Impact::of(&context, pin, is_changed)?;

    if global.json {
        print_as_json(pin, &impact)
    } else {
        print_as_text(pin, &impact)
    }
}

fn print_as_json(pin: &Pin, impact: &Impact) -> Result<()> {
    let archive = &pin.archives[0];
    let urls: Vec<String> = archive.urls.iter().map(ToString::to_string).collect();
    print_json(&json!({
        "name": pin.name,
        "version": pin.version,
        "sha256": archive.sha256,
        "urls": urls,
        "patches": impact.findings,
        "rebuilt": impact.rebuilt,
        "maybe": impact.maybe_rebuilt,
    }))
}

fn print_as_text(pin: &Pin, impact: &Impact) -> Result<()> {
    let Pin { name, version, .. } = pin;
    let sha256 = pin.archives[0].sha256;
    print(format!("pinned {name} {version} with SHA-256 {sha256}"))?;
    if !impact.findings.is_empty() {
        print_findings(&impact.findings)?;
    }

    if impact.rebuilt.is_empty() {
        print("will be rebuilt: nothing")?;
    } else {
        print(format!("will be rebuilt: {}", impact.rebuilt.join(", ")))?;
    }
    if !impact.maybe_rebuilt.is_empty() {
        let names = impact.maybe_rebuilt.join(", ");
        print(format!("and, if what they see of it changes: {names}"))?;
    }
    Ok(())
}
