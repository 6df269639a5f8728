//! Runs a step's commands in its environment and sandbox, and keeps its log.

use super::diagnosis::{self, Cause, Diagnosis};
use super::layout::Layout;
use super::workspace::{Workspace, linked_libraries};
use super::{Context, Task, editor};
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Phase};
use crate::base::files;
use crate::engine::plan::Source;
use crate::engine::toolbox::Toolbox;
use crate::model::project::placeholder;
use crate::sys::process::Process;
use crate::sys::process::sandbox::{Mount, Sandbox};
use anyhow::{Result, anyhow};
use fs_err as fs;
use std::io::Write;
use std::path::{Path, PathBuf};

/// 1980-01-01, the earliest date that a zip file can hold.
const SOURCE_DATE_EPOCH: &str = "315532800";
/// A proxy scheme that no client knows. Without a sandbox it stops those that honour proxies.
pub const NO_NETWORK: &str = "builds-have-no-network";

pub struct Runner<'a> {
    pub context: &'a Context<'a>,
    pub task: &'a Task<'a>,
    pub toolbox: Toolbox<'a>,
    log: fs::File,
    is_for_shell: bool,
    pub last_command: Option<Process>,
}

/// Ends a shell's run where compiling would begin.
#[derive(Debug)]
pub struct Configured;

impl std::fmt::Display for Configured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("stopped after configuring")
    }
}

/// A command that ran and failed.
pub struct Failure {
    pub cause: Option<Cause>,
    pub problem: Problem,
}

impl<'a> Runner<'a> {
    pub fn open_log(context: &'a Context, task: &'a Task) -> Result<Self> {
        Self::new(context, task, context.cache.log(task.step.name()), false)
    }

    /// Only configures, and leaves the log of the last build alone.
    pub fn for_shell(context: &'a Context, task: &'a Task) -> Result<Self> {
        Self::new(
            context,
            task,
            context.cache.log(task.step.name()).with_extension("shell"),
            true,
        )
    }

    /// Leaves the log of the last build alone.
    pub fn for_tests(context: &'a Context, task: &'a Task) -> Result<Self> {
        Self::new(
            context,
            task,
            context.cache.log(task.step.name()).with_extension("test"),
            false,
        )
    }

    pub fn log_path(&self) -> &Path {
        self.log.path()
    }

    fn new(
        context: &'a Context,
        task: &'a Task,
        path: PathBuf,
        is_for_shell: bool,
    ) -> Result<Self> {
        files::make_room(&path)?;
        let mut log = fs::File::create(path)?;
        writeln!(log, "# {} {}", task.step.name(), task.step.version)?;
        for name in task.step.patch_names() {
            writeln!(log, "# patch {name}")?;
        }
        Ok(Self {
            context,
            task,
            toolbox: context.toolbox(task.step)?,
            log,
            is_for_shell,
            last_command: None,
        })
    }

    pub fn log_error(&mut self, error: &anyhow::Error) {
        writeln!(self.log, "error: {error:#}").ok();
    }

    /// Fills in the placeholders for folders.
    pub fn fill(&self, seen: &Layout, text: &str) -> Result<String> {
        let folder = |name: &str| match name {
            "deps" => Some(seen.deps()),
            "source" => Some(seen.source()),
            "build" => Some(seen.build()),
            _ => {
                let name = name.strip_prefix("root:")?;
                let built = || {
                    let step = self
                        .context
                        .plan
                        .steps
                        .iter()
                        .find(|step| step.name() == name)?;
                    Some(seen.deps().join(step.component.recipe.root()?))
                };
                self.toolbox.root(name).map(Path::to_owned).or_else(built)
            }
        };
        Ok(placeholder::fill(text, |name| {
            Some(folder(name)?.to_string_lossy().into_owned())
        })?)
    }

    /// Fills the `tools` folder, so that a name on `PATH` means the program that is in the key.
    pub fn provide_tools(&self, real: &Layout) -> Result<()> {
        files::empty_folder(&real.tools())?;
        for (name, path) in self.toolbox.host_programs(&self.task.step.spec) {
            files::symlink(path, &real.tools().join(name))?;
        }
        if self.toolbox.pinned().is_some() {
            return files::symlink(self.toolbox.program("ninja")?, &real.tools().join("ninja"));
        }
        match self.task.ninja(self.context) {
            Ok(ninja) if self.task.step.uses_pinned_ninja => {
                files::copy(&ninja, &real.tools().join("ninja"))
            }
            Ok(ninja) => files::symlink(ninja, &real.tools().join("ninja")),
            Err(_) => Ok(()),
        }
    }

