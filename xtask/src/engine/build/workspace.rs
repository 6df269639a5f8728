//! A component's work folder. A build that is stored always finds it empty.
//!
//! Only a draft or a shell may keep what is there, and nothing that they make goes into the store.

use super::builder::Builder;
use super::draft::Reads;
use super::source::{self, SourceTree};
use crate::base::digest::{Digest, Stamp};
use crate::base::error::Problem;
use crate::base::events::Phase;
use crate::base::files;
use crate::base::tree::{self, Change, Node, Overlay, Tree};
use crate::engine::job::Job;
use crate::engine::layout::{Layout, REBUILT, SANDBOX_ROOT};
use crate::engine::plan::Checkout;
use crate::engine::plan::key::StepInputs;
use crate::sys::cache::lock::Lock;
use crate::sys::cache::{Area, Cache};
use anyhow::{Result, bail};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A job's work folder, locked for as long as this value lives.
pub struct Workspace {
    /// The folders on this machine.
    pub host_paths: Layout,
    /// The same folders as the build sees them.
    pub build_paths: Layout,
    pub lock: Lock,
    pub state: State,
}

/// What the folders were made from. It is on disk only while no command runs in them.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    shape: Digest,
    source: Tree,
    deps: Digest,
    /// Who read which file, if all that happened here was traced.
    pub reads: Option<Reads>,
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
            state: State::default(),
        })
    }

    fn state_path(&self) -> PathBuf {
        self.host_paths.root.join("made-from.json")
    }

    /// Records what the folders hold, so that a draft or a shell may go on with them.
    pub fn save(&self) -> Result<()> {
        files::write_atomically(&self.state_path(), serde_json::to_vec(&self.state)?)
    }

    /// Empties the folder, and puts `source` and the job's dependencies into it.
    pub fn start_afresh(&mut self, job: &Job, source: SourceTree) -> Result<()> {
        files::remove(&self.state_path())?;
        for entry in fs::read_dir(&self.host_paths.root)? {
            files::remove(&entry?.path())?;
        }
        fs::create_dir(self.host_paths.build())?;
        fs::create_dir(self.host_paths.deps())?;
        fs::rename(&source.path, self.host_paths.source())?;
        self.clear_outputs()?;
        if !job.spec().compiles() {
            return Ok(());
        }

        let overlay = job.overlay()?;
        for (path, (layer, node)) in &overlay.0 {
            if Path::new(path).starts_with(REBUILT) {
                continue;
            }
            let from = job.dependencies[*layer].entry.files().join(path);
            let to = self.host_paths.deps().join(path);
            // Only the sandbox keeps a build from writing through a link into the store.
            if job.is_sandboxed() {
                node.share(&from, &to)?;
            } else {
                node.copy(&from, &to)?;
            }
        }
        self.state = State {
            shape: job.inputs.shape()?,
            source: tree::scan(&self.host_paths.source())?,
            deps: digest_of(&overlay)?,
            reads: None,
        };
        Ok(())
    }

    fn clear_outputs(&self) -> Result<()> {
        let paths = &self.host_paths;
        for folder in [paths.stage(), paths.temporary(), paths.watch()] {
            files::empty_folder(&folder)?;
        }
        Ok(fs::create_dir_all(paths.stage_prefix())?)
    }

    /// The files of `source` that are not as the folder has them. `None` if it cannot be kept,
    /// since more has changed than the contents of files.
    fn edited_files(&mut self, job: &Job, source: &Tree) -> Result<Option<Vec<String>>> {
        let Some(old) = files::read_json::<State>(&self.state_path()) else {
            return Ok(None);
        };
        files::remove(&self.state_path())?;
        if old.shape != job.inputs.shape()? || old.deps != digest_of(&job.overlay()?)? {
            return Ok(None);
        }

        let is_file = |tree: &Tree, path: &str| matches!(tree.get(path), Some(Node::File { .. }));
        let mut edited = Vec::new();
        for (path, change) in tree::changes(&old.source, source) {
            if change != Change::Modified || !is_file(&old.source, path) || !is_file(source, path) {
                return Ok(None);
            }
            edited.push(path.to_owned());
        }
        self.state = State {
            source: source.clone(),
            ..old
        };
        Ok(Some(edited))
    }

    /// Copies are newer than any object, which is what makes a build tool rebuild from them.
    fn take_edits(&self, from: &Path, edited: &[String]) -> Result<()> {
        for path in edited {
            files::copy(&from.join(path), &self.host_paths.source().join(path))?;
        }
        self.clear_outputs()
    }

    /// Keeps the folder for a draft of `checkout`, if that is safe. Returns whether it did.
    pub fn keep_for_draft(&mut self, job: &Job, checkout: &Checkout) -> Result<bool> {
        let Some(edited) = self.edited_files(job, &checkout.files)? else {
            return Ok(false);
        };
        let reads = self.state.reads.as_mut();
        if !reads.is_some_and(|reads| reads.take_edits(&edited)) {
            return Ok(false);
        }
        self.take_edits(&checkout.path, &edited)?;
        source::check_copies(checkout, &self.host_paths.source(), &edited)?;
        Ok(true)
    }

    /// Brings the folder up to date for a shell or for tests, keeping what objects it can.
    pub fn keep_for_shell(&mut self, job: &Job, source: SourceTree) -> Result<()> {
        match self.edited_files(job, &tree::scan(&source.path)?)? {
            Some(edited) => self.take_edits(&source.path, &edited)?,
            None => self.start_afresh(job, source)?,
        }
        self.state.reads = None;
        Ok(())
    }

    /// Lets the user work in the folders. The next shell finds them as they are left only if the
    /// sources, the dependencies and the configuration are as they were, which is returned too.
    pub fn lend<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, bool)> {
        let fingerprint = || {
            let settings = ["CMakeCache.txt", "build.ninja"]
                .map(|name| Digest::of_file(&self.host_paths.build().join(name)).ok());
            // In the sandbox these are read-only, and are links to stored files, whose stamps move.
            let deps = (self.build_paths.root == self.host_paths.root)
                .then(|| Stamp::of_folder(&self.host_paths.deps()).ok());
            (
                Stamp::of_folder(&self.host_paths.source()).ok(),
                deps,
                settings,
            )
        };
        let before = fingerprint();
        files::remove(&self.state_path())?;
        let result = work()?;
        let is_untouched = fingerprint() == before;
        if is_untouched {
            self.save()?;
        }
        Ok((result, is_untouched))
    }
}

fn digest_of(overlay: &Overlay) -> Result<Digest> {
    Digest::of_json(&overlay.tree())
}
