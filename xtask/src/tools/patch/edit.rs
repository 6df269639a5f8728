//! Opens a queue as commits on its pristine source.

use super::commit::{self, Commit};
use super::context::PatchContext;
use super::git::{Git, ObjectId};
use super::guards;
use super::state::{CommittedPatch, TreeState};
use super::work_tree::WorkTree;
use crate::base::error::Problem;
use crate::model::gfx::Target;
use crate::model::project::Component;
use crate::model::project::header::Header;
use crate::model::project::queue::Patch;
use anyhow::{Result, bail};
use std::time::UNIX_EPOCH;

/// Opens a work tree with one commit for each patch that a build for `targets` applies.
///
/// With no `targets`, every patch gets a commit. An open tree with unsaved work is replaced only
/// if `discard`.
pub fn open(
    context: &PatchContext,
    component: &Component,
    targets: Vec<Target>,
    discard: bool,
) -> Result<WorkTree> {
    let Component { name, queue, .. } = component;
    let patches = if targets.is_empty() {
        queue.patches.clone()
    } else {
        queue.select(&targets)?
    };

    let mut old = WorkTree::find(context.project, component)?;
    if !discard {
        if let Some(tree) = &old {
            tree.refuse_if_rebasing()?;
        }
        if let Some(tree) = old.take_if(|tree| is_current(context, component, tree, &patches)) {
            context.ui.note(format!("{name} is open already"));
            return Ok(tree);
        }
    }

    let pristine = context.pristine(component)?;
    let git = &pristine.git;
    let message = format!("{name} {}, as pinned", context.pin(component)?.version);
    let mut head = git.commit(&pristine.base, None, &message, &Header::default())?;
    git.run(&["update-ref", "refs/tags/pristine", &head])?;

    // Distinct times, and in the past, tell these commits from each other and from the user's.
    let now = UNIX_EPOCH.elapsed()?.as_secs();
    let first_time = now.saturating_sub(patches.len() as u64 + 1);
    let mixes_targets = targets.is_empty() && patches.iter().any(Patch::is_guarded);
    let mut tree = pristine.base.clone();
    for (patch, time) in patches.iter().zip(first_time..) {
        tree = apply(git, &tree, name, patch, mixes_targets)?;
        head = commit::of_patch(git, patch, &tree, &head, time)?;
    }
    git.run(&["reset", "--quiet", "--hard", &head])?;

    let mut state = TreeState {
        archive: pristine.archive,
        base: pristine.base.clone(),
        targets,
        saved: head,
        ..TreeState::default()
    };
    // The first commit is the pristine source.
    for (commit, patch) in Commit::all(git)?.iter().skip(1).zip(&patches) {
        state.patches.push(commit.as_patch(patch));
    }

    if let Some(old) = old {
        old.close(context, discard)?;
    }
    WorkTree::place(context.project, component, &pristine.source.path, state)
}

/// Whether `tree` was opened with just these patches, on the source that is pinned now.
fn is_current(
    context: &PatchContext,
    component: &Component,
    tree: &WorkTree,
    patches: &[Patch],
) -> bool {
    let is_same = |(opened, patch): (&CommittedPatch, &Patch)| {
        let guards = opened.guards.as_ref();
        opened.name == patch.entry.name
            && opened.sha256 == patch.sha256
            && guards.is_none_or(|guards| guards::are_same(guards, &patch.entry.guard_words()))
    };
    let opened = &tree.state.patches;
    tree.state.rebase.is_none()
        && opened.len() == patches.len()
        && opened.iter().zip(patches).all(is_same)
        && context
            .is_pinned(component, tree.state.archive)
            .unwrap_or(false)
}

/// `tree` with `patch` applied, or an error that says what to do about it.
fn apply(
    git: &Git,
    tree: &str,
    component: &str,
    patch: &Patch,
    mixes_targets: bool,
) -> Result<ObjectId> {
    let mut reason = match git.apply(tree, patch)? {
        Ok(patched) => return Ok(patched),
        Err(conflict) => conflict,
    };

    let mut help =
        format!("`quarry patch rebase {component}` brings the queue up to date with the pin");
    if git.is_applied(tree, patch, &[])? {
        reason = "it is already upstream".to_owned();
    } else if mixes_targets {
        help += "; if patches for different targets conflict, choose targets with `--gfx`";
    }
    let shown = patch.shown(component);
    bail!(Problem::new(format!("{shown} does not apply: {reason}")).help(help))
}
