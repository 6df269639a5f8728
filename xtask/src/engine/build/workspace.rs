//! A component's work folder. A build always finds it empty, and only a shell may keep what is there.

use super::builder::Builder;
use super::rebuilt;
use super::source::SourceTree;
use super::systems::WRAPPERS;
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Phase;
use crate::base::files;
use crate::base::tree::{self, Change, Node};
use crate::engine::job::Job;
use crate::engine::layout::{Layout, REBUILT, SANDBOX_ROOT};
use crate::engine::plan::key::StepInputs;
use crate::sys::cache::lock::Lock;
use crate::sys::cache::{Area, Cache};
use anyhow::{Result, bail};
use fs_err as fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// After a change to one of these, a shell's folder is configured again.
const PROJECT_FILES: [&str; 3] = ["CMakeLists.txt", ".cmake", "meson.build"];

/// A job's work folder, locked for as long as this value lives.
pub struct Workspace {
    /// The folders on this machine.
    pub host_paths: Layout,
    /// The same folders as the build sees them.
    pub build_paths: Layout,
    pub lock: Lock,
}

/// The work folder of a step with these `inputs`.
pub fn folder_of(cache: &Cache, inputs: &StepInputs) -> Result<PathBuf> {
    let folder = cache.area(Area::Work).join(&inputs.spec.name);
    // Without the sandbox the path is in each compile command, so it must not follow the settings.
    if !inputs.sandboxed {
        return Ok(folder.join("unsandboxed"));
    }
    Ok(folder.join(inputs.shape()?.short()))
}

impl Workspace {
    /// Takes the job's work folder, waiting for any other run that has it.
    pub fn open(builder: &Builder, job: &Job) -> Result<Self> {
        let root = folder_of(builder.cache, &job.inputs)?;
        let has_odd_character = root
            .to_string_lossy()
            .contains([':', ';', '$', '"', '\\', '\n']);
        if has_odd_character && !job.is_sandboxed() {
            let problem = Problem::new(format!(
                "build tools cannot work under {}",
                builder.cache.root.display()
            ));
            bail!(problem.help("choose a `--cache` path without any of : ; $ \" \\"));
        }

        let lock = Lock::own_folder(&root, || builder.announce(job, Phase::Locked))?;
        lock.touch();
        let root = fs::canonicalize(root)?;
        let build_paths = Layout {
            root: if job.is_sandboxed() {
                SANDBOX_ROOT.into()
            } else {
                root.clone()
            },
        };
        Ok(Self {
            host_paths: Layout { root },
            build_paths,
            lock,
        })
    }

    /// Holds a hash of the settings and the dependencies that the folders were filled for.
    fn mark(&self) -> PathBuf {
        self.host_paths.root.join("made-from.json")
    }

    /// Empties the folder, and puts `source`, the job's dependencies and its tools into it.
    pub fn start_afresh(&self, job: &Job, source: SourceTree) -> Result<()> {
        let paths = &self.host_paths;
        let made_from = made_from(job)?;
        let keeps_deps =
            files::read_json(&self.mark()) == Some(made_from) && self.links_deps(job)?;
        files::remove(&self.mark())?;
        for entry in fs::read_dir(&paths.root)? {
            let path = entry?.path();
            if !keeps_deps || path != paths.deps() {
                files::remove(&path)?;
            }
        }
        for folder in [paths.build(), paths.deps(), paths.temporary()] {
            fs::create_dir_all(folder)?;
        }
        fs::create_dir_all(paths.stage_prefix())?;
        fs::rename(&source.path, paths.source())?;
        if !job.spec().compiles() {
            return Ok(());
        }

        for (node, from, to) in self.dependency_files(job)? {
            // Only the sandbox is sure to keep a build from writing through a link into the store.
            match job.is_sandboxed() {
                true if keeps_deps => break,
                true => node.share(&from, &to)?,
                false => node.copy(&from, &to)?,
            }
        }
        self.provide_tools(job)?;
        files::write_json(&self.mark(), &made_from)
    }

