//! `quarry build`.

use super::Global;
use super::output::{print_json, print_path};
use super::plan::result_rows;
use super::request::{RequestArgs, RunArgs};
use super::sdk_place;
use crate::base::error::{Problem, bullets};
use crate::base::events::Ui;
use crate::engine::fetcher;
use crate::engine::run::Run;
use crate::engine::schedule;
use crate::engine::sdk::contents::Contents;
use crate::engine::sdk::folder::SdkFolder;
use crate::engine::status::StepResult;
use crate::model::project::Project;
use anyhow::{Result, bail};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The arguments of `quarry build`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RequestArgs,
    /// The SDK's folder [default: out/sdk-<gfx>, or one beside it if that has more components;
    /// below out/<manifest> for a manifest that is not the default]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Then build the named components (or all) again from nothing, and list the files that differ
    #[arg(long)]
    check: bool,
    /// Only fill the cache
    #[arg(long, conflicts_with = "out")]
    no_sdk: bool,
    #[command(flatten)]
    run: RunArgs,
}

/// Builds what is not cached, assembles the SDK, and prints its folder.
pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let project = global.project()?;
    let cache = global.cache()?;
    let request = RequestArgs {
        takes_drafts: !args.check,
        ..args.request.clone()
    };
    let planned = request.plan(&project, &cache, ui, &args.run)?;
    let plan = &planned.plan;
    let place = args.request.place(&project, &cache, &planned, &args.run)?;
    let mut folder = None;
    if !args.no_sdk {
        let out = project.default_folder("out");
        let label = &planned.request.label;
        let selection = &args.request.selection;
        let path = sdk_place::choose(args.out.as_deref(), &out, label, selection, plan, ui);
        folder = Some(SdkFolder::claim(&cache, &path)?);
    }

    let fetcher = fetcher::new(&cache, ui, args.run.offline);
    let run = args.run.start(&planned, &cache, &fetcher, ui)?;
    let results = schedule::execute(&run, &place)?;
    // The steps' results are printed even if this fails.
    let finished = finish(&project, &run, &results, folder.as_mut(), args);

    let mut sdk = None;
    if finished.is_ok() {
        sdk = folder.as_ref().map(|folder| &folder.path);
    }

    if global.json {
        let sdk = sdk.map(|path| path.to_string_lossy());
        let rows = result_rows(plan, &results);
        let mut json = json!({ "targets": plan.targets, "components": rows, "sdk": sdk });
        if args.check {
            json["differences"] = json!(finished.as_ref().unwrap_or(&Differences::new()));
        }
        print_json(&json)?;
    } else if let Some(sdk) = sdk {
        print_path(sdk)?;
    }
    refuse_differences(&finished?)
}

/// The files that came out differently in a second build, by component.
type Differences = BTreeMap<String, Vec<String>>;

/// Assembles the SDK, and builds a second time if that was asked for.
fn finish(
    project: &Project,
    run: &Run,
    results: &[StepResult],
    folder: Option<&mut SdkFolder>,
    args: &Args,
) -> Result<Differences> {
    let built = run.all_built(results)?;
    if let Some(folder) = folder {
        let has_waited = results
            .iter()
            .any(|result| matches!(result, StepResult::Built { .. }));
        folder.assemble(&Contents::new(project, run.plan(), &built)?, has_waited)?;
    }
    if !args.check {
        return Ok(Differences::new());
    }
    run.check_reproducible(&built, &args.request.selection.components)
}

fn refuse_differences(differences: &Differences) -> Result<()> {
    let mut lines = Vec::new();
    for (name, files) in differences {
        lines.extend(files.iter().map(|file| format!("{name}: {file}")));
    }

    if !lines.is_empty() {
        let problem = Problem::new(format!(
            "a second build gave other bytes:{}",
            bullets(lines)
        ));
        bail!(
            problem
                .help("look for dates, random names or folder order in how these files are made")
        );
    }
    Ok(())
}
