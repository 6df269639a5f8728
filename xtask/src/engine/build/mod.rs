//! Builds one job: fetch, patch, build, audit, store.

mod builder;
mod diagnosis;
mod draft;
mod editor;
mod environment;
mod install;
mod log;
mod prebuilt;
mod rebuilt;
mod relink;
mod runner;
pub mod shell;
pub mod source;
mod systems;
pub mod testing;
pub mod watch;
mod watching;
mod workspace;

pub use builder::{Builder, STOPPED};
pub use workspace::folder_of as work_folder;

use super::audit;
use super::host::used::Snapshot;
use super::job::Job;
use super::plan::key::DependencyUse;
use super::plan::spec::Method;
use super::status::{Built, CacheStatus, StepResult};
use crate::base::events::Phase;
use crate::base::files;
use crate::base::pin::Archive;
use crate::base::tree::Tree;
use crate::sys::cache::store::Output;
use anyhow::{Result, ensure};
use draft::Reads;
use runner::{Restart, Runner};
use std::time::{Duration, Instant};
use watch::Usage;
use watching::Purpose;
use workspace::Workspace;

/// A finished, audited build that is still in its work folder.
struct Staged {
    output: Output,
    archive: Option<Archive>,
    dependency_use: DependencyUse,
    /// How long the work took, if no earlier objects helped.
    from_nothing: Option<Duration>,
}

/// Builds `job` and stores the result under its key.
pub fn run(builder: &Builder, job: &Job) -> Result<StepResult> {
    let mut workspace = Workspace::open(builder, job)?;
    // Jobs with one key share a work folder, so another run may just have built this one.
    let reason = match CacheStatus::local(builder.cache, &job.inputs, &mut Snapshot::default())? {
        CacheStatus::Cached(built) => return Ok(StepResult::Cached(built)),
        status => status.reason().to_owned(),
    };
    builder
        .ui
        .note(format!("{}: building: {reason}", job.name()));

    let has_ninja = matches!(
        job.spec().method,
        Method::Cmake { .. } | Method::Meson { .. }
    );
    let checkout = job.inputs.checkout();
    let drafted = checkout.filter(|checkout| checkout.takes_drafts && has_ninja);
    let purpose = drafted.map_or(Purpose::Build, |_| Purpose::Draft);
    let mut runner = Runner::new(builder, job, purpose)?;
    builder.announce(job, Phase::Source);

    let mut draft = None;
    if let Some(checkout) = drafted
        && workspace.keep_for_draft(job, checkout)?
    {
        draft = stage_draft(&mut runner, &mut workspace)?;
    }
    let drafts = builder.cache.drafts();
    let (staged, place) = match draft {
        Some(staged) => (staged, &drafts),
        None => (stage(&mut runner, &mut workspace)?, builder.cache),
    };

    builder.announce(job, Phase::Store);
    let inputs = job
        .inputs
        .key_inputs(staged.archive.as_ref(), staged.dependency_use);
    let prefix = workspace.host_paths.stage_prefix();
    let entry = place.store(job.name(), &inputs.description()?, &prefix, staged.output)?;
    if !job.spec().compiles() {
        builder.cache.discard(&workspace.host_paths.root)?;
    }
    // These are large, and each run makes them anew.
    files::remove(&workspace.host_paths.patched_roots())?;

    Ok(StepResult::Built {
        built: Built::new(entry, &inputs),
        reason,
        from_nothing: staged.from_nothing,
    })
}

/// Builds `job` again with an empty compile cache, and returns what came out without storing it.
pub fn rebuild(builder: &Builder, job: &Job) -> Result<Tree> {
    let mut workspace = Workspace::open(builder, job)?;
    let empty = builder.cache.scratch()?;
    let mut runner = Runner::new(builder, job, Purpose::Build)?;
    runner.compile_cache = empty.path.clone();
    Ok(stage(&mut runner, &mut workspace)?.output.tree)
}

