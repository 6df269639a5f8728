//! The git work tree in which a queue is edited or rebased: `edit/COMPONENT/source` in the root.
//! It is not in the cache, which users may delete at any time.

use super::Sources;
use super::git::{Git, Id};
use super::rebase::Progress;
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::text::FormatVersion;
use crate::base::{files, paths};
use crate::model::gfx::Target;
use crate::model::project::{Component, Project};
use anyhow::{Context, Result, bail};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const STATE: &str = ".git/quarry.json";
const UNFINISHED: [&str; 5] = [
    "rebase-merge",
    "rebase-apply",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
];

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub format: FormatVersion,
    /// The archive that the tree was made from, and the git tree of its files.
    pub archive: Digest,
    pub base: Id,
    /// Empty when the tree was opened for every target.
    pub targets: Vec<Target>,
    /// The last commit that the queue is known to hold.
    pub saved: Id,
    pub held: Vec<Held>,
    pub rebase: Option<Progress>,
}

/// A patch that has a commit in the tree.
#[derive(Serialize, Deserialize)]
pub struct Held {
    pub name: String,
    pub sha256: Digest,
    /// The commit's author and time, which survive even `git commit --amend -m`.
    pub stamp: String,
    pub wording: Digest,
}

pub struct WorkTree {
    pub component: String,
    pub path: PathBuf,
    pub state: State,
}

pub fn folder(project: &Project) -> PathBuf {
    project.root.join("edit")
}

impl WorkTree {
    pub fn find(project: &Project, component: &Component) -> Result<Option<Self>> {
        let path = folder(project).join(&component.name).join("source");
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

    pub fn require(project: &Project, component: &Component) -> Result<Self> {
        let name = &component.name;
        let problem = Problem::new(format!("{name} has no open tree"));
        Ok(Self::find(project, component)?
            .ok_or(problem.help(format!("`quarry patch edit {name}` opens one")))?)
    }

    /// For commands that change the queue behind a tree's back.
    pub fn forbid(project: &Project, component: &Component) -> Result<()> {
        let Some(tree) = Self::find(project, component)? else {
            return Ok(());
        };
        tree.forbid_rebase()?;
        let name = &component.name;
        bail!(
            Problem::new(format!("{name} is open in {}", tree.path.display())).help(format!(
                "first run `quarry patch save {name}` or `quarry patch close {name}`"
            ))
        )
    }

    pub fn forbid_rebase(&self) -> Result<(), Problem> {
        let name = &self.component;
        match self.state.rebase {
            None => Ok(()),
            Some(_) => Err(Problem::new(format!(
                "a rebase of {name} has stopped in {}",
                self.path.display()
            ))
            .help(format!(
                "run `quarry patch rebase {name}` with `--continue`, `--skip` or `--abort`"
            ))),
        }
    }

    /// Moves a finished repository into the root, where it appears whole or not at all.
    pub fn place(
        project: &Project,
        component: &Component,
        from: &Path,
        state: State,
    ) -> Result<Self> {
        let path = folder(project).join(&component.name).join("source");
        if path.symlink_metadata().is_ok() {
            let problem = Problem::new(format!(
                "{} exists, and Quarry did not make it",
                path.display()
            ));
            bail!(problem.help("move it away"));
        }
        if !folder(project).exists() {
            files::write(&folder(project).join(".gitignore"), "*\n", false)?;
        }
        fs::create_dir_all(paths::parent(&path))?;
        files::write_json(&from.join(STATE), &state)?;
        if fs::rename(from, &path).is_err() {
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

    pub fn write_state(&self) -> Result<()> {
        files::write_json(&self.path.join(STATE), &self.state)
    }

    pub fn git(&self, sources: &Sources) -> Result<Git> {
        Git::open(sources.cache, &self.path)
    }

    /// What has yet to become a commit.
    pub fn uncommitted(&self, git: &Git) -> Result<Vec<String>> {
        let status = git.run(&["status", "--porcelain", "--untracked-files=normal"])?;
        let unfinished = UNFINISHED
            .iter()
            .find(|name| self.path.join(".git").join(name).exists());
        let unfinished =
            unfinished.map(|_| "a git rebase, merge or cherry-pick is unfinished".to_owned());
        Ok(unfinished
            .into_iter()
            .chain(status.lines().map(str::to_owned))
            .collect())
    }

    /// All that would be lost with the tree.
    pub fn unsaved(&self, git: &Git) -> Result<Vec<String>> {
        let mut work = self.uncommitted(git)?;
        if git.run(&["rev-parse", "HEAD"])? != self.state.saved {
            work.push("the commits have changed".to_owned());
        }
        let ignored = git.names(&[
            "ls-files",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        work.extend(
            ignored
                .iter()
                .map(|name| format!("{name}, which git ignores")),
        );
        let elsewhere = git.run(&[
            "log",
            "--format=%h %s",
            "--all",
            "--not",
            "HEAD",
            &self.state.saved,
        ])?;
        work.extend(
            elsewhere
                .lines()
                .map(|commit| format!("{commit}, in a stash or on another branch")),
        );
        Ok(work)
    }

    pub fn close(self, sources: &Sources, discard: bool) -> Result<()> {
        if !discard {
            self.forbid_rebase()?;
            let (work, name) = (self.unsaved(&self.git(sources)?)?, &self.component);
            if !work.is_empty() {
                bail!(
                    Problem::new(format!(
                        "{} holds unsaved work:{}",
                        self.path.display(),
                        bullets(work)
                    ))
                    .help(format!(
                        "commit it and run `quarry patch save {name}`, or lose it with `--discard`"
                    ))
                );
            }
        }
        let own = paths::parent(&self.path);
        let partial = self.path.with_extension("partial");
        files::remove(&partial)?;
        fs::rename(&self.path, &partial).context("cannot close the tree")?;
        // The last is the index that clangd keeps beside the compile commands.
        for path in [
            partial,
            own.join("compile_commands.json"),
            own.join(".cache"),
        ] {
            files::remove(&path)?;
        }
        fs::remove_dir(own).ok();
        let all = folder(sources.project);
        let ignores_itself = std::fs::read(all.join(".gitignore")).is_ok_and(|it| it == b"*\n");
        if ignores_itself && fs::read_dir(&all)?.count() == 1 {
            files::remove(&all)?;
        }
        Ok(())
    }
}
