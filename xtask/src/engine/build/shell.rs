//! A shell in a component's build environment.

use super::builder::Builder;
use super::editor;
use super::runner::Runner;
use super::workspace::Workspace;
use crate::base::digest::Stamp;
use crate::base::events::Phase;
use crate::engine::job::Job;
use crate::sys::exec::Action;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;

/// A work folder that is up to date and, if that worked, configured.
pub struct Shell<'a> {
    builder: &'a Builder<'a>,
    name: &'a str,
    pub workspace: Workspace,
    /// The command that the build would run next, or the one that failed.
    pub next: Action,
    pub compile_commands: Option<PathBuf>,
}

impl<'a> Shell<'a> {
    /// Runs the job's build as far as its first compile.
    pub fn prepare(builder: &'a Builder, job: &'a Job) -> Result<Self> {
        let name = job.name();
        let workspace = Workspace::open(builder, job)?;
        let mut lacks_objects = workspace.was_cleared();
        workspace.bring_up_to_date(job, builder.source(job)?)?;
        // The log of the last build stays.
        let log = builder.cache.log(name).with_extension("shell");
        let mut runner = Runner::new(builder, job, &workspace, log)?;
        let commands = runner.commands()?;

        let mut slot = builder.slots.acquire(job.id, 0, 0);
        let first = commands.compile.first();
        let mut next = first.map(|tool| runner.limited(tool, commands.limit, &mut slot).0);
        // Configuring again may rewrite a header, and so have everything compiled again.
        let is_configured = workspace.is_configured();
        for process in commands.configure.into_iter().filter(|_| !is_configured) {
            // A live line of progress would go on being drawn over the shell.
            builder.ui.note(format!("{name}: {}", Phase::Configure));
            let action = runner.action(Phase::Configure, process.clone())?;
            // A failure to configure is a good reason to want a shell.
            if let Some(failure) = runner.attempt(Phase::Configure, &action)? {
                builder.ui.warn(format!("{:#}", failure.problem));
                next = Some(process);
                lacks_objects = false;
                break;
            }
        }
        if lacks_objects {
            builder.ui.note(format!("{name}: restoring its objects"));
            runner.restore_objects(&mut slot)?;
        }

        let next = next.with_context(|| format!("{name} runs no build command"))?;
        let next = runner.untraced(next)?;
        Ok(Self {
            builder,
            name,
            compile_commands: editor::write_compile_commands(job, &workspace)?,
            workspace,
            next,
        })
    }

    /// Runs `program` on the user's terminal, in the build folder.
    pub fn run(&self, program: &OsString, arguments: &[OsString]) -> Result<ExitStatus> {
        let name = self.name;
        let mut action = self.next.clone();
        action.process = (action.process.instead(program).args(arguments))
            .inherit(&["TERM"])
            .env("PS1", format!("[{name}] \\w \\$ "));
        let source = self.workspace.host_paths.source();
        let before = Stamp::of_folder(&source)?;
        let status = action.run_on_terminal(&self.workspace.lock)?;
        if Stamp::of_folder(&source).ok() != Some(before) {
            self.builder.ui.warn(format!(
                "the sources in {} were changed, so the next shell replaces them; \
                 `quarry patch edit {name}` is for changes that last",
                source.display()
            ));
        }
        Ok(status)
    }
}
