//! Builds one job: fetch, patch, build, audit, store.

mod bounds;
mod builder;
mod debug;
mod diagnosis;
mod editor;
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
mod workspace;

pub use builder::{Builder, STOPPED};
pub use workspace::folder_of as work_folder;

use super::audit;
use super::host::used::Snapshot;
use super::job::Job;
use super::plan::key::DependencyUse;
use super::plan::spec::Method;
use super::records::RecordFolder;
use super::status::{Built, CacheStatus, StepResult};
use crate::base::digest::Digest;
use crate::base::events::Phase;
use crate::base::pin::Archive;
use crate::base::{env, files, paths, tree};
use crate::sys::cache::store::{Entry, Output};
use crate::sys::exec::Observed;
use anyhow::Result;
use runner::Runner;
use std::time::Duration;
use workspace::Workspace;

/// If this is set, a build that succeeds leaves its work folder whole.
const KEEP_VARIABLE: &str = "QUARRY_KEEP_WORK";

/// A finished, audited build that is still in its work folder.
struct Staged {
    output: Output,
    archive: Option<Archive>,
    dependency_use: DependencyUse,
    observed: Observed,
    took: Duration,
}

/// Builds `job`, for this `reason`, and stores the result under its key.
pub fn run(builder: &Builder, job: &Job, reason: &str) -> Result<StepResult> {
    let workspace = Workspace::open(builder, job)?;
    // Jobs with one key share a work folder, so another run may just have built this one.
    let status = CacheStatus::local(builder.cache, &job.inputs, &mut Snapshot::default())?;
    if let CacheStatus::Cached(built) = status {
        return Ok(StepResult::Cached(built));
    }
    (builder.ui).note(format!("{}: building: {reason}", job.name()));

    let staged = stage(builder, job, &workspace, true)?;
    let was_helped = staged.observed.replayed_compiles + staged.observed.replayed_others > 0;
    Ok(StepResult::Built {
        reason: reason.to_owned(),
        from_nothing: (!was_helped).then_some(staged.took),
        built: store(builder, job, &workspace, staged)?,
    })
}

/// How a stored build compares with one for which every command has run.
#[derive(Default)]
pub struct Checked {
    pub differences: Vec<String>,
    /// Set if the stored build was wrong, and this has taken its place.
    pub replacement: Option<Built>,
}

/// Builds `job` again without the action cache, and replaces `stored` if that proves wrong.
pub fn check(builder: &Builder, job: &Job, stored: &Entry) -> Result<Checked> {
    let workspace = Workspace::open(builder, job)?;
    let second = stage(builder, job, &workspace, false)?;
    let changes = tree::changes(&stored.output.tree, &second.output.tree);
    let mut checked = Checked {
        differences: changes.iter().map(|(path, _)| path.to_string()).collect(),
        replacement: None,
    };

    // A build with other tools, another archive or in a sandbox may differ and yet be right.
    let stored_key = Digest::of_json(&stored.inputs()?)?;
    let inputs = |how| job.inputs.key_inputs(second.archive.as_ref(), how);
    let is_stored = |how| inputs(how).key().is_ok_and(|key| key == stored_key);
    if changes.is_empty() || !DependencyUse::ALL.into_iter().any(is_stored) {
        return Ok(checked);
    }

    // Only a third build tells a wrong entry from a build that differs each time.
    let third = stage(builder, job, &workspace, false)?;
    if third.output.tree == second.output.tree {
        builder.cache.discard(paths::parent(&stored.files()))?;
        checked.replacement = Some(store(builder, job, &workspace, third)?);
    }
    Ok(checked)
}

/// Builds in an empty folder, and leaves the audited files there.
fn stage(builder: &Builder, job: &Job, workspace: &Workspace, replays: bool) -> Result<Staged> {
    let spec = job.spec();
    let mut runner = Runner::new(builder, job, workspace, builder.cache.log(job.name()))?;
    runner.replays = replays;
    let compiled = runner.compile_afresh()?;
    runner.run(Phase::Install, &compiled.install)?;
    if spec.debug && spec.compiles() {
        debug::split(&mut runner)?;
    }
    drop(compiled.slot);
    let (archive, started) = (compiled.archive, compiled.started);

    let prefix = workspace.host_paths.stage_prefix();
    let copied = match &spec.method {
        Method::FromHost(copy) => prebuilt::from_host(&job.toolbox, spec, copy, &prefix),
        Method::FromPinned(copy) => prebuilt::from_pinned(&job.toolbox, spec, copy, None, &prefix),
        Method::Rebuilt(rebuilding) => rebuilt::install(job, rebuilding, &workspace.host_paths),
        _ => Ok(()),
    };
    builder.announce(job, Phase::Audit);
    let observed = std::mem::take(&mut runner.observed);
    let paths = [&workspace.host_paths, &workspace.build_paths];
    let output = copied
        .and_then(|()| install::finish(spec, &workspace.host_paths))
        .and_then(|()| audit::check(job, builder.cache, builder.ui, paths, &observed, started))
        .inspect_err(|error| runner.log_error(error))?;

    let deps = workspace.build_paths.deps();
    let is_read = |path: &&str| observed.read.contains(&*deps.join(path).to_string_lossy());
    let dependency_use = match job.linked_libraries().into_iter().find(is_read) {
        _ if observed.has_gaps => DependencyUse::Unknown,
        Some(library) => {
            let why = format!("keyed on all of its dependencies' bytes, since it used {library}");
            runner.log.line(format!("# {why}"))?;
            DependencyUse::Content
        }
        None => DependencyUse::Interface,
    };
    Ok(Staged {
        output,
        archive,
        dependency_use,
        observed,
        took: started.elapsed().unwrap_or_default(),
    })
}

/// Moves a staged build into the store.
fn store(builder: &Builder, job: &Job, workspace: &Workspace, staged: Staged) -> Result<Built> {
    builder.announce(job, Phase::Store);
    let cache = builder.cache;
    let inputs = (job.inputs).key_inputs(staged.archive.as_ref(), staged.dependency_use);
    let prefix = workspace.host_paths.stage_prefix();
    let entry = cache.store(job.name(), &inputs.description()?, &prefix, staged.output)?;
    RecordFolder::of(cache, job.name()).note_use(inputs.key()?, &staged.observed.records);

    // An editor that has the source open needs the headers that the build generated.
    let is_wanted = job.inputs.checkout().is_some() || env::text(KEEP_VARIABLE).is_some();
    if !job.spec().compiles() {
        cache.discard(&workspace.host_paths.root)?;
    } else if !is_wanted && !staged.observed.has_gaps {
        workspace.clear(job)?;
    }
    // These are large, and each run makes them anew.
    files::remove(&workspace.host_paths.patched_roots())?;
    Ok(Built::new(entry, &inputs))
}
