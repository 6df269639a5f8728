//! A git repository around a source tree. Patches are tried in an index of their own, so trying
//! one touches no file.

use super::header::Header;
use crate::base::digest::Digest;
use crate::base::{files, paths};
use crate::engine::apply::{self, NEUTRAL_ATTRIBUTES};
use crate::model::project::queue::Patch;
use crate::sys::cache::{Cache, Scratch};
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// These outrank the user's own settings, which could otherwise change the bytes of a file.
const CONFIG: &str = "[core]\n\tautocrlf = false\n\tlooseCompression = 1\n\tquotePath = false\n\
    [apply]\n\twhitespace = nowarn\n[gc]\n\tauto = 0\n\
    [merge]\n\tconflictStyle = diff3\n\trenameLimit = 20000\n\tdirectoryRenames = true\n";
const NAME: &str = "Quarry";
pub const EMAIL: &str = "quarry@localhost";

/// The name of a tree or a commit.
pub type Id = String;
/// The patched tree, or what stands in the way.
pub type Attempt = Result<Id, String>;
/// A tree, a patch, and the options that it was applied with.
type Trial = (Id, Digest, Vec<String>);

pub struct Git {
    pub folder: PathBuf,
    command: Process,
    scratch: Scratch,
    attempts: RefCell<HashMap<Trial, Attempt>>,
}

impl Git {
    /// Cut off from the user's settings and from any repository around `folder`.
    pub fn open(cache: &Cache, folder: &Path) -> Result<Self> {
        let mut command = Process::new(programs::require("git")?)
            .env("GIT_DIR", folder.join(".git"))
            .env("GIT_WORK_TREE", folder)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .dir(folder);
        for role in ["AUTHOR", "COMMITTER"] {
            command = command
                .env(&format!("GIT_{role}_NAME"), NAME)
                .env(&format!("GIT_{role}_EMAIL"), EMAIL);
        }
        Ok(Self {
            folder: folder.to_owned(),
            command,
            scratch: cache.scratch()?,
            attempts: RefCell::default(),
        })
    }

    /// Makes `folder` a repository, and returns it with the tree of all that it holds.
    pub fn create(cache: &Cache, folder: &Path) -> Result<(Self, Id)> {
        remove_repositories(folder)?;
        let git = Self::open(cache, folder)?;
        // Without GIT_WORK_TREE, whose value git would record, so that the folder can be moved.
        let init = Process::new(programs::require("git")?)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .dir(folder);
        init.args(["init", "--quiet", "--template=", "--initial-branch=patches"])
            .read()?;
        let config = folder.join(".git/config");
        fs::write(&config, fs::read_to_string(&config)? + CONFIG)?;
        files::write(
            &folder.join(".git/info/attributes"),
            format!("{NEUTRAL_ATTRIBUTES}* !diff !merge\n"),
            false,
        )?;
        git.run(&["add", "--all", "--force"])?;
        let tree = git.run(&["write-tree"])?;
        Ok((git, tree))
    }

    /// Takes in another source, and returns its tree.
    pub fn add_source(&self, folder: &Path) -> Result<Id> {
        remove_repositories(folder)?;
        let git = self
            .with_own_index()?
            .env("GIT_WORK_TREE", folder)
            .dir(folder);
        git.clone().args(["add", "--all", "--force"]).read()?;
        Ok(git.arg("write-tree").read()?.trim_end().to_owned())
    }

