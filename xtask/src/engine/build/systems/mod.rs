//! Drives the build systems. This file has what they share.

mod autotools;
mod cmake;
mod debug;
mod meson;
mod script;

use super::diagnosis::Cause;
use super::rebuilt;
use super::runner::{Restart, Runner};
use super::watching::{Purpose, WRAPPERS};
use super::workspace::Workspace;
use crate::base::error::Problem;
use crate::base::events::Phase;
use crate::base::paths::InnerPath;
use crate::engine::layout::Layout;
use crate::engine::plan::spec::Method;
use crate::engine::slots::Slot;
use crate::model::gfx;
use crate::sys::process::Process;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

/// DT_RPATH, unlike DT_RUNPATH, outranks an older ROCm on LD_LIBRARY_PATH.
const LINK_FLAGS: &str = "-Wl,--disable-new-dtags -Wl,--as-needed";

/// The variable that `hipcc` takes its GPUs from when no flag names any.
const HIPCC_TARGETS: &str = "HCC_AMDGPU_TARGET";

/// How a build tool is told how many jobs it may run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum JobLimit {
    Jobserver,
    InArgument,
    /// For a command that may not be make, or may start it.
    InVariable,
}

/// A job that holds a slot, and may run its build system.
struct Build<'a, 'b> {
    runner: &'a mut Runner<'b>,
    workspace: &'a Workspace,
    slot: Slot<'a>,
}

/// Configures, compiles and installs into the workspace's stage. A draft `is_configured` already.
pub fn build<'a>(
    runner: &'a mut Runner,
    workspace: &'a Workspace,
    slot: Slot<'a>,
    is_configured: bool,
) -> Result<()> {
    let job = runner.job;
    runner.provide_tools(workspace)?;
    let mut build = Build {
        runner,
        workspace,
        slot,
    };
    match &job.spec().method {
        Method::Cmake {
            dir,
            defines,
            targets,
            install_targets,
        } => {
            if !is_configured {
                build.configure_cmake(dir, defines)?;
            }
            build.compile_with_ninja(targets)?;
            build.install_cmake(install_targets)?;
        }
        Method::Meson { dir, options } => {
            if !is_configured {
                build.configure_meson(dir, options)?;
            }
            build.compile_with_ninja(&[])?;
            build.install_meson()?;
        }
        Method::Autotools {
            dir,
            autoreconf,
            configure,
            make,
            install,
        } => {
            build.configure_autotools(dir, *autoreconf, configure)?;
            build.make(make, install)?;
        }
        Method::Script { run } => build.run_script(run, None, JobLimit::InVariable)?,
        // The pinned Ninja and make can share the job budget.
        Method::Rebuilt(rebuilding) => {
            build.run_script(&rebuilding.run, Some(rebuilt::SCRIPTS), JobLimit::Jobserver)?;
        }
        Method::FromHost(_) | Method::FromPinned(_) | Method::Copy => {}
    }
    if job.spec().debug {
        build.split_debug_information()?;
    }
    Ok(())
}

/// Configures and compiles a CMake project, and installs nothing.
pub fn compile_only<'a>(
    runner: &'a mut Runner,
    workspace: &'a Workspace,
    slot: Slot<'a>,
) -> Result<()> {
    let spec = runner.job.spec();
    let Method::Cmake {
        dir,
        defines,
        targets,
        ..
    } = &spec.method
    else {
        bail!(Problem::new(format!("{} is not built with CMake here", spec.name)).usage_error());
    };

    runner.provide_tools(workspace)?;
    let mut build = Build {
        runner,
        workspace,
        slot,
    };
    build.configure_cmake(dir, defines)?;
    build.compile_with_ninja(targets)
}

fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

/// The source and build folders of `component`, each with the name that it has in binaries.
fn own_folders(component: &str, layout: &Layout) -> [(PathBuf, String); 2] {
    [
        (layout.source(), component.to_owned()),
        (layout.build(), format!("{component}-build")),
    ]
}

/// Quotes `flag` for a shell, unless it is plain. shlex alone would quote every `=`.
fn quote(flag: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=/.,+:".contains(c);
    if flag.chars().all(is_plain) {
        return Ok(flag.to_owned());
    }
    Ok(shlex::try_quote(flag)?.into_owned())
}

impl Build<'_, '_> {
    /// The toolbox's program `name`, in the build's environment for `phase`.
    fn tool(&self, phase: Phase, name: &str) -> Result<Process> {
        let program = self.runner.job.toolbox.program(name)?;
        self.runner.process(self.workspace, phase, &program)
    }

    fn ninja(&self) -> Result<Process> {
        let ninja = self.workspace.build_paths.tools().join("ninja");
        self.runner.process(self.workspace, Phase::Compile, &ninja)
    }

    fn run(&mut self, phase: Phase, process: Process) -> Result<()> {
        self.runner.run(self.workspace, phase, &process)
    }

    fn fill(&self, value: &str) -> Result<String> {
        self.runner.fill(&self.workspace.build_paths, value)
    }

    /// The folder `dir` of the source, which must hold `file`.
    fn project_folder(&self, dir: &InnerPath, file: &str) -> Result<PathBuf> {
        let folder = self.workspace.host_paths.source().join(dir);
        if !folder.join(file).exists() {
            let problem = Problem::new(format!(
                "the source has no {}",
                text(dir.as_ref().join(file))
            ));
            bail!(problem.help(format!(
                "set `dir` in the recipe to the folder that holds {file}"
            )));
        }
        Ok(self.workspace.build_paths.source().join(dir))
    }

