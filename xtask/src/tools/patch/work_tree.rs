//! The git work tree in which a queue is edited or rebased: `edit/COMPONENT/source` in the root,
//! or `edit/COMPONENT@MANIFEST/source` for a release that is not the default.
//! It is not in the cache, which users may delete at any time.

use super::context::PatchContext;
use super::git::Git;
use super::state::TreeState;
use super::unsaved;
use crate::base::error::{Problem, bullets};
use crate::base::transaction::{self, Transaction};
use crate::base::{files, paths};
use crate::engine::build::source;
use crate::engine::plan::Checkout;
use crate::engine::plan::edit::Edit;
use crate::model::project::{Component, Project};
use crate::sys::cache::Cache;
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const STATE: &str = ".git/quarry.json";
/// Keeps the work trees out of the root's own repository.
const IGNORE_ALL: &str = "*\n";

/// A component's open work tree.
pub struct WorkTree {
    pub component: String,
    pub path: PathBuf,
    pub state: TreeState,
}

/// The folder that holds all of a root's work trees.
fn edit_folder(project: &Project) -> PathBuf {
    project.root.join("edit")
}

/// Where the default release has its tree of `component`, and where any other has.
fn paths_for(project: &Project, component: &Component) -> [PathBuf; 2] {
    let name = &component.name;
    let for_release = format!("{name}@{}", project.manifest.name);
    [name, &for_release].map(|folder| edit_folder(project).join(folder).join("source"))
}

/// The work trees that `patch edit` has open, which builds use in place of pin and patches.
pub fn open_trees(project: &Project, cache: &Cache) -> Result<BTreeMap<String, Checkout>> {
    let mut checkouts = BTreeMap::new();
    if !edit_folder(project).is_dir() {
        return Ok(checkouts);
    }

    for component in project.components.values() {
        let Some(tree) = WorkTree::find(project, component)? else {
            continue;
        };
        // Until a rebase is finished, the queue on disk is what counts.
        if tree.state.rebase.is_some() {
            continue;
        }

        let patches = tree.state.patches.into_iter();
        let mut checkout = source::open_checkout(&tree.path, cache)?;
        checkout.edit = Some(Edit {
            archive: tree.state.archive,
            patches: patches.map(|patch| (patch.name, patch.sha256)).collect(),
        });
        checkouts.insert(tree.component, checkout);
    }
    Ok(checkouts)
}

impl WorkTree {
    /// The component's work tree for this release, if one is open.
    pub fn find(project: &Project, component: &Component) -> Result<Option<Self>> {
        for path in paths_for(project, component) {
            let Some(tree) = Self::read(component, path)? else {
                continue;
            };
            let is_ours = match &tree.state.manifest {
                Some(name) if project.manifest_names.contains(name) => {
                    *name == project.manifest.name
                }
                _ => project.is_default_manifest || project.roots.default_manifest().is_none(),
            };
            if is_ours {
                return Ok(Some(tree));
            }
        }
        Ok(None)
    }

    /// Like `find`, but it first closes the tree of a rebase that is over.
    pub fn find_live(context: &PatchContext, component: &Component) -> Result<Option<Self>> {
        match Self::find(context.project, component)? {
            Some(tree) if tree.is_spent() => tree.close(context, false).map(|()| None),
            other => Ok(other),
        }
    }

    /// Whether it is left from a rebase whose queue has been written.
    pub fn is_spent(&self) -> bool {
        let rebase = self.state.rebase.as_ref();
        rebase.is_some_and(|rebase| rebase.is_written)
    }

    fn read(component: &Component, path: PathBuf) -> Result<Option<Self>> {
        let file = path.join(STATE);
        if !file.exists() {
            return Ok(None);
        }

        let state = serde_json::from_slice(&fs::read(&file)?).map_err(|error| {
            Problem::new(format!("cannot read {}: {error}", file.display())).help(format!(
                "copy what you need out of {}, then delete it",
                path.display()
            ))
        })?;
        Ok(Some(Self {
            component: component.name.clone(),
            path,
            state,
        }))
    }

    /// The component's work tree. It is an error if none is open.
    pub fn require(project: &Project, component: &Component) -> Result<Self> {
        let name = &component.name;
        let Some(tree) = Self::find(project, component)? else {
            bail!(
                Problem::new(format!("{name} has no open tree"))
                    .help(format!("`quarry patch edit {name}` opens one"))
            );
        };
        Ok(tree)
    }

    /// Fails if the component has a work tree. For commands that would change the queue under it.
    pub fn refuse_if_open(context: &PatchContext, component: &Component) -> Result<()> {
        let Some(tree) = Self::find_live(context, component)? else {
            return Ok(());
        };
        tree.refuse_if_rebasing()?;
        let name = &component.name;
        bail!(
            Problem::new(format!("{name} is open in {}", tree.path.display())).help(format!(
                "first run `quarry patch save {name}` or `quarry patch close {name}`"
            ))
        )
    }

