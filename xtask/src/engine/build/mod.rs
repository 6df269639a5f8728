//! Builds one step: fetch, patch, build, audit, store.

mod diagnosis;
mod editor;
mod generated;
pub mod install;
pub mod layout;
mod prebuilt;
mod relink;
mod runner;
pub mod shell;
pub mod source;
mod systems;
pub mod testing;
mod workspace;

use crate::base::events::{Event, Phase, Ui};
use crate::base::pin::Archive;
use crate::base::sync::locked;
use crate::base::tree::{Overlay, Tree};
use crate::engine::audit;
use crate::engine::bundled::BundledPackage;
use crate::engine::host::Host;
use crate::engine::host::view::View;
use crate::engine::pinned::{InstalledEnvironments, Installer};
use crate::engine::plan::inputs::{Inputs, Reliance};
use crate::engine::plan::spec::Method;
use crate::engine::plan::{Plan, Step};
use crate::engine::remote::Remote;
use crate::engine::remote::pull::Finder;
use crate::engine::remote::slurm::Slurm;
use crate::engine::report::timeline::Timeline;
use crate::engine::schedule::forecast::{Built, Forecast};
use crate::engine::schedule::jobs::Jobs;
use crate::engine::schedule::{Outcome, preflight};
use crate::engine::toolbox::{PinnedTools, Toolbox};
use crate::sys::cache::Cache;
use crate::sys::cache::store::{Entry, Output};
use crate::sys::fetch::Fetcher;
use anyhow::{Context as _, Result};
use runner::Runner;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use workspace::Workspace;

pub const STOPPED: &str = "the build stopped at a failure; `--keep-going` builds all that it can";

/// What all the steps of a run share.
pub struct Context<'a> {
    pub plan: &'a Plan<'a>,
    pub cache: &'a Cache,
    pub host: &'a Host,
    /// Worked out on first use, which a run that builds nothing never reaches.
    pub view: std::sync::OnceLock<View>,
    pub environments: std::sync::Mutex<
        BTreeMap<String, std::sync::Arc<crate::engine::pinned::InstalledEnvironment>>,
    >,
    pub fetcher: &'a Fetcher<'a>,
    pub remote: Option<&'a Remote>,
    /// Set if the steps are to run there, and not here.
    pub slurm: Option<&'a Slurm>,
    pub jobs: Jobs,
    pub ui: &'a Ui,
    pub timeline: std::sync::Mutex<Timeline>,
    pub sandboxed: bool,
    pub host_ninja_has_jobserver: bool,
    pub offline: bool,
    pub keep_going: bool,
    /// Set when nothing more should be started.
    pub stopped: AtomicBool,
}

pub struct Task<'a> {
    pub index: usize,
    pub step: &'a Step<'a>,
    pub inputs: Inputs<'a>,
    /// The results of the steps that this one sees or waits for, by index.
    pub entries: BTreeMap<usize, Arc<Entry>>,
    pub urgency: u64,
}

struct Staged {
    output: Output,
    archive: Option<Archive>,
    reliance: Reliance,
    /// How long the work took, if no earlier objects helped.
    from_nothing: Option<Duration>,
}

impl Context<'_> {
    pub fn view(&self) -> &View {
        self.view.get_or_init(|| View::new(self.host, self.cache))
    }

    /// The tools of `step`, installed if need be.
    pub fn toolbox<'b>(&'b self, step: &'b Step) -> Result<Toolbox<'b>> {
        let Some((toolchain, inputs)) = self.plan.pinned.zip(step.spec.pinned.as_ref()) else {
            return Ok(Toolbox::Host {
                host: self.host,
                view: self.view(),
            });
        };
        let installed = self.install(toolchain, inputs.environments.keys())?;
        let tools = PinnedTools::new(inputs, &installed)?;
        for (name, need) in step
            .component
            .recipe
            .needs
            .iter()
            .filter(|_| step.compiles())
        {
            tools.check_need(name.get_ref(), &need.files)?;
        }
        Ok(Toolbox::Pinned(tools))
    }

    pub fn install<'b>(
        &self,
        toolchain: &crate::model::project::pinned::PinnedToolchain,
        names: impl Iterator<Item = &'b String>,
    ) -> Result<InstalledEnvironments> {
        let mut installed = locked(&self.environments);
        let names: std::collections::BTreeSet<_> = names
            .filter(|name| !installed.contains_key(*name))
            .collect();
        let absent = names
            .into_iter()
            .map(|name| toolchain.environment(name))
            .collect::<Result<Vec<_>, _>>()?;
        let installer = Installer {
            cache: self.cache,
            fetcher: self.fetcher,
            ui: self.ui,
            sandboxed: self.sandboxed,
        };
        installed.extend(installer.install_all(&absent)?);
        Ok(installed.clone())
    }

    pub fn finder(&self) -> Finder<'_> {
        Finder {
            cache: self.cache,
            remote: self.remote,
            host: self.host,
            ui: self.ui,
        }
    }

    /// Reports an event, and records it for the timeline.
    pub fn send(&self, event: Event) {
        locked(&self.timeline).record(&event);
        self.ui.send(event);
    }

    fn announce(&self, task: &Task, phase: Phase) {
        self.send(Event::Phase {
            component: task.step.name(),
            phase,
        });
    }
}

