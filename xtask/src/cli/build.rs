//! `quarry build`.

use super::Global;
use super::output::{print, print_json};
use super::request::{Planned, RequestArgs, RunArgs};
use crate::base::error::{Problem, bullets};
use crate::base::events::{Ending, Event, Ui};
use crate::base::tree;
use crate::engine::build::{self, Context, Task};
use crate::engine::host::packages;
use crate::engine::plan::Step;
use crate::engine::plan::inputs::{Inputs, Product};
use crate::engine::remote::slurm;
use crate::engine::schedule::forecast::Built;
use crate::engine::schedule::jobs::Jobs;
use crate::engine::schedule::{self, Outcome};
use crate::engine::sdk::contents::Contents;
use crate::engine::sdk::folder::SdkFolder;
use crate::sys::cache::Cache;
use crate::sys::fetch::Fetcher;
use crate::sys::{capacity, process};
use anyhow::{Context as _, Result, bail};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RequestArgs,
    /// The SDK's folder [default: out/sdk-<gfx>]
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

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let (project, cache) = (global.project()?, global.cache()?);
    let planned = args.request.plan(&project, &cache, ui, &args.run)?;
    let plan = &planned.plan;
    let default_out = || PathBuf::from(format!("out/sdk-{}", planned.request.label));
    let claim = || SdkFolder::claim(&cache, &args.out.clone().unwrap_or_else(default_out));
    let mut folder = (!args.no_sdk).then(claim).transpose()?;
    let fetcher = Fetcher::new(&cache, ui, args.run.offline);
    let context = context(&planned, &cache, &fetcher, ui, &args.run)?;
    let outcomes = execute(&context)?;

    let mut differences = BTreeMap::new();
    let mut finish = || -> Result<()> {
        let results = results(&context, &outcomes)?;
        let has_waited = outcomes
            .iter()
            .any(|outcome| matches!(outcome, Outcome::Built { .. }));
        if let Some(folder) = &mut folder {
            folder.assemble(&Contents::new(&project, plan, &results)?, has_waited)?;
        }
        if args.check {
            differences = rebuild(&context, &results, &args.request.selection.components)?;
        }
        Ok(())
    };
    let finished = finish();
    let sdk = folder
        .as_ref()
        .filter(|_| finished.is_ok())
        .map(|folder| folder.path.to_string_lossy());
    if global.json {
        let rows = super::plan::rows(
            plan,
            outcomes.iter().map(|it| (it.action(), it.reason())),
            "skipped",
        );
        let mut result =
            serde_json::json!({ "targets": plan.targets, "components": rows, "sdk": sdk });
        if args.check {
            result["differences"] = serde_json::json!(differences);
        }
        print_json(&result)?;
    } else if let Some(sdk) = sdk {
        print(sdk)?;
    }
    if !differences.is_empty() {
        let lines = differences
            .iter()
            .flat_map(|(name, files)| files.iter().map(move |file| format!("{name}: {file}")));
        bail!(
            Problem::new(format!(
                "a second build gave other bytes:{}",
                bullets(lines)
            ))
            .help("look for dates, random names or folder order in how these files are made")
        );
    }
    finished
}

pub fn context<'a>(
    planned: &'a Planned,
    cache: &'a Cache,
    fetcher: &'a Fetcher,
    ui: &'a Ui,
    run: &RunArgs,
) -> Result<Context<'a>> {
    // Other hosts' builds are found without tools; each step that is built checks for its own.
    if !planned.host.missing.is_empty() && !run.remote.accept_remote_host {
        bail!(packages::report(&planned.host.missing));
    }
    process::stop_on_signals(|| {
        // Held to the end, so that no cancelled job is reported as failed.
        std::mem::forget(slurm::cancel_all());
        eprintln!("\ninterrupted; the same command resumes with the objects already compiled")
    })?;
    Ok(Context {
        plan: &planned.plan,
        cache,
        host: &planned.host,
        view: std::sync::OnceLock::new(),
        environments: Default::default(),
        fetcher,
        remote: planned.remote.as_ref(),
        slurm: planned.slurm.as_ref(),
        jobs: Jobs::new(
            cache,
            run.jobs.map_or_else(capacity::default_jobs, usize::from),
        )?,
        ui,
        timeline: Default::default(),
        sandboxed: planned.sandboxed,
        host_ninja_has_jobserver: planned.host_ninja_has_jobserver,
        offline: run.offline,
        keep_going: run.keep_going,
        stopped: false.into(),
    })
}

