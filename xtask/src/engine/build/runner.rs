//! Runs a job's commands as actions, within the job budget, and keeps its log.

use super::bounds;
use super::builder::{Builder, STOPPED};
use super::diagnosis::{self, Cause, Diagnosis};
use super::editor::{self, HostPaths};
use super::log::Log;
use super::systems::{self, Commands, JobLimit, Limits};
use super::workspace::Workspace;
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Phase};
use crate::base::pin::Archive;
use crate::engine::audit;
use crate::engine::job::Job;
use crate::engine::records::RecordFolder;
use crate::engine::slots::Slot;
use crate::sys::exec::{Action, Caching, Observed, Reach};
use crate::sys::process::Process;
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

const MOST_REFUSALS: usize = 5;

/// Runs the commands of one job.
pub struct Runner<'a> {
    pub builder: &'a Builder<'a>,
    pub job: &'a Job<'a>,
    pub workspace: &'a Workspace,
    pub log: Log,
    /// Whether results may come from the action cache.
    pub replays: bool,
    /// What the commands so far have used.
    pub observed: Observed,
}

/// A command that ran and failed.
pub struct Failure {
    cause: Option<Cause>,
    pub problem: Problem,
}

/// A source that is ready to be installed.
pub struct Compiled<'a> {
    pub archive: Option<Archive>,
    pub install: Vec<Process>,
    /// `None` if the job runs no command.
    pub slot: Option<Slot<'a>>,
    /// When the waiting for that ended.
    pub started: SystemTime,
}

impl<'a> Runner<'a> {
    /// A runner that starts the file `log` anew.
    pub fn new(
        builder: &'a Builder,
        job: &'a Job,
        workspace: &'a Workspace,
        log: PathBuf,
    ) -> Result<Self> {
        Ok(Self {
            builder,
            job,
            workspace,
            log: Log::create(job, log)?,
            replays: true,
            observed: Observed::default(),
        })
    }

    /// Ends the log with an error that no command printed.
    pub fn log_error(&mut self, error: &anyhow::Error) {
        self.log.line(format!("error: {error:#}")).ok();
    }

    /// The commands that build the source in the workspace.
    pub fn commands(&self) -> Result<Commands> {
        systems::check_project(&self.job.spec().method, &self.workspace.host_paths.source())?;
        let (slots, resources) = (&self.builder.slots, self.job.resources);
        let limits = Limits {
            compiles: slots.fitting(resources.compile_memory.0),
            links: slots.link_pool(resources.link_memory.0),
            keeps_going: self.builder.keeps_going.load(Ordering::Relaxed),
        };
        systems::commands(self.job, &self.workspace.build_paths, limits)
    }

