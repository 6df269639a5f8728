//! Runs a step's commands in its environment and sandbox, and keeps its log.

use super::builder::{Builder, STOPPED};
use super::diagnosis::{self, Cause, Diagnosis};
use super::editor::{self, HostPaths};
use super::log::Log;
use super::rebuilt;
use super::watch::{self, Usage};
use super::watching::{self, Purpose};
use super::workspace::Workspace;
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Phase};
use crate::base::files;
use crate::engine::job::Job;
use crate::engine::layout::INSTALL_PREFIX;
use crate::engine::plan::Source;
use crate::engine::plan::spec::Method;
use crate::sys::cache::Area;
use crate::sys::process::Process;
use crate::sys::process::sandbox::{Mount, Sandbox};
use anyhow::{Result, anyhow, ensure};
use fs_err as fs;
use std::fmt;
use std::path::PathBuf;
use std::process::ExitStatus;

/// Runs the commands of one job.
pub struct Runner<'a> {
    pub builder: &'a Builder<'a>,
    pub job: &'a Job<'a>,
    pub purpose: Purpose,
    pub log: Log,
    /// The component's folder in the compile cache.
    pub compile_cache: PathBuf,
    /// What the commands so far have used.
    pub usage: Usage,
    pub has_begun_compiling: bool,
    pub last_command: Option<Process>,
    /// A folder that the sandbox shows besides the build's own.
    pub extra_mount: Option<Mount>,
}

/// Ends a shell's run where compiling would begin.
#[derive(Debug)]
pub struct Configured;

impl fmt::Display for Configured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("stopped after configuring")
    }
}

/// Ends a build that can succeed, but only in an empty folder.
#[derive(Debug)]
pub struct Restart;

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a job was killed, and may have left half a file")
    }
}

/// A command that ran and failed.
pub struct Failure {
    pub cause: Option<Cause>,
    /// Only compiles failed, which leave nothing half made.
    pub is_clean: bool,
    pub problem: Problem,
}

impl<'a> Runner<'a> {
    /// A runner with a new log. A shell and tests leave the log of the last build alone.
    pub fn new(builder: &'a Builder, job: &'a Job, purpose: Purpose) -> Result<Self> {
        let log = builder.cache.log(job.name());
        let log = match purpose {
            Purpose::Build | Purpose::Draft => log,
            Purpose::Shell => log.with_extension("shell"),
            Purpose::Tests => log.with_extension("test"),
        };
        Ok(Self {
            builder,
            job,
            purpose,
            log: Log::create(job, log)?,
            compile_cache: builder.cache.area(Area::Compiles).join(job.name()),
            usage: Usage::default(),
            has_begun_compiling: false,
            last_command: None,
            extra_mount: None,
        })
    }

    /// Ends the log with an error that no command printed.
    pub fn log_error(&mut self, error: &anyhow::Error) {
        self.log.line(format!("error: {error:#}")).ok();
    }

    /// Fills the `tools` folder, so that a name on `PATH` means the program that is in the key.
    pub fn provide_tools(&self, workspace: &Workspace) -> Result<()> {
        let toolbox = &self.job.toolbox;
        let tools = workspace.host_paths.tools();
        files::empty_folder(&tools)?;
        fs::create_dir_all(&self.compile_cache)?;
        watching::install_scripts(self.job, workspace)?;
        rebuilt::provide_roots(self.job, &workspace.host_paths)?;
        for (name, path) in toolbox.host_programs(self.job.spec()) {
            files::symlink(path, &tools.join(name))?;
        }

        let ninja = tools.join("ninja");
        if toolbox.pinned().is_some() {
            files::symlink(toolbox.program("ninja")?, &ninja)?;
        } else if let Some(built) = &self.job.built_ninja {
            // A link into the store would dangle in the sandbox.
            files::copy(built, &ninja)?;
        } else if let Ok(installed) = self.job.ninja() {
            files::symlink(installed, &ninja)?;
        }
        Ok(())
    }

    /// Where the build finds the jobserver.
    pub fn jobserver(&self, workspace: &Workspace) -> PathBuf {
        if self.job.is_sandboxed() {
            workspace.build_paths.root.join("jobs")
        } else {
            self.builder.slots.plain_path()
        }
    }

    /// The sandbox that shows the workspace at its fixed paths. `None` if the job has none.
    pub fn sandbox(&self, workspace: &Workspace) -> Option<Sandbox> {
        if !self.job.is_sandboxed() {
            return None;
        }

        let host_paths = &workspace.host_paths;
        let build_paths = &workspace.build_paths;
        let writable = |from, to| Mount {
            from,
            to,
            writable: true,
        };
        let read_only = |from, to| Mount {
            from,
            to,
            writable: false,
        };
        let mut mounts = vec![
            writable(host_paths.temporary(), PathBuf::from("/tmp")),
            writable(host_paths.temporary(), build_paths.temporary()),
            writable(host_paths.source(), build_paths.source()),
            writable(host_paths.build(), build_paths.build()),
            writable(host_paths.stage(), build_paths.stage()),
            writable(host_paths.watch(), build_paths.watch()),
            writable(self.compile_cache.clone(), build_paths.compiles()),
            read_only(host_paths.deps(), build_paths.deps()),
            read_only(host_paths.tools(), build_paths.tools()),
            writable(self.builder.slots.path(), self.jobserver(workspace)),
        ];
        if let Method::Script { .. } = self.job.spec().method {
            mounts.push(writable(host_paths.stage_prefix(), INSTALL_PREFIX.into()));
        }
        mounts.extend(self.extra_mount.clone());
        Some(self.job.toolbox.sandbox(mounts))
    }