    /// `program` with the build's whole environment, in its build folder.
    pub fn process(&self, workspace: &Workspace, program: &Path) -> Result<Process> {
        let seen = &workspace.seen;
        let list = |folders: &[PathBuf]| std::env::join_paths(folders);
        let (deps, build) = (seen.deps(), seen.build());
        let mut path = list(&[seen.tools(), deps.join("bin")])?;
        path.push(format!(":{}", self.toolbox.search_path()));
        let mut process = Process::new(program)
            .dir(&build)
            .env("PATH", path)
            .env("HOME", seen.temporary())
            .env("TMPDIR", seen.temporary())
            .env("TZ", "UTC")
            .env("SOURCE_DATE_EPOCH", SOURCE_DATE_EPOCH)
            .env("PYTHONHASHSEED", "0")
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("PERL_HASH_SEED", "0")
            // Compilers run faster with their heap in huge pages, which most kernels give only on request.
            .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
            .env("GIT_CEILING_DIRECTORIES", &seen.root)
            .env("CMAKE_POLICY_VERSION_MINIMUM", "3.5")
            .env(
                "PKG_CONFIG_PATH",
                list(&[deps.join("lib/pkgconfig"), deps.join("share/pkgconfig")])?,
            )
            // Programs are linked with the run paths that they will have in the SDK.
            .env(
                "LD_LIBRARY_PATH",
                list(&[deps.join("lib"), build.join("lib"), build.clone()])?,
            );
        if self.toolbox.pinned().is_some() {
            // Or pkg-config would also offer the tools' own libraries, and the machine's.
            process = process
                .env("PKG_CONFIG_LIBDIR", deps.join("lib/pkgconfig"))
                .env("CONFIG_SHELL", self.toolbox.program("sh")?)
                .env("SHELL", self.toolbox.program("sh")?);
        }
        if !self.context.sandboxed {
            for name in ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"] {
                process = process.env(name, format!("{NO_NETWORK}://none"));
            }
        }
        if !linked_libraries(&self.task.dependencies(self.context, |_| true)).is_empty() {
            process = process
                .env("LD_DEBUG", "files")
                .env("LD_DEBUG_OUTPUT", seen.traces().join("loaded"));
        }
        for (name, value) in &self.task.step.spec.env {
            process = process.env(name, self.fill(seen, value)?);
        }
        Ok(process)
    }

    /// Where the build finds the jobserver.
    pub fn jobserver(&self, workspace: &Workspace) -> PathBuf {
        if self.context.sandboxed {
            workspace.seen.root.join("jobs")
        } else {
            self.context.jobs.plain_path()
        }
    }

    pub fn sandbox(&self, workspace: &Workspace) -> Option<Sandbox> {
        let Workspace { real, seen, .. } = workspace;
        let mounts = [
            (real.temporary(), PathBuf::from("/tmp"), true),
            (real.temporary(), seen.temporary(), true),
            (real.source(), seen.source(), true),
            (real.build(), seen.build(), true),
            (real.stage(), seen.stage(), true),
            (real.traces(), seen.traces(), true),
            (real.deps(), seen.deps(), false),
            (real.tools(), seen.tools(), false),
            (self.context.jobs.path(), self.jobserver(workspace), true),
        ];
        let ccache = real
            .ccache()
            .exists()
            .then(|| (real.ccache(), seen.ccache(), true));
        let mounts = mounts
            .into_iter()
            .chain(ccache)
            .map(|(from, to, writable)| Mount { from, to, writable });
        self.context
            .sandboxed
            .then(|| self.toolbox.sandbox(mounts.collect()))
    }

    pub fn attempt(
        &mut self,
        workspace: &Workspace,
        phase: Phase,
        process: &Process,
    ) -> Result<Result<(), Failure>> {
        let (component, ui) = (self.task.step.name(), self.context.ui);
        self.last_command = Some(process.clone());
        let is_edited = matches!(&self.task.step.source, Source::Checkout(it) if it.edit.is_some());
        match phase {
            Phase::Compile if self.is_for_shell => return Err(anyhow!(Configured)),
            Phase::Compile if is_edited => {
                drop(editor::write_compile_commands(self.task.step, workspace)?)
            }
            _ => {}
        }
        // A live line of progress would go on being drawn over the shell.
        if self.is_for_shell {
            ui.note(format!("{component}: {phase}"));
        } else {
            self.context.announce(self.task, phase);
        }
        writeln!(self.log, "$ {process}")?;
        let mut diagnosis = Diagnosis::default();
        let process = process.clone().reporting_usage();
        let status = process.supervised(
            self.sandbox(workspace).as_ref(),
            Some(&workspace.lock),
            |line| {
                if let Some((done, total)) = diagnosis::progress(line) {
                    ui.send(Event::Progress {
                        component,
                        done,
                        total,
                    });
                }
                diagnosis.read(line);
                Ok(self.log.write_all(format!("{line}\n").as_bytes())?)
            },
        )?;
        if status.success() {
            return Ok(Ok(()));
        }
        let cause = diagnosis.cause(status.code());
        let message = format!(
            "{phase} failed ({status}):{}\n  log: {}\n  work folder: {}{}",
            bullets(diagnosis.excerpt().iter().map(|line| format!("| {line}"))),
            self.log.path().display(),
            workspace.real.root.display(),
            if self.context.sandboxed {
                format!(" (seen as {})", workspace.seen.root.display())
            } else {
                String::new()
            },
        );
        Ok(Err(Failure {
            cause,
            problem: Problem::new(message).help(diagnosis::advice(cause)),
        }))
    }

    pub fn run(&mut self, workspace: &Workspace, phase: Phase, process: &Process) -> Result<()> {
        self.attempt(workspace, phase, process)?
            .map_err(|failure| anyhow!(failure.problem))
    }
}
