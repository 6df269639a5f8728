//! Drives CMake, Meson and Autotools.

use super::diagnosis::Cause;
use super::generated::GeneratedSources;
use super::runner::Runner;
use super::workspace::Workspace;
use crate::base::error::Problem;
use crate::base::events::Phase;
use crate::base::paths::InnerPath;
use crate::engine::layout::INSTALL_PREFIX;
use crate::engine::plan::spec::Method;
use crate::engine::slots::Slot;
use crate::sys::process::Process;
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// DT_RPATH, unlike DT_RUNPATH, outranks an older ROCm on LD_LIBRARY_PATH.
const LINK_FLAGS: &str = "-Wl,--disable-new-dtags -Wl,--as-needed";

const CCACHE: &str = "/usr/bin/ccache";

struct Build<'a, 'b> {
    runner: &'a mut Runner<'b>,
    workspace: &'a mut Workspace,
    slot: Slot<'a>,
}

/// Configures, compiles and installs into the workspace's stage.
pub fn build<'a>(
    runner: &'a mut Runner,
    workspace: &'a mut Workspace,
    slot: Slot<'a>,
) -> Result<()> {
    let job = runner.job;
    runner.provide_tools(&workspace.host_paths)?;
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
            build.configure_cmake(dir, defines)?;
            build.compile_with_ninja(targets)?;
            build.install_cmake(install_targets)?;
        }
        Method::Meson { dir, options } => build.meson(dir, options)?,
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
        Method::FromHost(_) | Method::FromPinned(_) | Method::Copy => {}
    }
    build.workspace.read_traces(job)
}

/// Configures and compiles a CMake project, and installs nothing.
pub fn compile_only<'a>(
    runner: &'a mut Runner,
    workspace: &'a mut Workspace,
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
        bail!(Problem::new(format!("{} is not built with CMake here", spec.name)).wrong_call());
    };
    runner.provide_tools(&workspace.host_paths)?;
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

/// CMake trims a value and strips one pair of single quotes from it, so such a value gets a pair.
fn cmake_define(name: &str, value: &str) -> String {
    let quote = if value.starts_with('\'') || value.ends_with(char::is_whitespace) {
        "'"
    } else {
        ""
    };
    format!("-D{name}={quote}{value}{quote}")
}

impl Build<'_, '_> {
    fn tool(&self, name: &str) -> Result<Process> {
        self.runner
            .process(self.workspace, &self.runner.job.toolbox.program(name)?)
    }

    fn ninja(&self) -> Result<Process> {
        self.runner.process(
            self.workspace,
            &self.workspace.build_paths.tools().join("ninja"),
        )
    }

    fn run(&mut self, phase: Phase, process: Process) -> Result<()> {
        self.runner.run(self.workspace, phase, &process)
    }

    fn fill(&self, value: &str) -> Result<String> {
        self.runner.fill(&self.workspace.build_paths, value)
    }

