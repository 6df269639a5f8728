//! A component's work folder, and deciding which of the objects in it can be kept.

use super::builder::Builder;
use super::source::SourceTree;
use crate::base::digest::{Digest, Stamp};
use crate::base::error::Problem;
use crate::base::events::Phase;
use crate::base::tree::{self, Change, Node, Overlay, Tree};
use crate::base::{files, paths};
use crate::engine::job::Job;
use crate::engine::layout::{Layout, SANDBOX_ROOT};
use crate::engine::plan::spec::Method;
use crate::sys::cache::Area;
use crate::sys::cache::lock::Lock;
use anyhow::{Result, bail};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const COMPILED: [&str; 9] = ["c", "cc", "cpp", "cxx", "hip", "cl", "cu", "s", "S"];
const INCLUDED: [&str; 8] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl", "def"];

/// A job's work folder, locked for as long as this value lives.
pub struct Workspace {
    /// The folders on this machine.
    pub host_paths: Layout,
    /// The same folders as the build sees them.
    pub build_paths: Layout,
    pub lock: Lock,
    state: State,
}

/// What the folders were made from. It is on disk only while it is true.
#[derive(Default, Serialize, Deserialize)]
struct State {
    source: Tree,
    deps: Tree,
    is_configured: bool,
    /// Generated files and configure results may be out of date.
    must_regenerate: bool,
    ran_a_dependency: bool,
}

/// How much of an earlier build survives a change, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Keep {
    Nothing,
    /// Ninja tracks what compilers read, but not what generators and configure checks read.
    Objects,
    All,
}

fn has_kind(path: &str, kinds: &[&str]) -> bool {
    Path::new(path)
        .extension()
        .is_some_and(|extension| kinds.iter().any(|kind| extension == *kind))
}

/// Whether `path` is a source or a header of C or a language like it.
pub fn is_c_family(path: &str) -> bool {
    has_kind(path, &COMPILED) || has_kind(path, &INCLUDED)
}

impl Workspace {
    /// Takes the job's work folder, waiting for any other run that has it.
    pub fn open(builder: &Builder, job: &Job) -> Result<Self> {
        let root = builder
            .cache
            .area(Area::Work)
            .join(job.name())
            .join(job.inputs.shape()?.short());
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
        self.host_paths.root.join("state.json")
    }

    fn save(&self) -> Result<()> {
        files::write_atomically(&self.state_path(), serde_json::to_vec(&self.state)?)
    }

    /// Makes the next `update` start from nothing.
    pub fn forget(&self) -> Result<()> {
        files::remove(&self.state_path())?;
        files::remove(&self.host_paths.ccache())
    }

    /// Lets the user work in the folders. Their objects are trusted afterwards only if the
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

    /// Brings the source and the dependencies up to date. Returns whether nothing was kept.
    pub fn update(&mut self, job: &Job, source: SourceTree) -> Result<bool> {
        let overlay = if job.spec().compiles() {
            job.overlay()?
        } else {
            Overlay::new(&[])?
        };
        let dependency_file = |path: &str| {
            Some(
                job.dependencies[overlay.0.get(path)?.0]
                    .entry
                    .files()
                    .join(path),
            )
        };
        let new = State {
            source: tree::scan(&source.path)?,
            deps: overlay.tree(),
            ..State::default()
        };

        // make cannot tell an object that a kill cut short from a finished one.
        let can_resume = matches!(
            job.spec().method,
            Method::Cmake { .. } | Method::Meson { .. }
        );
        let old = files::read_json::<State>(&self.state_path())
            .filter(|old| can_resume && old.is_configured);
        if let Some(old) = old {
            self.state = old;
            self.read_traces(job)?;
        }
        let keep = self.what_to_keep(&new, job);

        let source_changes = tree::changes(&self.state.source, &new.source);
        let dependency_changes = tree::changes(&self.state.deps, &new.deps);
        if keep != Keep::All || !source_changes.is_empty() {
            files::remove(&self.state_path())?;
        }

        if keep == Keep::Nothing {
            // ccache slows a first build, so it comes in once a component is being worked on.
            if self.state.is_configured {
                fs::create_dir_all(self.host_paths.ccache())?;
            }
            for folder in [
                self.host_paths.source(),
                self.host_paths.build(),
                self.host_paths.deps(),
            ] {
                files::empty_folder(&folder)?;
            }
            fs::rename(&source.path, self.host_paths.source())?;
            for (path, node) in &new.deps {
                let from = dependency_file(path).unwrap_or_default();
                let to = self.host_paths.deps().join(path);
                // Only the sandbox keeps a build from writing through a link into the store.
                if job.is_sandboxed() {
                    node.share(&from, &to)
                } else {
                    node.copy(&from, &to)
                }?;
            }
            self.state = new;
        } else {
            // Copies are newer than any object, which is what makes Ninja rebuild from them.
            for (path, _) in source_changes {
                files::copy(
                    &source.path.join(path),
                    &self.host_paths.source().join(path),
                )?;
            }
            for (path, _) in dependency_changes {
                files::copy(
                    &dependency_file(path).unwrap_or_default(),
                    &self.host_paths.deps().join(path),
                )?;
            }
            self.state.must_regenerate |= keep == Keep::Objects;
            (self.state.source, self.state.deps) = (new.source, new.deps);
        }

        for folder in [
            self.host_paths.stage(),
            self.host_paths.temporary(),
            self.host_paths.traces(),
        ] {
            files::empty_folder(&folder)?;
        }
        fs::create_dir_all(self.host_paths.stage_prefix())?;
        self.save()?;
        Ok(keep == Keep::Nothing)
    }

