//! The arguments that say what to build, and the way from them to a plan.

use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::engine::build::source;
use crate::engine::host::{self, Host, packages, view};
use crate::engine::plan::selection::{self, Compiler, Selection, Wanted};
use crate::engine::plan::{Overrides, Plan};
use crate::engine::remote::args::{Engine, EngineArgs, RemoteArgs};
use crate::engine::remote::pull::Finder;
use crate::engine::remote::slurm::Slurm;
use crate::engine::remote::{Remote, borrowed};
use crate::model::gfx::TargetRequest;
use crate::model::project::Project;
use crate::sys::cache::Cache;
use crate::sys::memo::Memo;
use anyhow::{Context, Result, bail};
use std::path::Path;

#[derive(Clone, clap::Args)]
pub struct SelectionArgs {
    /// Components to build, with what they depend on [default: the set `default`]
    #[arg(value_name = "COMPONENT")]
    pub components: Vec<String>,
    /// A set of components from the manifest; may be repeated
    #[arg(long = "set", value_name = "NAME")]
    pub sets: Vec<String>,
    /// Where the ROCm compiler comes from [default: pinned, if the manifest has a pinned toolchain]
    #[arg(long, value_enum)]
    pub compiler: Option<Compiler>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum SandboxMode {
    /// Use one where the machine allows it
    #[default]
    Auto,
    /// Refuse to build without one
    Require,
    /// Rely on the clean environment and the audit
    Off,
}

#[derive(Clone, clap::Args)]
pub struct RequestArgs {
    /// GPU targets or families, such as gfx1151, gfx90a:xnack- or gfx110X-all, split by commas
    #[arg(long, required = true, value_name = "LIST")]
    pub gfx: Vec<String>,
    #[command(flatten)]
    pub selection: SelectionArgs,
    /// Set one of a recipe's options; may be repeated
    #[arg(long = "option", value_name = "COMPONENT.NAME=VALUE")]
    pub options: Vec<String>,
    /// Build a component from this folder as it is, without its patches; may be repeated
    #[arg(long = "source", value_name = "COMPONENT=DIR")]
    pub sources: Vec<String>,
    /// Whether components build in a sandbox
    #[arg(long, value_enum, default_value_t)]
    pub sandbox: SandboxMode,
    #[arg(skip)]
    pub tested: Option<String>,
}

#[derive(clap::Args, Default)]
pub struct RunArgs {
    /// The most jobs to run at once, over all components [default: from cores and memory]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=crate::engine::schedule::jobs::MAX_JOBS.into()))]
    pub jobs: Option<u16>,
    /// Make no connection
    #[arg(long)]
    pub offline: bool,
    /// After a failure, still build all that does not depend on it
    #[arg(short, long)]
    pub keep_going: bool,
    /// Install missing host packages with the distribution's package manager
    #[arg(long)]
    pub install_deps: bool,
    #[command(flatten)]
    pub remote: RemoteArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Build,
    /// Nothing is downloaded or installed.
    Look,
    /// Missing tools may be installed, since the jobs' keys depend on them.
    Matrix,
}

/// A plan, with the facts that it was made from.
pub struct Planned<'a> {
    pub plan: Plan<'a>,
    pub request: TargetRequest,
    pub host: Host,
    pub sandboxed: bool,
    pub host_ninja_has_jobserver: bool,
    pub remote: Option<Remote>,
    pub slurm: Option<Slurm>,
}

impl Planned<'_> {
    pub fn finder<'a>(&'a self, cache: &'a Cache, ui: &'a Ui) -> Finder<'a> {
        Finder {
            cache,
            remote: self.remote.as_ref(),
            host: &self.host,
            ui,
        }
    }
}

impl SelectionArgs {
    pub fn select<'a>(&self, project: &'a Project, newer_ninja: bool) -> Result<Selection<'a>> {
        selection::select(
            project,
            &Wanted {
                names: &self.components,
                sets: &self.sets,
                compiler: self.compiler,
                newer_ninja,
            },
        )
    }
}