    pub fn command(&self, arguments: &[&str]) -> Process {
        self.command.clone().args(arguments)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.command(arguments).read()?.trim_end().to_owned())
    }

    /// The names that a command prints with `-z`.
    pub fn names(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let output = self.command(arguments).arg("-z").read()?;
        let mut names: Vec<String> = output.split_terminator('\0').map(str::to_owned).collect();
        names.dedup();
        Ok(names)
    }

    fn with_own_index(&self) -> Result<Process> {
        let index = self.scratch.path.join("index");
        files::remove(&index)?;
        Ok(self.command.clone().env("GIT_INDEX_FILE", index))
    }

    /// A file to hand to git, valid until the next call.
    pub fn file_with(&self, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.scratch.path.join("input");
        fs::write(&path, bytes)?;
        Ok(path)
    }

    pub fn apply(&self, tree: &str, patch: &Patch) -> Result<Attempt> {
        self.apply_with(tree, patch, patch.entry.reverse, &[])
    }

    pub fn apply_with(
        &self,
        tree: &str,
        patch: &Patch,
        reverse: bool,
        extra: &[&str],
    ) -> Result<Attempt> {
        let mut options = vec![format!("-p{}", patch.entry.strip)];
        options.extend(
            extra
                .iter()
                .chain(reverse.then_some(&"-R"))
                .map(|it| it.to_string()),
        );
        let key = (tree.to_owned(), patch.sha256, options);
        if let Some(known) = self.attempts.borrow().get(&key) {
            return Ok(known.clone());
        }
        let git = self.with_own_index()?;
        git.clone().args(["read-tree", tree]).read()?;
        let file = self.file_with(&patch.bytes)?;
        let output = git
            .clone()
            .args(["apply", "--cached"])
            .args(&key.2)
            .arg(file)
            .output()?;
        let attempt = if output.status.success() {
            Ok(git.arg("write-tree").read()?.trim_end().to_owned())
        } else {
            Err(apply::explain(&output.stderr, patch)
                .replace("does not exist in index", "no such file"))
        };
        self.attempts.borrow_mut().insert(key, attempt.clone());
        Ok(attempt)
    }

    /// `tree` with those of `patches` that apply to it.
    pub fn stack<'a>(
        &self,
        tree: &str,
        patches: impl IntoIterator<Item = &'a Patch>,
    ) -> Result<Id> {
        patches
            .into_iter()
            .try_fold(tree.to_owned(), |tree, patch| {
                Ok(self.apply(&tree, patch)?.unwrap_or(tree))
            })
    }

    /// How many patches from the start of `patches` the tree already holds. More than one are
    /// counted where a later one changed the lines of the first.
    pub fn holds(&self, tree: &str, patches: &[Patch]) -> Result<usize> {
        'lengths: for length in 1..=patches.len() {
            let mut undone = tree.to_owned();
            for patch in patches[..length].iter().rev() {
                match self.apply_with(&undone, patch, !patch.entry.reverse, &[])? {
                    Ok(earlier) => undone = earlier,
                    Err(_) => continue 'lengths,
                }
            }
            return Ok(length);
        }
        Ok(0)
    }

    /// The files that a patch changes. One that git cannot read changes none.
    pub fn files_of(&self, patch: &Patch) -> Result<Vec<String>> {
        let numstat = self.command(&[
            "apply",
            "--numstat",
            "-z",
            &format!("-p{}", patch.entry.strip),
        ]);
        let output = numstat.arg(self.file_with(&patch.bytes)?).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(text
            .split_terminator('\0')
            .filter_map(|it| it.splitn(3, '\t').last())
            .map(str::to_owned)
            .collect())
    }

    /// The author and the date are the header's, where git accepts them.
    pub fn commit(
        &self,
        tree: &str,
        parent: Option<&str>,
        message: &str,
        by: &Header,
    ) -> Result<Id> {
        let mut plain = self
            .command(&["commit-tree", tree, "-F"])
            .arg(self.file_with(message.replace('\0', ""))?);
        if let Some(parent) = parent {
            plain = plain.args(["-p", parent]);
        }
        let (name, email) = by.name_and_email().unwrap_or((NAME, EMAIL));
        let named = plain
            .clone()
            .env("GIT_AUTHOR_NAME", name)
            .env("GIT_AUTHOR_EMAIL", email);
        let dated = named
            .clone()
            .env("GIT_AUTHOR_DATE", by.date.as_deref().unwrap_or_default());
        Ok(dated
            .read()
            .or_else(|_| named.read())
            .or_else(|_| plain.read())?
            .trim_end()
            .to_owned())
    }

    /// The change from one tree to another, in a form that `git apply` takes back exactly.
    pub fn diff(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        let output = self
            .command(&["diff-tree", "-p", "--binary", "--find-renames", from, to])
            .output()?;
        ensure!(
            output.status.success(),
            "git cannot compare {from} with {to}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output.stdout)
    }
}

/// git would take a repository inside an archive for a submodule, and leave its files out.
fn remove_repositories(folder: &Path) -> Result<()> {
    let all = walkdir::WalkDir::new(folder)
        .contents_first(true)
        .into_iter();
    for entry in all
        .collect::<Result<Vec<_>, _>>()
        .context("cannot read the source")?
    {
        if paths::file_name(entry.path()) == ".git" {
            files::remove(entry.path())?;
        }
    }
    Ok(())
}