/// Builds in an empty folder, and leaves the audited files there.
fn stage(runner: &mut Runner, workspace: &mut Workspace) -> Result<Staged> {
    loop {
        runner.usage = Usage::default();
        // Each restart has fewer jobs, and with one there is none.
        match try_stage(runner, workspace) {
            Err(error) if error.is::<Restart>() => {}
            other => return other,
        }
    }
}

fn try_stage(runner: &mut Runner, workspace: &mut Workspace) -> Result<Staged> {
    let Runner { builder, job, .. } = *runner;
    let spec = job.spec();
    let source = builder
        .source(job)
        .inspect_err(|error| runner.log_error(error))?;
    let archive = source.archive.clone();
    workspace.start_afresh(job, source)?;

    let mut started = Instant::now();
    let prefix = workspace.host_paths.stage_prefix();
    match &spec.method {
        Method::Copy => {}
        Method::FromHost(copy) => {
            builder.announce(job, Phase::Install);
            prebuilt::from_host(&job.toolbox, spec, copy, &prefix)?;
        }
        Method::FromPinned(copy) => {
            builder.announce(job, Phase::Install);
            prebuilt::from_pinned(&job.toolbox, spec, copy, None, &prefix)?;
        }
        Method::Rebuilt(rebuilding) => {
            started = run_build_system(runner, workspace, false)?;
            builder.announce(job, Phase::Install);
            rebuilt::install(job, rebuilding, &workspace.host_paths)?;
        }
        _ => started = run_build_system(runner, workspace, false)?,
    }

    let usage = std::mem::take(&mut runner.usage);
    let mut staged = finish(runner, workspace, &usage)?;
    staged.archive = archive;
    staged.from_nothing = (usage.reused == 0).then(|| started.elapsed());
    Ok(staged)
}

/// Builds in a folder that was kept. `None` if that may have missed a change.
fn stage_draft(runner: &mut Runner, workspace: &mut Workspace) -> Result<Option<Staged>> {
    match run_build_system(runner, workspace, true) {
        Err(error) if error.is::<Restart>() => return Ok(None),
        other => other?,
    };
    let reads = workspace.state.reads.take().unwrap_or_default();
    if let Some(doubt) = reads.doubt() {
        let name = runner.job.name();
        let note = format!("{name}: starting again in an empty folder, since {doubt}");
        runner.builder.ui.note(note);
        return Ok(None);
    }
    finish(runner, workspace, &reads.usage).map(Some)
}

/// Waits for a job slot, and runs the build system. Returns when the waiting ended.
fn run_build_system(
    runner: &mut Runner,
    workspace: &mut Workspace,
    is_configured: bool,
) -> Result<Instant> {
    let Runner { builder, job, .. } = *runner;
    builder.announce(job, Phase::Queued);
    let memory = job.resources.compile_memory.0;
    let slot = builder.slots.acquire(job.id, job.urgency, memory);
    ensure!(!builder.is_stopped(), STOPPED);
    let started = Instant::now();
    let built = systems::build(runner, workspace, slot, is_configured);

    // After a compile error too, a draft or a shell can go on from here.
    if runner.has_begun_compiling {
        if runner.purpose == Purpose::Draft {
            let reads = workspace.state.reads.get_or_insert_with(Reads::default);
            reads.add(runner.usage.clone());
        }
        let saved = workspace.save();
        return built.and(saved).map(|()| started);
    }
    built.map(|()| started)
}

/// Completes and audits the stage of a build that used `usage`.
fn finish(runner: &mut Runner, workspace: &Workspace, usage: &Usage) -> Result<Staged> {
    let Runner { builder, job, .. } = *runner;
    builder.announce(job, Phase::Audit);
    let paths = [&workspace.host_paths, &workspace.build_paths];
    let output = install::finish(job.spec(), &workspace.host_paths)
        .and_then(|()| audit::check(job, builder.cache, builder.ui, paths, &usage.machine))
        .inspect_err(|error| runner.log_error(error))?;

    let dependency_use = if usage.library.is_some() || usage.has_gaps {
        DependencyUse::Content
    } else {
        DependencyUse::Interface
    };
    Ok(Staged {
        output,
        archive: None,
        dependency_use,
        from_nothing: None,
    })
}