    /// The compilers' flags, quoted for a shell. The maps keep this build's folders out of
    /// `__FILE__` and debug data.
    fn compile_flags(&self) -> Result<String> {
        let build_paths = &self.workspace.build_paths;
        let spec = self.runner.job.spec();
        let mut maps = own_folders(&spec.name, build_paths).to_vec();
        maps.push((build_paths.deps(), "sdk".into()));
        for (name, _) in self.runner.job.patched_roots() {
            maps.push((build_paths.patched_roots().join(name), "pinned".into()));
        }
        let mut flags: Vec<_> = maps
            .iter()
            .map(|(from, to)| format!("-ffile-prefix-map={}={to}", from.display()))
            .collect();
        let pinned = self.runner.job.toolbox.pinned();
        for environment in pinned.iter().flat_map(|pinned| pinned.environments()) {
            flags.push(format!(
                "-ffile-prefix-map={}=pinned",
                environment.prefix.display()
            ));
        }

        if spec.debug {
            flags.extend(debug::COMPILE_FLAGS.map(str::to_owned));
        }
        for flag in spec.toolchain.iter().flat_map(|toolchain| &toolchain.flags) {
            flags.push(match pinned {
                Some(pinned) => flag.replace("{tools}", &text(pinned.prefix())),
                None => flag.clone(),
            });
        }
        let quoted: Vec<String> = flags
            .iter()
            .map(|flag| quote(flag))
            .collect::<Result<_>>()?;
        Ok(quoted.join(" "))
    }

    fn link_flags(&self) -> String {
        let mut flags = vec![LINK_FLAGS];
        if let Some(pinned) = self.runner.job.toolbox.pinned() {
            flags.extend(pinned.settings.link_flags.iter().map(String::as_str));
        }
        if self.runner.job.spec().debug {
            flags.push(debug::LINK_FLAG);
        }
        flags.join(" ")
    }

    /// The recipe's value of the variable `name`, filled in. Empty if it sets none.
    fn recipe_variable(&self, name: &str) -> Result<String> {
        match self.runner.job.spec().env.get(name) {
            Some(value) => self.fill(value),
            None => Ok(String::new()),
        }
    }

    /// Adds the variables through which all but CMake learn compilers, flags and paths.
    fn with_compilers(&self, process: Process, optimisation: &str) -> Result<Process> {
        let build_paths = &self.workspace.build_paths;
        let spec = self.runner.job.spec();
        let [cc, cxx] = WRAPPERS;

        // Autotools splits flags at spaces whatever the quoting, so such paths go unmapped.
        let flags = self
            .compile_flags()
            .ok()
            .filter(|flags| !flags.contains('\''))
            .unwrap_or_default();
        let flags = format!("{optimisation} {flags}");
        let mut process = process
            .env("CC", cc)
            .env("CXX", cxx)
            .env("CPATH", build_paths.deps().join("include"))
            .env("LIBRARY_PATH", build_paths.deps().join("lib"))
            // Unlike a flag, this reaches the linker with no make or shell to eat the `$`.
            .env("LD_RUN_PATH", spec.run_paths.join(":"));
        if !spec.targets.is_empty() && !spec.env.contains_key(HIPCC_TARGETS) {
            process = process.env(HIPCC_TARGETS, gfx::join(&spec.targets, ","));
        }
        for (name, ours) in [
            ("CFLAGS", flags.as_str()),
            ("CXXFLAGS", &flags),
            ("LDFLAGS", &self.link_flags()),
        ] {
            let theirs = self.recipe_variable(name)?;
            process = process.env(name, format!("{ours} {theirs}").trim());
        }
        Ok(process)
    }

    fn compile_with_ninja(&mut self, targets: &[String]) -> Result<()> {
        let limit = if self.runner.job.ninja_has_jobserver {
            JobLimit::Jobserver
        } else {
            JobLimit::InArgument
        };
        let mut ninja = match self.runner.job.spec().method {
            Method::Meson { .. } => self.with_compilers(self.ninja()?, "")?,
            _ => self.ninja()?,
        };
        // The log then has every error, and the compile cache all that is right.
        if self.runner.builder.keeps_going.load(Ordering::Relaxed) {
            ninja = ninja.arg("-k0");
        }
        self.compile(ninja.args(targets), limit)
    }

    /// Runs `tool` within the job budget, and again with fewer jobs after an out-of-memory kill.
    fn compile(&mut self, tool: Process, mut limit: JobLimit) -> Result<()> {
        let builder = self.runner.builder;
        let job = self.runner.job;
        let fitting = builder.slots.fitting(job.resources.compile_memory.0);
        let mut most = fitting.min(builder.slots.ceiling());
        loop {
            let process = if limit == JobLimit::Jobserver {
                self.slot.join();
                let fifo = self.runner.jobserver(self.workspace);
                tool.clone().env(
                    "MAKEFLAGS",
                    format!("-j{most} --jobserver-auth=fifo:{}", fifo.display()),
                )
            } else {
                most = self.slot.share(most);
                match limit {
                    JobLimit::InVariable => tool.clone().env("MAKEFLAGS", format!("-j{most}")),
                    _ => tool.clone().arg(format!("-j{most}")),
                }
            };
            let was_alone = most == 1 && builder.slots.ceiling() == 1;
            let Err(failure) = self
                .runner
                .attempt(self.workspace, Phase::Compile, &process)?
            else {
                return Ok(());
            };
            if failure.cause != Some(Cause::OutOfMemory) || was_alone {
                bail!(failure.problem);
            }

            most = builder.slots.back_off(most);
            if limit == JobLimit::Jobserver {
                limit = JobLimit::InArgument;
            }
            builder.ui.warn(format!(
                "{}: a job was killed, most likely for lack of memory; \
                 retrying with {most} at a time",
                job.name()
            ));
            if !failure.is_clean && self.runner.purpose != Purpose::Tests {
                bail!(Restart);
            }
        }
    }
}