    /// Each file of the dependencies, with its paths in the store and here.
    fn dependency_files(&self, job: &Job) -> Result<Vec<(Node, PathBuf, PathBuf)>> {
        let mut all = Vec::new();
        for (path, (layer, node)) in job.overlay()?.0 {
            if !Path::new(path).starts_with(REBUILT) {
                let from = job.dependencies[layer].entry.files().join(path);
                all.push((node.clone(), from, self.host_paths.deps().join(path)));
            }
        }
        Ok(all)
    }

    /// Whether the dependencies here are the store's own files, and read-only. Linking those anew
    /// would change their stamps, and have all of them hashed again.
    fn links_deps(&self, job: &Job) -> Result<bool> {
        let inode = |path: &Path| path.symlink_metadata().map(|file| file.ino()).ok();
        let is_linked = |(node, from, to): &(Node, PathBuf, PathBuf)| match node {
            Node::File { .. } => inode(from) == inode(to),
            Node::Link(_) | Node::Folder => inode(to).is_some(),
        };
        Ok(job.is_sandboxed() && self.dependency_files(job)?.iter().all(is_linked))
    }

    /// Fills the `tools` folder, so that a name on `PATH` means the program that is in the key.
    fn provide_tools(&self, job: &Job) -> Result<()> {
        let tools = self.host_paths.tools();
        files::empty_folder(&tools)?;
        for (name, compiler) in WRAPPERS.iter().zip(job.compilers(&self.build_paths)?) {
            let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shlex::try_quote(&compiler)?);
            files::write(&tools.join(name), script, true)?;
        }
        rebuilt::provide_roots(job, &self.host_paths)?;
        for (name, path) in job.toolbox.host_programs(job.spec()) {
            files::symlink(path, &tools.join(name))?;
        }

        let ninja = tools.join("ninja");
        if job.toolbox.pinned().is_some() {
            files::symlink(job.toolbox.program("ninja")?, &ninja)?;
        } else if let Some(built) = &job.built_ninja {
            // A link into the store would dangle in the sandbox.
            files::copy(built, &ninja)?;
        } else if let Ok(installed) = job.toolbox.program_outside("ninja") {
            files::symlink(installed, &ninja)?;
        }
        Ok(())
    }

    /// Frees the disk that a finished build takes, if Ninja can put its objects back from the
    /// action cache.
    pub fn clear(&self, job: &Job) -> Result<()> {
        let paths = &self.host_paths;
        if !self.is_configured() {
            return Ok(());
        }
        // With the source gone first, a folder that is half cleared counts as cleared.
        fs::rename(paths.source(), paths.build().join(".quarry-source"))?;
        files::remove(&paths.build())?;
        files::remove(&paths.temporary())?;
        // In the sandbox these are links into the store.
        if !job.is_sandboxed() {
            files::remove(&paths.deps())?;
        }
        Ok(())
    }

    /// Whether its last build was finished, and then cleared away.
    pub fn was_cleared(&self) -> bool {
        self.mark().exists() && !self.host_paths.source().exists()
    }

    /// Whether a build system has written Ninja's file.
    pub fn is_configured(&self) -> bool {
        self.host_paths.build().join("build.ninja").exists()
    }

    /// For a shell: keeps the objects, unless more has changed than the contents of sources.
    pub fn bring_up_to_date(&self, job: &Job, source: SourceTree) -> Result<()> {
        if self.was_cleared() || files::read_json(&self.mark()) != Some(made_from(job)?) {
            return self.start_afresh(job, source);
        }
        let folder = self.host_paths.source();
        let (old, new) = (tree::scan(&folder)?, tree::scan(&source.path)?);
        let changes = tree::changes(&old, &new);
        if changes.iter().any(|(_, how)| *how != Change::Modified) {
            return self.start_afresh(job, source);
        }
        // Copies are newer than any object, which is what makes a build tool rebuild from them.
        for (path, _) in changes {
            new[path].copy(&source.path.join(path), &folder.join(path))?;
            if PROJECT_FILES.iter().any(|ending| path.ends_with(ending)) {
                files::remove(&self.host_paths.build().join("build.ninja"))?;
            }
        }
        self.provide_tools(job)
    }
}

fn made_from(job: &Job) -> Result<Digest> {
    Digest::of_json(&(job.inputs.shape()?, job.overlay()?.tree()))
}
