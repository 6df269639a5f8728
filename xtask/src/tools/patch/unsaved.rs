//! Finds all that a work tree holds and its queue does not.
//!
//! The files are compared by their bytes, so nothing that git was told to overlook is missed.

use super::git::{self, Git};
use super::state::TreeState;
use crate::base::paths;
use anyhow::Result;

/// What git keeps in `.git` while one of its own operations has stopped.
const UNFINISHED: [&str; 5] = [
    "rebase-merge",
    "rebase-apply",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
];

/// All that would be lost with the tree, one line for each thing.
pub fn all(git: &Git, state: &TreeState) -> Result<Vec<String>> {
    let mut work = in_checkout(git, state)?;
    if let Some(rebase) = state.rebase.as_ref().filter(|rebase| !rebase.is_written) {
        let resolved = rebase.resolved.iter();
        work.extend(resolved.map(|name| format!("the resolution of {name}")));
    }

    let stashes = git.run(&["stash", "list"])?;
    work.extend(stashes.lines().map(str::to_owned));
    let elsewhere = ["log", "--format=%h %s", "--exclude=refs/stash", "--all"];
    let mut log = git.command(&elsewhere).args(["--not", "HEAD"]);
    if !state.saved.is_empty() {
        log = log.arg(&state.saved);
    }
    let commits = log.read()?;
    work.extend(
        commits
            .lines()
            .map(|commit| format!("{commit}, on another branch")),
    );

    let work_trees = git.run(&["worktree", "list"])?;
    let linked = work_trees.lines().skip(1);
    work.extend(linked.map(|line| format!("the linked work tree {line}")));
    Ok(work)
}

/// What would be lost if the files and the branch were reset.
pub fn in_checkout(git: &Git, state: &TreeState) -> Result<Vec<String>> {
    // git cannot see into these, and refuses to list some.
    let mut work = nested_repositories(git)?;
    if !work.is_empty() {
        return Ok(work);
    }

    let saved_files = match &state.rebase {
        None => {
            work.extend(unfinished(git));
            let staged = git.names(&["diff-index", "--cached", "--name-only", "HEAD"])?;
            work.extend(staged.iter().map(|file| format!("{file}, which is staged")));
            "HEAD"
        }
        Some(rebase) => match rebase.moving_from.as_ref().or(rebase.left_as.as_ref()) {
            Some(files) => files,
            None => return untracked_but_rejects(git),
        },
    };
    work.extend(git.differing(saved_files, &git.snapshot()?, "")?);
    if git.run(&["rev-parse", "HEAD"])? != state.saved {
        work.push("the commits have changed".to_owned());
    }
    Ok(work)
}

/// All that can be told of an older rebase, which did not record how it left the files.
fn untracked_but_rejects(git: &Git) -> Result<Vec<String>> {
    let mut files = git.names(&["ls-files", "--others"])?;
    files.retain(|file| !file.ends_with(".rej"));
    Ok(files)
}

/// One line for each git repository inside the work tree.
pub fn nested_repositories(git: &Git) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for repository in git::repositories_in(&git.folder)? {
        let folder = paths::parent(&repository).strip_prefix(&git.folder)?;
        if !folder.as_os_str().is_empty() {
            found.push(format!("{}, a git repository of its own", folder.display()));
        }
    }
    Ok(found)
}

/// A line that says so, if one of git's own operations has stopped.
pub fn unfinished(git: &Git) -> Option<String> {
    let repository = git.folder.join(".git");
    let has_stopped = UNFINISHED.iter().any(|name| repository.join(name).exists());
    has_stopped.then(|| "a git rebase, merge or cherry-pick is unfinished".to_owned())
}