pub fn run(context: &Context, task: &Task) -> Result<Outcome> {
    let name = task.step.name();
    if let Forecast::Cached(built) = context.finder().obtain(task.step, &task.inputs)? {
        return Ok(Outcome::Cached(built));
    }
    let mut workspace = Workspace::open(context, task)?;
    // Steps with one key share a workspace, so another run may just have built this one.
    let reason = match Forecast::of(context.cache, name, &task.inputs)? {
        Forecast::Cached(built) => return Ok(Outcome::Cached(built)),
        other => other.reason().to_owned(),
    };
    let Some(staged) = stage(context, task, &mut workspace)? else {
        return Ok(Outcome::Skipped(STOPPED.to_owned()));
    };
    context.announce(task, Phase::Store);
    let inputs = task
        .inputs
        .describe(staged.archive.as_ref(), staged.reliance)?;
    let entry =
        context
            .cache
            .store(name, &inputs, &workspace.real.stage_prefix(), staged.output)?;
    if !task.step.compiles() {
        context.cache.discard(&workspace.real.root)?;
    }
    let built = Built {
        entry: entry.into(),
        archive: staged.archive.map(|archive| archive.sha256),
        is_pulled: false,
    };
    Ok(Outcome::Built {
        built,
        reason,
        from_nothing: staged.from_nothing,
    })
}

/// Builds a step again from nothing and returns what came out, without storing it.
pub fn rebuild(context: &Context, task: &Task) -> Result<Tree> {
    let mut workspace = Workspace::open(context, task)?;
    workspace.forget()?;
    Ok(stage(context, task, &mut workspace)?
        .context(STOPPED)?
        .output
        .tree)
}

/// Leaves the step's audited files in the workspace's stage. `None` if the run stopped first.
fn stage(context: &Context, task: &Task, workspace: &mut Workspace) -> Result<Option<Staged>> {
    let Step {
        spec, component, ..
    } = task.step;
    preflight::check_host(context, task.step, |index| {
        task.entries.get(&index).map(Arc::as_ref)
    })?;
    let mut runner = Runner::open_log(context, task)?;
    context.announce(task, Phase::Source);
    let source = source::prepare(context.cache, context.fetcher, &runner.toolbox, task.step)
        .inspect_err(|error| runner.log_error(error))?;
    let archive = source.archive.clone();
    let is_from_nothing = workspace.update(context, task, source)?;

    let mut started = Instant::now();
    if let Method::FromHost(copy) = &spec.method {
        context.announce(task, Phase::Install);
        prebuilt::from_host(&runner.toolbox, spec, copy, &workspace.real.stage_prefix())?;
    } else if let (Method::FromPinned(copy), Some(toolchain)) = (&spec.method, context.plan.pinned)
    {
        context.announce(task, Phase::Install);
        let packages: Vec<_> = toolchain
            .environment(&copy.environment)?
            .packages()?
            .iter()
            .map(BundledPackage::from)
            .collect();
        prebuilt::from_pinned(
            &runner.toolbox,
            spec,
            copy,
            &packages,
            &workspace.real.stage_prefix(),
        )?;
    } else if task.step.compiles() {
        context.announce(task, Phase::Queued);
        let resources = component.recipe.resources;
        let slot = context
            .jobs
            .acquire(task.index, task.urgency, resources.compile_memory.0);
        if context.stopped.load(Ordering::Relaxed) {
            return Ok(None);
        }
        started = Instant::now();
        systems::build(&mut runner, workspace, slot)?;
    }

    context.announce(task, Phase::Audit);
    let finish = || {
        install::finish(spec, &workspace.real)?;
        audit::check(
            context,
            task,
            &runner.toolbox,
            &workspace.real,
            &workspace.seen,
        )
    };
    let output = finish().inspect_err(|error| runner.log_error(error))?;
    let reliance = if workspace.ran_a_dependency() {
        Reliance::Content
    } else {
        Reliance::Interface
    };
    Ok(Some(Staged {
        output,
        archive,
        reliance,
        from_nothing: is_from_nothing.then(|| started.elapsed()),
    }))
}

/// The results of several steps, as one prefix.
pub struct Dependencies<'a>(pub Vec<(&'a Step<'a>, &'a Entry)>);

impl Dependencies<'_> {
    pub fn overlay(&self) -> Result<Overlay<'_>> {
        Overlay::new(
            &self
                .0
                .iter()
                .map(|(step, entry)| (step.name(), &entry.output.tree))
                .collect::<Vec<_>>(),
        )
    }
}

impl Task<'_> {
    /// The Ninja that this step builds with.
    pub fn ninja(&self, context: &Context) -> Result<std::path::PathBuf> {
        match context
            .plan
            .ninja
            .filter(|_| self.step.uses_pinned_ninja)
            .and_then(|index| self.entries.get(&index))
        {
            Some(entry) => Ok(entry.files().join("bin/ninja")),
            None => context.toolbox(self.step)?.program_outside("ninja"),
        }
    }

    /// The dependencies that `pick` picks, with all that those need to run.
    pub fn dependencies<'a>(
        &'a self,
        context: &'a Context,
        pick: impl Fn(crate::model::project::DependencyKind) -> bool,
    ) -> Dependencies<'a> {
        let indexes = context.plan.seen_by(self.step, pick).into_iter();
        Dependencies(
            indexes
                .filter_map(|index| {
                    Some((&context.plan.steps[index], &**self.entries.get(&index)?))
                })
                .collect(),
        )
    }
}
