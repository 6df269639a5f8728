//! What the watcher is to do for each of a job's commands, and the scripts that call it.

use super::watch::{self, Compiles, Settings, Stage};
use super::workspace::Workspace;
use crate::base::digest::Digest;
use crate::base::events::Phase;
use crate::base::files;
use crate::engine::job::Job;
use crate::engine::layout::Layout;
use crate::engine::plan::key::BUILD_RULES;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The script in `tools` that CMake puts before each compiler.
pub const LAUNCHER: &str = "quarry-launch";
/// For other build systems, the scripts that stand for the C and the C++ compiler.
pub const WRAPPERS: [&str; 2] = ["quarry-cc", "quarry-c++"];

/// What a job's commands are run for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A result to store.
    Build,
    /// The same, in a folder that the next build may keep.
    Draft,
    /// The work ends where compiling would begin, and the user goes on.
    Shell,
    Tests,
}

/// Writes the launcher and the wrappers into `tools`.
pub fn install_scripts(job: &Job, workspace: &Workspace) -> Result<()> {
    let tools = workspace.host_paths.tools();
    files::write(&tools.join(LAUNCHER), watch::LAUNCHER, true)?;
    for (name, compiler) in WRAPPERS.iter().zip(job.compilers(&workspace.build_paths)?) {
        let compiler = shlex::try_quote(&compiler)?;
        let script = format!("#!/bin/sh\nexec \"${{0%/*}}/{LAUNCHER}\" {compiler} \"$@\"\n");
        files::write(&tools.join(name), script, true)?;
    }
    Ok(())
}

/// The settings for a command of `phase`. `cache` and `jobserver` are as the build sees them.
pub fn settings(
    job: &Job,
    build_paths: &Layout,
    purpose: Purpose,
    phase: Phase,
    cache: PathBuf,
    jobserver: Option<PathBuf>,
) -> Result<Settings> {
    let spec = job.spec();
    let pinned = job.toolbox.pinned();
    let stage = match phase {
        Phase::Configure => Stage::Configure,
        Phase::Compile => Stage::Compile,
        _ => Stage::Install,
    };
    let mut settings = Settings {
        layout: build_paths.clone(),
        stage,
        fixed: Vec::new(),
        compiles: None,
        libraries: BTreeSet::new(),
        notes_machine: false,
        notes_readers: purpose == Purpose::Draft,
    };
    if let Some(pinned) = pinned {
        let environments = pinned.environments();
        settings
            .fixed
            .extend(environments.map(|environment| environment.prefix.clone()));
        // There these are links into the pinned tools.
        if job.is_sandboxed() {
            settings
                .fixed
                .extend(["/bin", "/usr", "/lib64"].map(PathBuf::from));
        }
    }

    if stage == Stage::Compile {
        settings.compiles = Some(Compiles {
            component: spec.name.clone(),
            context: Digest::of_json(&(BUILD_RULES, &spec.pinned, job.is_sandboxed()))?,
            cache,
            jobserver,
        });
    }
    // A debugger, and many a test, cannot work in a process that is traced.
    if matches!(purpose, Purpose::Build | Purpose::Draft) {
        let libraries = job.linked_libraries().into_iter();
        settings
            .libraries
            .extend(libraries.map(|path| build_paths.deps().join(path)));
        // A script leaves no other record for the audit.
        let is_open_script = spec.method.is_script() && !job.is_sandboxed();
        settings.notes_machine = pinned.is_none() || is_open_script;
    }
    Ok(settings)
}
