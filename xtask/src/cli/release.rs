//! `quarry release`.

use super::Global;
use super::output::{print, print_json, print_table};
use super::patch::shared::locked_project;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::invocation;
use crate::engine::fetcher;
use crate::tools::patch::PatchContext;
use crate::tools::release::{self, NewRelease, Report};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a manifest for another ROCm version, and move each queue to it; repeat it to go on
    New(NewArgs),
}

#[derive(clap::Args)]
pub struct NewArgs {
    /// The new manifest
    name: String,
    /// The manifest that it extends [default: the one in use]
    #[arg(long, value_name = "MANIFEST")]
    from: Option<String>,
    /// The new version of ROCm
    #[arg(long, value_name = "V", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    version: String,
    /// Move only this source; may be repeated [default: all that follow ROCm's version]
    #[arg(long, value_name = "SOURCE")]
    only: Vec<String>,
    /// Where a source's new archive is, if not where its old URLs suggest; may be repeated
    #[arg(long = "url", value_name = "SOURCE=URL", value_parser = source_and_url)]
    urls: Vec<(String, String)>,
}

fn source_and_url(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((source, url)) if !source.contains(':') => Ok((source.to_owned(), url.to_owned())),
        _ => Err("write the source's name first, as in clr=https://…".to_owned()),
    }
}

pub fn run(global: &Global, ui: &Ui, Command::New(args): &Command) -> Result<()> {
    let global = Global {
        manifest: args.from.clone().or(global.manifest.clone()),
        ..global.clone()
    };
    let (project, _lock) = locked_project(&global, ui)?;
    let cache = global.cache()?;
    let context = PatchContext {
        project: &project,
        cache: &cache,
        fetcher: &fetcher::new(&cache, ui, false),
        ui,
    };

    let mut urls: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (source, url) in &args.urls {
        urls.entry(source).or_default().push(url.clone());
    }
    let wanted = NewRelease {
        name: &args.name,
        version: args.version.trim(),
        only: &args.only,
        urls,
    };
    let report = release::bring_up(&context, &wanted)?;
    if global.json {
        print_json(&report)?;
    } else {
        print_report(&report)?;
    }

    let tasks = tasks(&report, &args.name);
    ensure!(
        tasks.is_empty(),
        Problem::new(format!(
            "{} is not finished:\n{}",
            args.name,
            tasks.join("\n")
        ))
        .help("then repeat this command; what is done is kept")
    );
    let build = invocation::quarry_for(&args.name, "build --gfx auto");
    ui.note(format!("{} is ready to try: `{build}`", args.name));
    Ok(())
}

fn print_report(report: &Report) -> Result<()> {
    let sources = report.sources.iter().map(|source| {
        let version = if source.error.is_some() {
            "not found"
        } else {
            &source.version
        };
        [&source.name, &source.from, version].map(str::to_owned)
    });
    print_table(["source", "from", "to"], sources)?;
    if report.patches.is_empty() {
        return Ok(());
    }

    print("")?;
    let patches = report.patches.iter();
    let rows =
        patches.map(|patch| [&patch.component, &patch.name, patch.action].map(str::to_owned));
    print_table(["component", "patch", "action"], rows)
}

/// What is left for the user to do in the release `manifest`.
fn tasks(report: &Report, manifest: &str) -> Vec<String> {
    let mut tasks = Vec::new();
    for source in &report.sources {
        if let Some(error) = &source.error {
            let name = &source.name;
            let keep =
                invocation::quarry_for(manifest, format!("pin {name} --version {}", source.from));
            tasks.push(format!(
                "{name}: {error}\n  add `--url {name}=URL`, or keep the old version with `{keep}`"
            ));
        }
    }
    for patch in report
        .patches
        .iter()
        .filter(|patch| patch.action == "conflicts")
    {
        let component = &patch.component;
        let go_on =
            invocation::quarry_for(manifest, format!("patch rebase {component} --continue"));
        tasks.push(format!(
            "{component}: {} conflicts; mend it in edit/{component}@{manifest}/source, and run `{go_on}`",
            patch.name
        ));
    }
    tasks
}
