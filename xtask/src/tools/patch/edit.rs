//! Opens a queue as commits on its pristine source.

use super::commit::{Commit, NAME_TRAILER};
use super::context::PatchContext;
use super::git::{Git, ObjectId};
use super::header::Header;
use super::state::TreeState;
use super::work_tree::WorkTree;
use crate::base::error::Problem;
use crate::model::gfx::Target;
use crate::model::project::Component;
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
        let mut header = Header::of(&patch.bytes);
        header.date.get_or_insert(format!("@{time} +0000"));
        head = git.commit(&tree, Some(&head), &commit_message(patch, &header), &header)?;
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
        state
            .patches
            .push(commit.as_patch(&patch.entry.name, patch.sha256));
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
    let opened = tree
        .state
        .patches
        .iter()
        .map(|patch| (&patch.name, patch.sha256));
    let wanted = patches
        .iter()
        .map(|patch| (&patch.entry.name, patch.sha256));
    opened.eq(wanted)
        && context
            .is_pinned(component, tree.state.archive)
            .unwrap_or(false)
}

fn commit_message(patch: &Patch, header: &Header) -> String {
    let name = &patch.entry.name;
    let subject = if header.subject.is_empty() {
        name
    } else {
        &header.subject
    };

    let mut message = format!("{subject}\n\n");
    if !header.body.is_empty() {
        message += &format!("{}\n\n", header.body);
    }
    message + &format!("{NAME_TRAILER} {name}\n")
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
    if git.is_applied(tree, patch)? {
        reason = "it is already upstream".to_owned();
    } else if mixes_targets {
        help += "; if patches for different targets conflict, choose targets with `--gfx`";
    }
    let name = &patch.entry.name;
    bail!(
        Problem::new(format!(
            "patches/{component}/{name} does not apply: {reason}"
        ))
        .help(help)
    )
}