    /// Objects are kept only across edits to existing C-family files. Anything else (a build
    /// script, a new file that a glob or an include path would find, a compiler) starts afresh.
    fn what_to_keep(&self, new: &State, job: &Job) -> Keep {
        let spec = job.spec();
        let old = &self.state;
        let libraries = job.linked_libraries();
        let is_file = |tree: &Tree, path: &str| matches!(tree.get(path), Some(Node::File { .. }));
        let of_source = tree::changes(&old.source, &new.source).into_iter().map(
            |(path, change)| match change {
                _ if !is_file(&old.source, path)
                    || !is_file(&new.source, path)
                    || !self.source_is_untouched(path) =>
                {
                    Keep::Nothing
                }
                Change::Modified if has_kind(path, &COMPILED) => Keep::All,
                Change::Modified if has_kind(path, &INCLUDED) => Keep::Objects,
                _ => Keep::Nothing,
            },
        );
        let of_dependencies = tree::changes(&old.deps, &new.deps)
            .into_iter()
            .map(|(path, _)| {
                let is_linked_only = libraries.contains(path) && !old.ran_a_dependency;
                let is_harmless = is_file(&old.deps, path)
                    && is_file(&new.deps, path)
                    && (has_kind(path, &INCLUDED) || is_linked_only);
                if is_harmless {
                    Keep::Objects
                } else {
                    Keep::Nothing
                }
            });
        match of_source.chain(of_dependencies).min().unwrap_or(Keep::All) {
            _ if !old.is_configured || !self.host_paths.build().join("build.ninja").exists() => {
                Keep::Nothing
            }
            Keep::Objects if !matches!(spec.method, Method::Cmake { .. }) => Keep::Nothing,
            // Clang's dependency file for a HIP source leaves out what only device code includes.
            Keep::Objects if spec.toolchain.is_some() => Keep::Nothing,
            keep => keep,
        }
    }

    /// Some projects rewrite their own sources while they configure.
    fn source_is_untouched(&self, path: &str) -> bool {
        let on_disk = Digest::of_file(&self.host_paths.source().join(path)).ok();
        match self.state.source.get(path) {
            Some(Node::File { sha256, .. }) => Some(*sha256) == on_disk,
            _ => false,
        }
    }

    /// A hash of the dependencies' files that can steer a compiler without being preprocessed.
    pub fn compiler_inputs(&self, job: &Job) -> Result<Digest> {
        let libraries = job.linked_libraries();
        let steers = |path: &str| !has_kind(path, &INCLUDED) && !libraries.contains(path);
        Digest::of_json(&Vec::from_iter(
            self.state.deps.iter().filter(|(path, _)| steers(path)),
        ))
    }

    /// Whether generated files and configure results may be out of date.
    pub fn must_regenerate(&self) -> bool {
        self.state.must_regenerate
    }

    /// A build folder whose configuring was cut short is not trusted again.
    pub fn set_configured(&mut self, is_configured: bool) -> Result<()> {
        self.state.is_configured = is_configured;
        self.state.must_regenerate &= !is_configured;
        self.save()
    }

    /// Whether a program of the build loaded one of its dependencies' libraries.
    pub fn ran_a_dependency(&self) -> bool {
        self.state.ran_a_dependency
    }

    /// Notes whether any program of the build loaded a library that the key may hold only by
    /// its interface.
    pub fn read_traces(&mut self, job: &Job) -> Result<()> {
        let libraries = job.linked_libraries();
        let real_deps = self.host_paths.deps();
        let mut checked = HashSet::new();
        for entry in std::fs::read_dir(self.host_paths.traces())
            .into_iter()
            .flatten()
        {
            let trace = fs::read(entry?.path())?;
            let trace = String::from_utf8_lossy(&trace);
            for (_, loaded) in trace
                .lines()
                .filter_map(|line| line.split_once("calling init: "))
            {
                if self.state.ran_a_dependency || !checked.insert(loaded.to_owned()) {
                    continue;
                }
                // By name, so that a copy in the build folder counts too.
                let named = real_deps.join(
                    Path::new(loaded)
                        .strip_prefix(self.build_paths.deps())
                        .unwrap_or(Path::new(loaded)),
                );
                let real = named.canonicalize().unwrap_or(named);
                let name = paths::file_name(&real);
                let is_ours = loaded.starts_with(&*self.build_paths.root.to_string_lossy())
                    || !loaded.starts_with('/');
                self.state.ran_a_dependency = is_ours
                    && libraries
                        .iter()
                        .any(|library| paths::file_name(library).starts_with(&*name));
            }
        }
        self.save()
    }
}