    /// `process` under a watcher, if one would have anything to do in `phase`.
    pub fn watched(
        &self,
        workspace: &Workspace,
        phase: Phase,
        process: &Process,
    ) -> Result<Process> {
        let build_paths = &workspace.build_paths;
        let cache = if self.job.is_sandboxed() {
            build_paths.compiles()
        } else {
            self.compile_cache.clone()
        };
        let jobserver = process.joins_jobserver().then(|| self.jobserver(workspace));
        let settings =
            watching::settings(self.job, build_paths, self.purpose, phase, cache, jobserver)?;
        if !settings.has_work() {
            return Ok(process.clone());
        }
        Ok(process.clone().watched(serde_json::to_value(settings)?))
    }

    /// Takes in what the watcher of the last command saw.
    fn collect_usage(&mut self, workspace: &Workspace) -> Result<()> {
        let usage = watch::collect(&workspace.host_paths)?;
        for (name, seconds) in &usage.compiled {
            self.log
                .line(format!("# compiled {name} in {seconds:.2} s"))?;
        }
        if usage.reused > 0 {
            self.log
                .line(format!("# {} compiles came from the cache", usage.reused))?;
        }
        if let Some(library) = &usage.library {
            self.log.line(format!(
                "# keyed on all of its dependencies' bytes, since {library}"
            ))?;
        }
        if usage.has_gaps {
            self.log
                .line("# not all that this command did could be traced")?;
        }
        self.usage.add(usage);
        Ok(())
    }

    /// Runs one command and logs its output. The inner error is the command's own failure.
    pub fn attempt(
        &mut self,
        workspace: &Workspace,
        phase: Phase,
        process: &Process,
    ) -> Result<Result<(), Failure>> {
        self.last_command = Some(process.clone());
        self.begin(workspace, phase)?;
        self.log.line(format!("$ {process}"))?;

        let component = self.job.name();
        let sandbox = self.sandbox(workspace);
        let mut diagnosis = Diagnosis::default();
        let process = self.watched(workspace, phase, process)?.reporting_usage();
        let status = process.supervised(sandbox.as_ref(), Some(&workspace.lock), |line| {
            if let Some((done, total)) = diagnosis::progress(line) {
                self.builder.send(Event::Progress {
                    component,
                    done,
                    total,
                });
            }
            diagnosis.read(line);
            self.log.line(line)
        })?;
        self.usage.failed = 0;
        if process.is_watched() {
            self.collect_usage(workspace)?;
        }

        if status.success() {
            return Ok(Ok(()));
        }
        ensure!(!self.builder.is_stopped(), STOPPED);
        Ok(Err(self.failure(workspace, phase, status, &diagnosis)))
    }

    /// Announces `phase`. A shell's run ends here if that is compiling.
    fn begin(&mut self, workspace: &Workspace, phase: Phase) -> Result<()> {
        ensure!(!self.builder.is_stopped(), STOPPED);
        self.has_begun_compiling = phase != Phase::Configure;
        if let Phase::Compile = phase {
            if self.purpose == Purpose::Shell {
                return Err(anyhow!(Configured));
            }
            if let Source::Checkout(checkout) = self.job.source()
                && checkout.edit.is_some()
            {
                editor::write_compile_commands(self.job, workspace)?;
            }
        }

        // A live line of progress would go on being drawn over the shell.
        if self.purpose == Purpose::Shell {
            let component = self.job.name();
            self.builder.ui.note(format!("{component}: {phase}"));
        } else {
            self.builder.announce(self.job, phase);
        }
        Ok(())
    }

    fn failure(
        &mut self,
        workspace: &Workspace,
        phase: Phase,
        status: ExitStatus,
        diagnosis: &Diagnosis,
    ) -> Failure {
        let paths = HostPaths::new(self.job, workspace);
        let excerpt = diagnosis.excerpt();
        let mut message = format!(
            "{phase} failed ({status}):{}\n  log: {}\n  work folder: {}",
            bullets(
                excerpt
                    .iter()
                    .map(|line| format!("| {}", paths.translate(line)))
            ),
            self.log.keep().display(),
            workspace.host_paths.root.display(),
        );
        if self.job.is_sandboxed() {
            message += &format!(" (seen as {})", workspace.build_paths.root.display());
        }

        let cause = diagnosis.cause(status.code());
        Failure {
            cause,
            is_clean: self.usage.failed >= diagnosis.failed_commands.max(1),
            problem: Problem::new(message).help(diagnosis::advice(cause)),
        }
    }

    /// Like `attempt`, but a command's failure is an error.
    pub fn run(&mut self, workspace: &Workspace, phase: Phase, process: &Process) -> Result<()> {
        self.attempt(workspace, phase, process)?
            .map_err(|failure| anyhow!(failure.problem))
    }
}