    /// Empties the work folder, puts the source there, configures it and compiles it.
    pub fn compile_afresh(&mut self) -> Result<Compiled<'a>> {
        let Self { builder, job, .. } = *self;
        // A job that was killed may have left half a file. Each new start has fewer jobs.
        loop {
            builder.announce(job, Phase::Source);
            let source = (builder.source(job)).inspect_err(|error| self.log_error(error))?;
            let archive = source.archive.clone();
            self.workspace.start_afresh(job, source)?;
            self.observed = Observed::default();
            let commands = self.commands()?;

            let mut slot = job.spec().compiles().then(|| {
                builder.announce(job, Phase::Queued);
                (builder.slots).acquire(job.id, job.urgency, job.resources.compile_memory.0)
            });
            let started = SystemTime::now();
            self.run(Phase::Configure, &commands.configure)?;
            let compile = |slot| self.compile(&commands, slot);
            if slot.as_mut().map_or(Ok(true), compile)? {
                return Ok(Compiled {
                    archive,
                    install: commands.install,
                    slot,
                    started,
                });
            }
        }
    }

    /// Fills a configured folder with all that the action cache has for it, and compiles nothing.
    pub fn restore_objects(&mut self, slot: &mut Slot) -> Result<()> {
        self.builder.keeps_going.store(true, Ordering::Relaxed);
        let commands = self.commands()?;
        for tool in &commands.compile {
            let (process, _) = self.limited(tool, commands.limit, slot);
            let mut action = self.action(Phase::Compile, process)?;
            if let Some(caching) = &mut action.caching {
                caching.compiles = false;
            }
            // It fails if a source has changed since.
            self.attempt(Phase::Compile, &action)?;
        }
        Ok(())
    }

    /// `process` in the job's sandbox, where a debugger can work in it since nothing traces it.
    pub fn untraced(&self, process: Process) -> Result<Action> {
        let mut action = Action::from(process);
        if self.job.is_sandboxed() {
            action.sandbox = Some(bounds::sandbox(self.builder, self.job, self.workspace)?);
        }
        Ok(action)
    }

    /// `process` as a command of the build's `phase`.
    pub fn action(&self, phase: Phase, process: Process) -> Result<Action> {
        let Self { builder, job, .. } = *self;
        let jobserver = bounds::jobserver(builder, job, self.workspace);
        // Configuring compiles only trials, in folders with random names.
        let caching = (phase == Phase::Compile).then_some(Caching {
            folder: RecordFolder::of(builder.cache, job.name()).0,
            context: job.inputs.context(builder.cache)?,
            replays: self.replays,
            compiles: true,
            project: job.name().to_owned(),
            temporary: self.workspace.build_paths.temporary(),
            jobserver: process.joins_jobserver().then_some(jobserver),
        });
        let bounds = bounds::of(builder, job, self.workspace);
        let can_show_anything = caching.is_some()
            || bounds.machine != Reach::Nothing
            || !job.linked_libraries().is_empty();
        Ok(Action {
            bounds: can_show_anything.then_some(bounds),
            caching,
            ..self.untraced(process)?
        })
    }

    /// Runs each of `processes`, until one fails.
    pub fn run(&mut self, phase: Phase, processes: &[Process]) -> Result<()> {
        for process in processes {
            self.builder.announce(self.job, phase);
            if let Some(failure) = self.attempt(phase, &self.action(phase, process.clone())?)? {
                bail!(failure.problem);
            }
        }
        Ok(())
    }

    /// `tool`, told how many jobs it may run, with that number.
    pub fn limited(&self, tool: &Process, limit: JobLimit, slot: &mut Slot) -> (Process, usize) {
        let Self { builder, job, .. } = *self;
        let fitting = builder.slots.fitting(job.resources.compile_memory.0);
        let most = fitting.min(builder.slots.ceiling());
        let fifo = bounds::jobserver(builder, job, self.workspace);
        let fifo = fifo.to_string_lossy();
        let tool = tool.clone();
        // MAKEFLAGS cannot carry a space.
        if limit == JobLimit::Jobserver && !fifo.contains(' ') {
            slot.join();
            let flags = format!("-j{most} --jobserver-auth=fifo:{fifo}");
            return (tool.env("MAKEFLAGS", flags), most);
        }
        let most = slot.share(most);
        match limit {
            JobLimit::InVariable => (tool.env("MAKEFLAGS", format!("-j{most}")), most),
            JobLimit::Jobserver | JobLimit::InArgument => (tool.arg(format!("-j{most}")), most),
        }
    }

    /// Runs the commands that compile. False if a job was killed, and fewer may do.
    fn compile(&mut self, commands: &Commands, slot: &mut Slot) -> Result<bool> {
        let Self { builder, job, .. } = *self;
        let checkout = job.inputs.checkout();
        if checkout.is_some_and(|tree| tree.edit.is_some()) {
            editor::write_compile_commands(job, self.workspace)?;
        }
        for tool in &commands.compile {
            builder.announce(job, Phase::Compile);
            let (process, jobs) = self.limited(tool, commands.limit, slot);
            let was_alone = jobs == 1 && builder.slots.ceiling() == 1;
            let action = self.action(Phase::Compile, process)?;
            let Some(failure) = self.attempt(Phase::Compile, &action)? else {
                continue;
            };
            if failure.cause != Some(Cause::OutOfMemory) || was_alone {
                bail!(failure.problem);
            }
            builder.ui.warn(format!(
                "{}: a job was killed, most likely for lack of memory; retrying with {} at a time",
                job.name(),
                builder.slots.back_off(jobs)
            ));
            return Ok(false);
        }
        Ok(true)
    }

    /// Runs one action, logs its output and audits what it used. Returns its own failure, if any.
    pub fn attempt(&mut self, phase: Phase, action: &Action) -> Result<Option<Failure>> {
        let Self { builder, job, .. } = *self;
        ensure!(!builder.is_stopped(), STOPPED);
        self.log.line(format!("$ {}", action.process))?;
        let mut diagnosis = Diagnosis::default();
        let (status, observed) = action.run(Some(&self.workspace.lock), |line| {
            if let Some((done, total)) = diagnosis::progress(line) {
                let component = job.name();
                builder.send(Event::Progress {
                    component,
                    done,
                    total,
                });
            }
            diagnosis.read(line);
            self.log.line(line)
        })?;
        self.log.observed(&observed)?;

        if status.success() {
            audit::usage::check(job, phase, &observed)
                .inspect_err(|error| self.log_error(error))?;
            self.observed.add(observed);
            return Ok(None);
        }
        ensure!(!builder.is_stopped(), STOPPED);

        let (real, seen) = (&self.workspace.host_paths, &self.workspace.build_paths);
        let paths = HostPaths::new(job, self.workspace);
        let excerpt = diagnosis.excerpt().into_iter();
        let mut lines: Vec<_> =
            (excerpt.map(|line| format!("| {}", paths.translate(line)))).collect();
        let refusals = observed.refusals.iter().take(MOST_REFUSALS);
        lines.extend(refusals.map(|refusal| format!("for a build, {refusal}")));
        lines.push(format!("log: {}", self.log.keep().display()));
        lines.push(format!("work folder: {}", real.root.display()));
        let mut message = format!("{phase} failed ({status}):{}", bullets(lines));
        if job.is_sandboxed() {
            message += &format!(" (seen as {})", seen.root.display());
        }

        let cause = diagnosis.cause(status.code());
        let problem = Problem::new(message).help(diagnosis::advice(cause));
        Ok(Some(Failure { cause, problem }))
    }
}
