//! A shell in a component's build environment.

use super::builder::Builder;
use super::runner::{Configured, Runner};
use super::watching::Purpose;
use super::workspace::Workspace;
use super::{editor, systems};
use crate::base::events::Phase;
use crate::engine::job::Job;
use crate::sys::process::Process;
use anyhow::{Result, anyhow};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// A work folder that is up to date and, if that worked, configured.
pub struct Shell<'a> {
    runner: Runner<'a>,
    workspace: Workspace,
    /// The command that the build would run next, or the one that failed.
    next: Process,
    pub compile_commands: Option<PathBuf>,
}

impl<'a> Shell<'a> {
    /// Runs the job's build as far as its first compile.
    pub fn prepare(builder: &'a Builder, job: &'a Job) -> Result<Self> {
        let mut workspace = Workspace::open(builder, job)?;
        let mut runner = Runner::new(builder, job, Purpose::Shell)?;
        workspace.keep_for_shell(job, builder.source(job)?)?;
        let slot = builder.slots.acquire(job.id, 0, 0);
        let stop = systems::build(&mut runner, &workspace, slot, false).err();
        if runner.has_begun_compiling {
            workspace.save()?;
        }
        let Some(next) = runner.last_command.take() else {
            return Err(stop.unwrap_or_else(|| anyhow!("{} runs no build command", job.name())));
        };

        // A failure to configure is a good reason to want a shell.
        if let Some(failure) = stop.filter(|error| !error.is::<Configured>()) {
            builder.ui.warn(format!("{failure:#}"));
        }
        let compile_commands = editor::write_compile_commands(job, &workspace)?;
        Ok(Self {
            runner,
            workspace,
            next,
            compile_commands,
        })
    }

    /// The work folder's path on this machine.
    pub fn work_folder(&self) -> &Path {
        &self.workspace.host_paths.root
    }

    /// Runs `program` on the user's terminal, in the build folder.
    pub fn run(&self, program: &OsString, arguments: &[OsString]) -> Result<ExitStatus> {
        let builder = self.runner.builder;
        let name = self.runner.job.name();
        let workspace = &self.workspace;
        let process = self
            .next
            .clone()
            .instead(program)
            .args(arguments)
            .inherit(&["TERM"])
            .env("PS1", format!("[{name}] \\w \\$ "));
        let process = self.runner.watched(workspace, Phase::Compile, &process)?;
        let sandbox = self.runner.sandbox(workspace);
        let (status, is_untouched) =
            workspace.lend(|| process.interactive(sandbox.as_ref(), &workspace.lock))?;
        if !is_untouched {
            builder.ui.warn(format!(
                "the sources or settings in {} were changed, so the next shell \
                 replaces them; `quarry patch edit {name}` is for changes that last",
                workspace.host_paths.root.display()
            ));
        }
        Ok(status)
    }

    /// The command that the build would run next, as it would be typed.
    pub fn next_command(&self) -> String {
        self.next.to_string()
    }
}