impl RequestArgs {
    /// Host packages that are still missing are left in the result's `host`.
    pub fn plan<'a>(
        &self,
        project: &'a Project,
        cache: &Cache,
        ui: &Ui,
        run: &RunArgs,
    ) -> Result<Planned<'a>> {
        self.plan_for(&self.gfx.join(","), Purpose::Build, project, cache, ui, run)
    }

    pub fn plan_for<'a>(
        &self,
        gfx: &str,
        purpose: Purpose,
        project: &'a Project,
        cache: &Cache,
        ui: &Ui,
        run: &RunArgs,
    ) -> Result<Planned<'a>> {
        // Only the commands that work on one component can be called without `--gfx`.
        let request = if self.gfx.is_empty() {
            TargetRequest::default()
        } else {
            project.gpus.request(gfx)?
        };
        request.notes.iter().for_each(|note| ui.note(note));
        run.engine.check()?;
        let overrides = self.overrides(project, ui)?;
        let mut memo = Memo::open(cache);
        let mut look = || -> Result<_> {
            let has_jobserver = self.selection.select(project, false)?.pinned.is_some()
                || host::ninja_has_jobserver(&mut memo);
            // A remote cache serves machines that need the pinned Ninja, whatever ours is.
            let selection = self
                .selection
                .select(project, !has_jobserver || run.remote.push)?;
            Ok((
                Host::probe(&mut memo, &selection)?,
                selection,
                has_jobserver,
            ))
        };
        let mut seen = look()?;
        if run.install_deps && purpose != Purpose::Look && !seen.0.missing.is_empty() {
            packages::install(&seen.0.missing)?;
            seen = look()?;
        }
        let (mut host, selection, host_ninja_has_jobserver) = seen;
        let sandboxed = self.has_sandbox(ui)?;
        let remote = Remote::open(
            &run.remote,
            run.offline,
            self.sandbox == SandboxMode::Require,
            cache,
            ui,
        )?;
        let make = |host: &Host| Plan::new(project, &selection, &request, &overrides, host);
        let search = remote.as_ref().map(|remote| borrowed::Search {
            remote,
            cache,
            ui,
            sandboxed,
            pulls: purpose == Purpose::Build,
        });
        let adopted = search
            .map(|search| search.adopt(&selection, &mut host, make))
            .transpose()?
            .flatten();
        let plan = adopted.map_or_else(|| make(&host), Ok)?;
        let slurm = (run.engine.on == Engine::Slurm)
            .then(|| self.slurm(project, cache, run, sandboxed))
            .transpose()?;
        plan.notes.iter().for_each(|note| ui.warn(note));
        Ok(Planned {
            plan,
            request,
            host,
            sandboxed,
            host_ninja_has_jobserver,
            remote,
            slurm,
        })
    }

    /// The jobs repeat these arguments, so that they come to the same keys.
    fn slurm(
        &self,
        project: &Project,
        cache: &Cache,
        run: &RunArgs,
        sandboxed: bool,
    ) -> Result<Slurm> {
        fn word(value: impl clap::ValueEnum) -> String {
            value
                .to_possible_value()
                .map(|it| it.get_name().to_owned())
                .unwrap_or_default()
        }
        let sandbox = match sandboxed {
            _ if run.remote.accept_remote_host => self.sandbox,
            true => SandboxMode::Require,
            false => SandboxMode::Off,
        };
        let command = crate::sys::process::Process::new(std::env::current_exe()?)
            .args([
                "build",
                "--json",
                "--no-sdk",
                "--manifest",
                &project.manifest.name,
                "--root",
            ])
            .arg(&project.root)
            .arg("--cache")
            .arg(run.engine.node_cache.as_ref().unwrap_or(&cache.root))
            .args(
                self.selection
                    .compiler
                    .map(|compiler| format!("--compiler={}", word(compiler))),
            )
            .args(["--sandbox", &word(sandbox)])
            .args(self.options.iter().map(|it| format!("--option={it}")))
            .args(self.sources.iter().map(|it| format!("--source={it}")))
            .args(run.offline.then_some("--offline"));
        Ok(Slurm::new(command, &run.remote, &run.engine, run.jobs))
    }

    fn has_sandbox(&self, ui: &Ui) -> Result<bool> {
        if self.sandbox == SandboxMode::Off {
            return Ok(false);
        }
        let Some(obstacle) = view::sandbox_obstacle()? else {
            return Ok(true);
        };
        let message = format!("this machine allows no sandbox ({obstacle})");
        if self.sandbox == SandboxMode::Require {
            bail!(Problem::new(message).help(
                "allow user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0), or leave out `--sandbox require`"
            ));
        }
        ui.warn(format!(
            "{message}; going on with a clean environment and the audit"
        ));
        Ok(false)
    }

    fn overrides(&self, project: &Project, ui: &Ui) -> Result<Overrides> {
        let malformed = |flag: &str, text: &str, form: &str| {
            Problem::new(format!("cannot read `{flag} {text}`"))
                .help(format!("write it as `{flag} {form}`"))
                .wrong_call()
        };
        let mut overrides = Overrides {
            checkouts: crate::tools::patch::open_trees(project)?,
            tested: self.tested.clone(),
            ..Overrides::default()
        };
        for text in &self.options {
            let parts = text
                .split_once('=')
                .and_then(|(path, value)| Some((path.rsplit_once('.')?, value)));
            let ((component, name), value) =
                parts.ok_or_else(|| malformed("--option", text, "COMPONENT.NAME=VALUE"))?;
            let declared = project
                .component(component)
                .map_err(Problem::wrong_call)?
                .recipe
                .settable_options();
            let option = declared.get(name).ok_or_else(|| {
                Problem::new(format!("{component} has no option `{name}`"))
                    .suggest(name, declared.keys())
                    .wrong_call()
            })?;
            if !option.values.iter().any(|allowed| allowed == value) {
                let problem = Problem::new(format!(
                    "`{value}` is not a value of {component}.{name} ({})",
                    option.description
                ));
                bail!(problem.suggest(value, &option.values).wrong_call());
            }
            let chosen = overrides.options.entry(component.to_owned()).or_default();
            // Naming the default is the same as naming nothing.
            if value == option.default {
                chosen.remove(name);
            } else {
                chosen.insert(name.to_owned(), value.to_owned());
            }
        }
        for text in &self.sources {
            let (component, folder) = text
                .split_once('=')
                .ok_or_else(|| malformed("--source", text, "COMPONENT=DIR"))?;
            project.component(component).map_err(Problem::wrong_call)?;
            let checkout = source::open_checkout(Path::new(folder))
                .with_context(|| format!("--source {component}"))?;
            ui.note(format!(
                "{component} comes from {} as it is, without its patches",
                checkout.path.display()
            ));
            overrides.checkouts.insert(component.to_owned(), checkout);
        }
        Ok(overrides)
    }
}
