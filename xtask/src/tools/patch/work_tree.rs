//! The git work tree in which a queue is edited or rebased: `edit/COMPONENT/source` in the root.
//! It is not in the cache, which users may delete at any time.

use super::context::PatchContext;
use super::git::Git;
use super::state::TreeState;
use crate::base::error::{Problem, bullets};
use crate::base::{files, paths};
use crate::engine::build::source;
use crate::engine::plan::Checkout;
use crate::engine::plan::edit::Edit;
use crate::model::project::{Component, Project};
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const STATE: &str = ".git/quarry.json";
/// Keeps the work trees out of the root's own repository.
const IGNORE_ALL: &str = "*\n";
/// What git keeps in `.git` while one of its own operations has stopped.
const UNFINISHED: [&str; 5] = [
    "rebase-merge",
    "rebase-apply",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
];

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

fn path_for(project: &Project, component: &Component) -> PathBuf {
    edit_folder(project).join(&component.name).join("source")
}

/// The work trees that `patch edit` has open, which builds use in place of pin and patches.
pub fn open_trees(project: &Project) -> Result<BTreeMap<String, Checkout>> {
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
        let mut checkout = source::open_checkout(&tree.path)?;
        checkout.edit = Some(Edit {
            archive: tree.state.archive,
            patches: patches.map(|patch| (patch.name, patch.sha256)).collect(),
        });
        checkouts.insert(tree.component, checkout);
    }
    Ok(checkouts)
}

impl WorkTree {
    /// The component's work tree, if one is open.
    pub fn find(project: &Project, component: &Component) -> Result<Option<Self>> {
        let path = path_for(project, component);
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
    pub fn refuse_if_open(project: &Project, component: &Component) -> Result<()> {
        let Some(tree) = Self::find(project, component)? else {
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
        if self.state.rebase.is_none() {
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
        state: TreeState,
    ) -> Result<Self> {
        let path = path_for(project, component);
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

    /// The tree's repository.
    pub fn git(&self, context: &PatchContext) -> Result<Git> {
        Git::open(context.cache, &self.path)
    }

    /// What has yet to become a commit.
    pub fn uncommitted(&self, git: &Git) -> Result<Vec<String>> {
        let status = git.run(&["status", "--porcelain", "--untracked-files=normal"])?;
        let mut work = Vec::new();
        let repository = self.path.join(".git");
        if UNFINISHED.iter().any(|name| repository.join(name).exists()) {
            work.push("a git rebase, merge or cherry-pick is unfinished".to_owned());
        }
        work.extend(status.lines().map(str::to_owned));
        Ok(work)
    }

    /// All that would be lost with the tree.
    pub fn unsaved(&self, git: &Git) -> Result<Vec<String>> {
        let mut work = self.uncommitted(git)?;
        if git.run(&["rev-parse", "HEAD"])? != self.state.saved {
            work.push("the commits have changed".to_owned());
        }
        let ignored = [
            "ls-files",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        for name in git.names(&ignored)? {
            work.push(format!("{name}, which git ignores"));
        }

        let saved = &self.state.saved;
        let elsewhere = git.run(&["log", "--format=%h %s", "--all", "--not", "HEAD", saved])?;
        for commit in elsewhere.lines() {
            work.push(format!("{commit}, in a stash or on another branch"));
        }
        Ok(work)
    }

    fn refuse_if_unsaved(&self, context: &PatchContext) -> Result<()> {
        let work = self.unsaved(&self.git(context)?)?;
        if work.is_empty() {
            return Ok(());
        }
        let name = &self.component;
        let problem = Problem::new(format!(
            "{} holds unsaved work:{}",
            self.path.display(),
            bullets(work)
        ));
        bail!(problem.help(format!(
            "commit it and run `quarry patch save {name}`, or lose it with `--discard`"
        )))
    }

    /// Deletes the tree. Unless `discard` is set, it fails where that would lose work.
    pub fn close(self, context: &PatchContext, discard: bool) -> Result<()> {
        if !discard {
            self.refuse_if_rebasing()?;
            self.refuse_if_unsaved(context)?;
        }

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
