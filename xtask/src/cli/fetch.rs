//! `quarry fetch`.

use super::Global;
use super::output::{print_json, print_table};
use super::request::SelectionArgs;
use crate::base::events::Ui;
use crate::sys::fetch::{Fetcher, mirror};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Checked, but every GPU needs the same sources
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    /// Make no connection; only check that all is there
    #[arg(long)]
    offline: bool,
    /// Also write the sources into this folder, each named by its SHA-256, for QUARRY_MIRROR
    #[arg(long, value_name = "DIR")]
    mirror: Option<std::path::PathBuf>,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let (project, cache) = (global.project()?, global.cache()?);
    if !args.gfx.is_empty() {
        project.gpus.request(&args.gfx.join(","))?;
    }

    // With Ninja whatever this machine has, since the cache may be carried to another.
    let pins = args.selection.for_any_machine(&project)?.pins(&project)?;
    let downloads = Fetcher::new(&cache, ui, args.offline).get_all(&pins)?;
    if let Some(folder) = &args.mirror {
        mirror::write(folder, downloads.values().map(|download| &**download))?;
        ui.note(format!(
            "{} now holds these sources; QUARRY_MIRROR puts it first",
            folder.display()
        ));
    }
    let sources = downloads.iter().map(|(name, download)| {
        let action = if download.origin.is_some() {
            "fetched"
        } else {
            "cached"
        };
        let version = project.manifest.sources[name].version_of(&download.archive);
        (name, version.to_owned(), action, download)
    });
    if global.json {
        let sources = sources.map(|(name, version, action, download)| {
            serde_json::json!({
                "name": name, "version": version, "action": action,
                "sha256": download.archive.sha256, "url": download.origin, "path": download.path,
            })
        });
        print_json(&serde_json::json!({ "sources": sources.collect::<Vec<_>>() }))
    } else {
        let rows = sources.map(|(name, version, action, it)| {
            [
                name.clone(),
                version.clone(),
                action.to_owned(),
                it.archive.sha256.to_string(),
            ]
        });
        print_table(["source", "version", "action", "sha256"], rows)
    }
}