    /// The folder `dir` of the source, which must hold `file`.
    fn project_folder(&self, dir: &InnerPath, file: &str) -> Result<PathBuf> {
        if !self
            .workspace
            .host_paths
            .source()
            .join(dir)
            .join(file)
            .exists()
        {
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

    fn compilers(&self) -> Result<[String; 2]> {
        let toolbox = &self.runner.job.toolbox;
        Ok(match &self.runner.job.spec().toolchain {
            Some(toolchain) => [&toolchain.cc, &toolchain.cxx]
                .map(|path| text(self.workspace.build_paths.deps().join(path))),
            None => [text(toolbox.program("cc")?), text(toolbox.program("c++")?)],
        })
    }

    /// Quoted for a shell. The maps keep this build's folders out of `__FILE__` and debug data.
    fn compile_flags(&self) -> Result<String> {
        let (build_paths, spec) = (&self.workspace.build_paths, self.runner.job.spec());
        let maps = [
            (build_paths.source(), spec.name.clone()),
            (build_paths.build(), format!("{}-build", spec.name)),
            (build_paths.deps(), "sdk".into()),
        ];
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
        for flag in spec.toolchain.iter().flat_map(|toolchain| &toolchain.flags) {
            flags.push(match pinned {
                Some(pinned) => flag.replace("{tools}", &text(pinned.prefix())),
                None => flag.clone(),
            });
        }
        let quoted = |flag: &String| {
            let is_plain = flag
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_=/.,+:".contains(c));
            if is_plain {
                Ok(flag.clone())
            } else {
                shlex::try_quote(flag).map(String::from)
            }
        };
        Ok(flags
            .iter()
            .map(quoted)
            .collect::<Result<Vec<_>, _>>()?
            .join(" "))
    }

    fn link_flags(&self) -> String {
        let pinned = self
            .runner
            .job
            .toolbox
            .pinned()
            .into_iter()
            .flat_map(|pinned| &pinned.settings.link_flags);
        pinned.fold(LINK_FLAGS.to_owned(), |flags, flag| {
            format!("{flags} {flag}")
        })
    }

    fn configure_cmake(
        &mut self,
        dir: &InnerPath,
        defines: &BTreeMap<String, String>,
    ) -> Result<()> {
        let source = self.project_folder(dir, "CMakeLists.txt")?;
        let build_paths = self.workspace.build_paths.clone();
        let configure = self
            .tool("cmake")?
            .args(["-G", "Ninja", "--no-warn-unused-cli", "-S"])
            .arg(source)
            .arg("-B")
            .arg(build_paths.build());
        let defines = self
            .cmake_defines(defines)?
            .into_iter()
            .map(|(name, value)| cmake_define(&name, &value));
        if self.workspace.must_regenerate() {
            self.workspace.set_configured(false)?;
            let generated = std::fs::read_to_string(
                self.workspace
                    .host_paths
                    .build()
                    .join("CMakeFiles/rules.ninja"),
            )?;
            if generated.contains("rule CUSTOM_COMMAND") {
                self.run(
                    Phase::Configure,
                    self.ninja()?.args(["-t", "clean", "-r", "CUSTOM_COMMAND"]),
                )?;
            }
            crate::base::files::remove(&self.workspace.host_paths.build().join("CMakeCache.txt"))?;
        }
        // Also in a folder that is kept: projects read versions and the like from their sources.
        let generated = GeneratedSources::note(&self.workspace.host_paths.build());
        self.run(Phase::Configure, configure.args(defines))?;
        generated.restore_times()?;
        self.workspace.set_configured(true)
    }

    fn install_cmake(&mut self, targets: &[String]) -> Result<()> {
        let install = match targets {
            [] => self.tool("cmake")?.args(["--install", "."]),
            _ => self.ninja()?.arg("-j1").args(targets),
        };
        self.run(
            Phase::Install,
            install.env("DESTDIR", self.workspace.build_paths.stage()),
        )
    }

    fn cmake_defines(
        &self,
        from_recipe: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        let build_paths = &self.workspace.build_paths;
        let job = self.runner.job;
        let [cc, cxx] = self.compilers()?;
        let (jobs, resources) = (&self.runner.builder.slots, job.resources);
        let pools = format!(
            "quarry_compile={};quarry_link={}",
            jobs.fitting(resources.compile_memory.0),
            jobs.fitting(resources.link_memory.0)
        );
        let flags = self.compile_flags()?;
        let link_flags = self.link_flags();
        let mut prefixes = text(build_paths.deps());
        let mut ignored = "/opt;/opt/rocm;/usr/local".to_owned();
        if let Some(pinned) = self.runner.job.toolbox.pinned() {
            prefixes += &format!(";{}", text(pinned.sysroot().join("usr")));
            // CMake also searches beside each folder on PATH, and the tools' libraries are theirs alone.
            ignored += &format!(";/usr;{}", text(pinned.prefix()));
        }
        // With a separator, a recipe's value is added to ours; without, it replaces ours.
        let ours: [(&str, &str, Option<&str>); 25] = [
            ("CMAKE_BUILD_TYPE", "Release", None),
            (
                "CMAKE_MAKE_PROGRAM",
                &text(build_paths.tools().join("ninja")),
                None,
            ),
            ("CMAKE_C_COMPILER", &cc, None),
            ("CMAKE_CXX_COMPILER", &cxx, None),
            ("CMAKE_C_FLAGS", &flags, Some(" ")),
            ("CMAKE_CXX_FLAGS", &flags, Some(" ")),
            ("CMAKE_HIP_FLAGS", &flags, Some(" ")),
            ("CMAKE_EXE_LINKER_FLAGS", &link_flags, Some(" ")),
            ("CMAKE_SHARED_LINKER_FLAGS", &link_flags, Some(" ")),
            ("CMAKE_MODULE_LINKER_FLAGS", &link_flags, Some(" ")),
            ("CMAKE_INSTALL_PREFIX", INSTALL_PREFIX, None),
            ("CMAKE_INSTALL_LIBDIR", "lib", None),
            ("CMAKE_INSTALL_MESSAGE", "NEVER", None),
            (
                "CMAKE_INSTALL_RPATH",
                &job.spec().run_paths.join(";"),
                Some(";"),
            ),
            ("CMAKE_INSTALL_RPATH_USE_LINK_PATH", "OFF", None),
            ("CMAKE_BUILD_WITH_INSTALL_RPATH", "ON", None),
            ("CMAKE_PREFIX_PATH", &prefixes, Some(";")),
            ("CMAKE_IGNORE_PREFIX_PATH", &ignored, Some(";")),
            ("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF", None),
            ("CMAKE_FIND_USE_SYSTEM_PACKAGE_REGISTRY", "OFF", None),
            ("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON", None),
            ("CMAKE_EXPORT_COMPILE_COMMANDS", "ON", None),
            ("CMAKE_JOB_POOLS", &pools, Some(";")),
            ("CMAKE_JOB_POOL_COMPILE", "quarry_compile", None),
            ("CMAKE_JOB_POOL_LINK", "quarry_link", None),
        ];
        let mut defines = BTreeMap::new();
        if self.runner.job.toolbox.pinned().is_some() {
            defines.insert(
                "CMAKE_FIND_USE_CMAKE_SYSTEM_PATH".to_owned(),
                "OFF".to_owned(),
            );
        }
        for language in ["C", "CXX"] {
            let launcher = if self.uses_ccache() { CCACHE } else { "" };
            defines.insert(
                format!("CMAKE_{language}_COMPILER_LAUNCHER"),
                launcher.to_owned(),
            );
        }
        for (name, value) in from_recipe {
            defines.insert(name.clone(), self.fill(value)?);
        }
        for (name, value, separator) in ours {
            let merged = match (defines.remove(name), separator) {
                (Some(theirs), Some(separator)) => format!("{value}{separator}{theirs}"),
                (theirs, _) => theirs.unwrap_or_else(|| value.to_owned()),
            };
            defines.insert(name.to_owned(), merged);
        }
        Ok(defines)
    }

    /// Adds the variables through which Meson and Autotools learn compilers, flags and paths.
    fn with_compilers(&self, process: Process, optimisation: &str) -> Result<Process> {
        let (build_paths, spec) = (&self.workspace.build_paths, self.runner.job.spec());
        let [cc, cxx] = self.compilers()?;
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
        for (name, ours) in [
            ("CFLAGS", flags.as_str()),
            ("CXXFLAGS", &flags),
            ("LDFLAGS", &self.link_flags()),
        ] {
            let theirs = spec
                .env
                .get(name)
                .map(|value| self.fill(value))
                .transpose()?;
            process = process.env(
                name,
                format!("{ours} {}", theirs.unwrap_or_default()).trim(),
            );
        }
        Ok(process)
    }

    fn meson(&mut self, dir: &InnerPath, options: &BTreeMap<String, String>) -> Result<()> {
        let source = self.project_folder(dir, "meson.build")?;
        let build_paths = self.workspace.build_paths.clone();
        let ours = [
            ("prefix", INSTALL_PREFIX),
            ("libdir", "lib"),
            ("buildtype", "release"),
            ("wrap_mode", "nodownload"),
        ];
        let mut all: BTreeMap<&str, String> = ours
            .into_iter()
            .map(|(name, value)| (name, value.to_owned()))
            .collect();
        for (name, value) in options {
            all.insert(name, self.fill(value)?);
        }
        let run_path = format!("-Wl,-rpath,{}", self.runner.job.spec().run_paths.join(":"));
        let is_kept = self
            .workspace
            .host_paths
            .build()
            .join("build.ninja")
            .exists();
        let setup = self
            .with_compilers(self.tool("meson")?, "")?
            .arg("setup")
            .args(is_kept.then_some("--reconfigure"));
        let theirs = self
            .runner
            .job
            .spec()
            .env
            .get("LDFLAGS")
            .map(|value| self.fill(value))
            .transpose()?;
        let setup = setup.env(
            "LDFLAGS",
            format!(
                "{} {run_path} {}",
                self.link_flags(),
                theirs.unwrap_or_default()
            ),
        );
        let setup = setup
            .args(all.iter().map(|(name, value)| format!("-D{name}={value}")))
            .arg(build_paths.build())
            .arg(source);
        self.run(Phase::Configure, setup)?;
        self.workspace.set_configured(true)?;
        self.compile_with_ninja(&[])?;
        self.run(
            Phase::Install,
            self.tool("meson")?
                .args(["install", "--no-rebuild", "--quiet"])
                .env("DESTDIR", build_paths.stage()),
        )
    }

    fn configure_autotools(
        &mut self,
        dir: &InnerPath,
        autoreconf: bool,
        arguments: &[String],
    ) -> Result<()> {
        if autoreconf {
            let source = self.project_folder(dir, "configure.ac")?;
            self.run(
                Phase::Configure,
                self.tool("autoreconf")?
                    .args(["--force", "--install"])
                    .dir(source),
            )?;
        }
        self.project_folder(dir, "configure")?;
        // By a relative path, since configure refuses a source folder with a space in its name.
        let script = Path::new("../source").join(dir).join("configure");
        let mut configure = self
            .with_compilers(
                self.runner
                    .process(self.workspace, &self.runner.job.toolbox.program("sh")?)?,
                "-O2",
            )?
            .arg(script);
        configure = configure
            .arg(format!("--prefix={INSTALL_PREFIX}"))
            .arg(format!("--libdir={INSTALL_PREFIX}/lib"));
        for argument in arguments {
            configure = configure.arg(self.fill(argument)?);
        }
        self.run(Phase::Configure, configure)
    }

    fn make(&mut self, builds: &[Vec<String>], installs: &[Vec<String>]) -> Result<()> {
        let make = self.with_compilers(self.tool("make")?, "-O2")?;
        for arguments in builds {
            self.compile(make.clone().args(arguments), false)?;
        }
        let destination = format!("DESTDIR={}", self.workspace.build_paths.stage().display());
        installs.iter().try_for_each(|arguments| {
            self.run(
                Phase::Install,
                make.clone().arg(&destination).args(arguments),
            )
        })
    }

    /// Only with the machine's compilers. Clang hashes its arguments into a HIP object, and ccache
    /// changes them, so the result would differ from a clean build's.
    fn uses_ccache(&self) -> bool {
        let spec = self.runner.job.spec();
        let names_compiler = matches!(&spec.method, Method::Cmake { defines, .. }
            if defines.contains_key("CMAKE_C_COMPILER") || defines.contains_key("CMAKE_CXX_COMPILER"));
        let has_own_compiler = spec.toolchain.is_some() || spec.pinned.is_some() || names_compiler;
        !has_own_compiler
            && self.workspace.host_paths.ccache().exists()
            && Path::new(CCACHE).exists()
    }

    fn with_ccache(&self, process: Process) -> Result<Process> {
        if !self.uses_ccache() {
            return Ok(process);
        }
        // ccache does not read the other files that can steer a compiler, such as specs or plug-ins.
        // The host's compilers need no mention: with other ones, the work folder is another.
        let inputs = self.workspace.compiler_inputs(self.runner.job)?;
        Ok(process
            .env("CCACHE_DIR", self.workspace.build_paths.ccache())
            .env("CCACHE_CONFIGPATH", "/dev/null")
            .env("CCACHE_COMPILERCHECK", format!("string:{inputs}"))
            // Its direct mode overlooks a new header that comes earlier on the include path.
            .env("CCACHE_NODIRECT", "1"))
    }

    fn compile_with_ninja(&mut self, targets: &[String]) -> Result<()> {
        let has_jobserver = self.runner.job.ninja_has_jobserver;
        let ninja = match self.runner.job.spec().method {
            Method::Meson { .. } => self.with_compilers(self.ninja()?, "")?,
            _ => self.with_ccache(self.ninja()?)?,
        };
        self.compile(ninja.args(targets), has_jobserver)
    }

    /// Runs `tool` within the job budget, and again with fewer jobs after an out-of-memory kill.
    fn compile(&mut self, tool: Process, mut joins_jobserver: bool) -> Result<()> {
        let builder = self.runner.builder;
        let job = self.runner.job;
        let mut most = builder.slots.fitting(job.resources.compile_memory.0);
        loop {
            let process = if joins_jobserver {
                self.slot.join();
                let fifo = self.runner.jobserver(self.workspace);
                tool.clone().env(
                    "MAKEFLAGS",
                    format!("-j{most} --jobserver-auth=fifo:{}", fifo.display()),
                )
            } else {
                most = self.slot.share(most);
                tool.clone().arg(format!("-j{most}"))
            };
            let was_alone = most == 1 && builder.slots.ceiling() == 1;
            match self
                .runner
                .attempt(self.workspace, Phase::Compile, &process)?
            {
                Ok(()) => return Ok(()),
                Err(failure) if failure.cause == Some(Cause::OutOfMemory) && !was_alone => {
                    most = builder.slots.back_off(most);
                    joins_jobserver = false;
                    builder.ui.warn(format!("{}: a job was killed, most likely for lack of memory; retrying with {most} at a time", job.name()));
                }
                Err(failure) => bail!(failure.problem),
            }
        }
    }
}
