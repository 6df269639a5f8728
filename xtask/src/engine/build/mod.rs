//! Builds one job: fetch, patch, build, audit, store.

mod builder;
mod diagnosis;
mod editor;
mod generated;
mod install;
mod prebuilt;
mod relink;
mod runner;
pub mod shell;
pub mod source;
mod systems;
pub mod testing;
mod workspace;

pub use builder::Builder;

use super::audit;
use super::job::Job;
use super::plan::key::DependencyUse;
use super::plan::spec::Method;
use super::status::{Built, CacheStatus, StepResult};
use crate::base::events::Phase;
use crate::base::pin::Archive;
use crate::base::tree::Tree;
use crate::sys::cache::store::Output;
use anyhow::{Context, Result};
use runner::Runner;
use std::time::{Duration, Instant};
use workspace::Workspace;

/// Why a step was skipped in a run that a failure ended.
pub const STOPPED: &str = "the build stopped at a failure; `--keep-going` builds all that it can";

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
    let reason = match CacheStatus::local(builder.cache, &job.inputs)? {
        CacheStatus::Cached(built) => return Ok(StepResult::Cached(built)),
        status => status.reason().to_owned(),
    };
    let Some(staged) = stage(builder, job, &mut workspace)? else {
        return Ok(StepResult::Skipped(STOPPED.to_owned()));
    };

    builder.announce(job, Phase::Store);
    let inputs = job
        .inputs
        .key_inputs(staged.archive.as_ref(), staged.dependency_use);
    let files = workspace.host_paths.stage_prefix();
    let entry = builder
        .cache
        .store(job.name(), &inputs.description()?, &files, staged.output)?;
    if !job.spec().compiles() {
        builder.cache.discard(&workspace.host_paths.root)?;
    }

    Ok(StepResult::Built {
        built: Built::new(entry, &inputs),
        reason,
        from_nothing: staged.from_nothing,
    })
}

/// Builds `job` again from nothing and returns what came out, without storing it.
pub fn rebuild(builder: &Builder, job: &Job) -> Result<Tree> {
    let mut workspace = Workspace::open(builder, job)?;
    workspace.forget()?;
    let staged = stage(builder, job, &mut workspace)?.context(STOPPED)?;
    Ok(staged.output.tree)
}

/// Leaves the job's audited files in the work folder. `None` if the run stopped first.
fn stage(builder: &Builder, job: &Job, workspace: &mut Workspace) -> Result<Option<Staged>> {
    let spec = job.spec();
    let mut runner = Runner::open_log(builder, job)?;
    builder.announce(job, Phase::Source);
    let source = builder
        .source(job)
        .inspect_err(|error| runner.log_error(error))?;
    let archive = source.archive.clone();
    let is_from_nothing = workspace.update(job, source)?;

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
            prebuilt::from_pinned(&job.toolbox, spec, copy, &prefix)?;
        }
        Method::Cmake { .. } | Method::Meson { .. } | Method::Autotools { .. } => {
            builder.announce(job, Phase::Queued);
            let slot = builder
                .slots
                .acquire(job.id, job.urgency, job.resources.compile_memory.0);
            if builder.is_stopped() {
                return Ok(None);
            }
            started = Instant::now();
            systems::build(&mut runner, workspace, slot)?;
        }
    }

    builder.announce(job, Phase::Audit);
    let output =
        finish_and_audit(builder, job, workspace).inspect_err(|error| runner.log_error(error))?;
    let dependency_use = if workspace.ran_a_dependency() {
        DependencyUse::Content
    } else {
        DependencyUse::Interface
    };
    Ok(Some(Staged {
        output,
        archive,
        dependency_use,
        from_nothing: is_from_nothing.then(|| started.elapsed()),
    }))
}

fn finish_and_audit(builder: &Builder, job: &Job, workspace: &Workspace) -> Result<Output> {
    let Workspace {
        host_paths,
        build_paths,
        ..
    } = workspace;
    install::finish(job.spec(), host_paths)?;
    audit::check(job, builder.cache, host_paths, build_paths)
}