    /// Fails if a rebase has stopped in this tree.
    pub fn refuse_if_rebasing(&self) -> Result<(), Problem> {
        if self.state.rebase.is_none() || self.is_spent() {
            return Ok(());
        }
        let name = &self.component;
        let problem = Problem::new(format!(
            "a rebase of {name} has stopped in {}",
            self.path.display()
        ));
        Err(problem.help(format!(
            "run `quarry patch rebase {name}` with `--continue`, `--skip` or `--abort`"
        )))
    }

    /// Moves a finished repository into the root, where it appears whole or not at all.
    pub fn place(
        project: &Project,
        component: &Component,
        from: &Path,
        mut state: TreeState,
    ) -> Result<Self> {
        state.manifest = Some(project.manifest.name.clone());
        let [usual, for_release] = paths_for(project, component);
        let is_usual = project.is_default_manifest && !usual.join(STATE).exists();
        let path = if is_usual { usual } else { for_release };
        if path.symlink_metadata().is_ok() {
            let problem = Problem::new(format!(
                "{} exists, and Quarry did not make it",
                path.display()
            ));
            bail!(problem.help("move it away"));
        }

        let all_trees = edit_folder(project);
        if !all_trees.exists() {
            files::write(&all_trees.join(".gitignore"), IGNORE_ALL, false)?;
        }
        fs::create_dir_all(paths::parent(&path))?;
        files::write_json(&from.join(STATE), &state)?;
        if fs::rename(from, &path).is_err() {
            // The cache is on another file system.
            let partial = path.with_extension("partial");
            files::remove(&partial)?;
            files::copy_all(from, &partial)?;
            fs::rename(&partial, &path)?;
        }
        Ok(Self {
            component: component.name.clone(),
            path,
            state,
        })
    }

    /// Stores `state` in the tree.
    pub fn write_state(&self) -> Result<()> {
        files::write_json(&self.path.join(STATE), &self.state)
    }

    /// Makes storing `state` a part of `transaction`.
    pub fn write_state_with(&self, transaction: &mut Transaction) -> Result<()> {
        let path = self.path.join(STATE);
        let before = transaction::digest_of(&path)?;
        transaction.write(&path, before, serde_json::to_vec_pretty(&self.state)?);
        Ok(())
    }

    /// The tree's repository.
    pub fn git(&self, context: &PatchContext) -> Result<Git> {
        Git::open(context.cache, &self.path)
    }

    /// Fails if there is any `work`, which is what would be lost.
    pub(super) fn refuse_to_lose(&self, work: Vec<String>) -> Result<(), Problem> {
        if work.is_empty() {
            return Ok(());
        }
        let name = &self.component;
        let folder = self.path.display();
        let problem = Problem::new(format!("{folder} holds unsaved work:{}", bullets(work)));
        Err(problem.help(if self.state.rebase.is_some() {
            "move it out of the tree, or lose it with `--discard`".to_owned()
        } else {
            format!("commit it and run `quarry patch save {name}`, or lose it with `--discard`")
        }))
    }

    /// Closes a tree whose work is done, unless that would lose something or the user is in it.
    /// Returns its path if it stays.
    pub fn close_if_free(self, context: &PatchContext) -> Result<Option<PathBuf>> {
        let work = unsaved::all(&self.git(context)?, &self.state)?;
        let close = format!("`quarry patch close {}` closes it", self.component);
        let here = std::env::current_dir().unwrap_or_default();
        if !work.is_empty() {
            context.ui.warn(format!(
                "the tree stays open, since it holds more than the patches:{}\n{close}",
                bullets(work)
            ));
        } else if here.starts_with(fs::canonicalize(&self.path)?) {
            let note = format!("the tree stays open, since you are in it; {close}");
            context.ui.note(note);
        } else {
            return self.delete(context).map(|()| None);
        }
        Ok(Some(self.path))
    }

    /// Deletes the tree. Unless `discard` is set, it fails where that would lose work.
    pub fn close(self, context: &PatchContext, discard: bool) -> Result<()> {
        if !discard {
            self.refuse_to_lose(unsaved::all(&self.git(context)?, &self.state)?)?;
        }
        self.delete(context)
    }

    fn delete(self, context: &PatchContext) -> Result<()> {
        // Renamed first, so that a half deleted tree is never taken for an open one.
        let partial = self.path.with_extension("partial");
        files::remove(&partial)?;
        fs::rename(&self.path, &partial).context("cannot close the tree")?;
        files::remove(&partial)?;

        // `.cache` is the index that clangd keeps beside the compile commands.
        let parent = paths::parent(&self.path);
        files::remove(&parent.join("compile_commands.json"))?;
        files::remove(&parent.join(".cache"))?;
        fs::remove_dir(parent).ok();

        // With the last tree goes the folder for them, unless the user has put something there.
        let all_trees = edit_folder(context.project);
        let ignore_file = std::fs::read_to_string(all_trees.join(".gitignore"));
        if ignore_file.is_ok_and(|text| text == IGNORE_ALL)
            && fs::read_dir(&all_trees)?.count() == 1
        {
            files::remove(&all_trees)?;
        }
        Ok(())
    }
}