pub fn execute(context: &Context) -> Result<Vec<Outcome>> {
    let plan = context.plan;
    for skipped in &plan.skipped {
        context
            .ui
            .warn(format!("skipping {}: {}", skipped.name, skipped.reason));
    }
    for (step, limitation) in plan
        .steps
        .iter()
        .filter_map(|step| Some((step, step.limitation.as_ref()?)))
    {
        context.ui.warn(format!(
            "{} is not built for every target: {limitation}",
            step.name()
        ));
    }
    let (forecasts, products) = context.finder().gather(plan, context.sandboxed)?;
    let outcomes = match context.slurm {
        Some(slurm) => slurm.run(context, forecasts, products)?,
        None => schedule::run(context, forecasts, products)?,
    };
    crate::engine::report::write(context, &outcomes);
    let has_built = outcomes
        .iter()
        .any(|outcome| matches!(outcome, Outcome::Built { .. }));
    for built in outcomes.iter().filter_map(Outcome::built) {
        built.entry.touch();
        // Linking files into work folders changed their stamps; the next run need not pay for it.
        if has_built && !built.entry.is_intact()? {
            bail!(
                Problem::new("a stored build was damaged during this run")
                    .help("run the same command again")
            );
        }
    }
    Ok(outcomes)
}

/// Every step's result, or an error that names the steps that failed.
pub fn results<'a>(context: &Context, outcomes: &'a [Outcome]) -> Result<Vec<&'a Built>> {
    outcomes
        .iter()
        .map(Outcome::built)
        .collect::<Option<_>>()
        .with_context(|| {
            let steps = context.plan.steps.iter().zip(outcomes);
            let failed: Vec<_> = steps
                .filter(|(_, outcome)| matches!(outcome, Outcome::Failed(_)))
                .map(|(step, _)| step.name())
                .collect();
            format!(
                "no SDK was made, because these failed: {}",
                failed.join(", ")
            )
        })
}

/// The task of one step, once every step of the plan has its result.
pub fn task_after<'a>(
    context: &'a Context,
    results: &[&Built],
    index: usize,
    step: &'a Step,
) -> Result<Task<'a>> {
    let mut products = vec![None; results.len()];
    for (index, step) in context.plan.steps.iter().enumerate() {
        products[index] = Some(Product::new(step, &results[index].entry.output, &products)?);
    }
    Ok(Task {
        index,
        step,
        inputs: Inputs::new(context.plan, step, &products, context.sandboxed),
        entries: results
            .iter()
            .map(|built| built.entry.clone())
            .enumerate()
            .collect(),
        urgency: 0,
    })
}

/// The files that come out differently in a second build, by component.
fn rebuild(
    context: &Context,
    results: &[&Built],
    names: &[String],
) -> Result<BTreeMap<String, Vec<String>>> {
    let plan = context.plan;
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    context.stopped.store(false, Ordering::Relaxed);
    context.send(Event::Planned {
        steps: plan
            .steps
            .iter()
            .filter(|step| is_wanted(step.name()))
            .count(),
        cached: 0,
    });
    let mut differences = BTreeMap::new();
    for (index, step) in plan
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| is_wanted(step.name()))
    {
        let task = task_after(context, results, index, step)?;
        let again = build::rebuild(context, &task).with_context(|| step.name().to_owned())?;
        context.send(Event::Ended {
            component: step.name(),
            ending: Ending::Built,
        });
        let changes = tree::changes(&results[index].entry.output.tree, &again);
        if changes.is_empty() {
            context
                .ui
                .note(format!("{}: the second build is identical", step.name()));
        } else {
            differences.insert(
                step.name().to_owned(),
                changes.iter().map(|(path, _)| path.to_string()).collect(),
            );
        }
    }
    context.send(Event::Over);
    Ok(differences)
}
