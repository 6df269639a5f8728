//! Writes an open tree's commits back as the queue.

use super::change::{Action, PatchChange};
use super::commit::Commit;
use super::context::PatchContext;
use super::draft::{self, QueueDraft};
use super::git::Git;
use super::header::{self, Header};
use super::state::CommittedPatch;
use super::work_tree::WorkTree;
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::model::project::Component;
use crate::model::project::queue::Patch;
use anyhow::{Context, Result, bail};
use std::path::PathBuf;

/// Writes the commits of `tree` as the component's patches.
///
/// With `force`, patches that changed on disk since the tree was opened are overwritten.
pub fn save(
    context: &PatchContext,
    component: &Component,
    tree: &mut WorkTree,
    force: bool,
) -> Result<Vec<PatchChange>> {
    tree.refuse_if_rebasing()?;
    let git = tree.git(context)?;
    let (head, commits) = commits_to_save(context, &git, tree)?;
    if !force {
        refuse_stale_patches(component, tree)?;
    }

    let mut draft = QueueDraft::new(context, component)?;
    let mut changes = Vec::new();
    let mut saved = Vec::new();
    let mut parent = &tree.state.base;
    for (commit, origin) in commits.iter().zip(origins(&commits, &tree.state.patches)) {
        let diff = git.diff(parent, &commit.tree)?;
        if let Some(origin) = origin
            && let Some(patch) = on_disk(component, &origin.name)
        {
            let has_same_diff = git.apply(parent, patch)?.as_ref() == Ok(&commit.tree);
            let new_diff = if has_same_diff { None } else { Some(&diff[..]) };
            let bytes = updated_patch(patch, origin, commit, new_diff);
            let sha256 = Digest::of(&bytes);

            let mut action = Action::Unchanged;
            if sha256 != patch.sha256 {
                draft.replace(&origin.name, bytes, !has_same_diff);
                action = Action::Updated;
            }
            saved.push(commit.as_patch(&origin.name, sha256));
            changes.push(PatchChange::new(&origin.name, action));
        } else {
            let name = draft.name_for(&commit.header.subject);
            let bytes = commit.header.to_patch(&diff);
            saved.push(commit.as_patch(&name, Digest::of(&bytes)));
            draft.add(&name, &guards(context, commit, tree)?, Vec::new(), bytes);
            changes.push(PatchChange::new(&name, Action::Added));
        }
        parent = &commit.tree;
    }
    put_in_order(&mut draft, &changes);

    // A patch whose commit is gone leaves the queue.
    for CommittedPatch { name, .. } in &tree.state.patches {
        if draft.lists(name) && !saved.iter().any(|patch| patch.name == *name) {
            draft.remove(name);
            changes.push(PatchChange::new(name, Action::Removed));
        }
    }
    draft.write()?;

    tree.state.patches = saved;
    tree.state.saved = head;
    tree.write_state()?;
    Ok(changes)
}

/// Closes a tree that has just been saved, unless that would lose something or `keep_open` is
/// set. Returns its path if it stays open.
pub fn close_saved(
    context: &PatchContext,
    tree: WorkTree,
    keep_open: bool,
) -> Result<Option<PathBuf>> {
    if keep_open {
        return Ok(Some(tree.path));
    }

    let unsaved = tree.unsaved(&tree.git(context)?)?;
    if !unsaved.is_empty() {
        context.ui.warn(format!(
            "the tree stays open, since it holds more than the patches:{}",
            bullets(unsaved)
        ));
        return Ok(Some(tree.path));
    }
    tree.close(context, false)?;
    Ok(None)
}

fn on_disk<'a>(component: &'a Component, name: &str) -> Option<&'a Patch> {
    let patches = &component.queue.patches;
    patches.iter().find(|patch| patch.entry.name == name)
}

/// Fails if saving would undo what someone did to the patch files while the tree was open.
fn refuse_stale_patches(component: &Component, tree: &WorkTree) -> Result<()> {
    let mut stale = Vec::new();
    for opened in &tree.state.patches {
        if on_disk(component, &opened.name).is_none_or(|patch| patch.sha256 != opened.sha256) {
            stale.push(&opened.name);
        }
    }

    if !stale.is_empty() {
        let problem = Problem::new(format!(
            "these patches changed after the tree was opened:{}",
            bullets(stale)
        ));
        bail!(
            problem
                .help("bring those changes into the tree, then overwrite the files with `--force`")
        );
    }
    Ok(())
}

/// The new contents of `patch`. Its header and its diff each keep their bytes unless they changed.
fn updated_patch(
    patch: &Patch,
    origin: &CommittedPatch,
    commit: &Commit,
    new_diff: Option<&[u8]>,
) -> Vec<u8> {
    let is_reworded = origin.wording != commit.wording();
    let is_stale = origin.sha256 != patch.sha256;
    if is_reworded || is_stale {
        // The commit of a patch that has no date has a made-up one.
        let header = Header {
            date: Header::of(&patch.bytes).date,
            ..commit.header.clone()
        };
        let (_, old_diff) = header::split(&patch.bytes);
        return header.to_patch(new_diff.unwrap_or(old_diff));
    }

    match new_diff {
        Some(diff) => header::with_diff(&patch.bytes, diff),
        None => patch.bytes.to_vec(),
    }
}

/// `HEAD`, and the commits above the pristine source that change something.
fn commits_to_save(
    context: &PatchContext,
    git: &Git,
    tree: &WorkTree,
) -> Result<(String, Vec<Commit>)> {
    let refusal = |what: &str| Problem::new(format!("{} {what}", tree.path.display()));
    let uncommitted = tree.uncommitted(git)?;
    if !uncommitted.is_empty() {
        let problem = refusal(&format!("has uncommitted changes:{}", bullets(uncommitted)));
        bail!(problem.help(
            "commit them (`git add -A`, then `git commit`), or undo them; nothing was saved"
        ));
    }
    if git.run(&["symbolic-ref", "--quiet", "HEAD"]).is_err() {
        bail!(
            refusal("is on no branch")
                .help("saving would drop the later patches; run `git switch patches`")
        );
    }

    let all = Commit::all(git)?;
    if all.iter().any(|commit| commit.is_merge) {
        bail!(
            refusal("has a merge commit")
                .help("a queue is a line; `git rebase pristine` makes one")
        );
    }
    if all
        .first()
        .is_none_or(|first| first.tree != tree.state.base)
    {
        let help = "changes must be commits on top of it; \
            `git reset --soft pristine` gathers them for one";
        bail!(refusal("no longer starts with the pristine source").help(help));
    }

    let head = all.last().context("the tree has no commit")?.id.clone();
    let mut commits = Vec::new();
    let mut parent = tree.state.base.clone();
    for commit in all.into_iter().skip(1) {
        if commit.tree == parent {
            context.ui.warn(format!(
                "`{}` changes nothing, so it gets no patch",
                commit.header.subject
            ));
        } else {
            parent = commit.tree.clone();
            commits.push(commit);
        }
    }
    Ok((head, commits))
}

/// The patch that each commit came from: the one that it names, or else the one with its wording,
/// or else the one with its stamp. No patch goes to two commits.
fn origins<'a>(
    commits: &[Commit],
    patches: &'a [CommittedPatch],
) -> Vec<Option<&'a CommittedPatch>> {
    let rules: [fn(&Commit, &CommittedPatch) -> bool; 3] = [
        |commit, patch| commit.name.as_ref() == Some(&patch.name),
        |commit, patch| commit.wording() == patch.wording,
        |commit, patch| commit.stamp == patch.stamp,
    ];

    let mut unclaimed: Vec<&CommittedPatch> = patches.iter().collect();
    let mut origins = vec![None; commits.len()];
    for matches in rules {
        for (commit, origin) in commits.iter().zip(&mut origins) {
            if origin.is_none()
                && let Some(index) = unclaimed.iter().position(|patch| matches(commit, patch))
            {
                *origin = Some(unclaimed.remove(index));
            }
        }
    }
    origins
}

/// The guards for a new patch, from its commit's trailer, as the series is to have them.
fn guards(context: &PatchContext, commit: &Commit, tree: &WorkTree) -> Result<String> {
    let subject = &commit.header.subject;
    let Some(written) = &commit.guards else {
        if !tree.state.targets.is_empty() {
            context.ui.note(format!(
                "`{subject}` is for every target, unless you give it a guard in the series"
            ));
        }
        return Ok(String::new());
    };

    let list = written.replace("#+", "").replace('#', "");
    let exclusive = list.contains("exclusive");
    draft::guards(context, &list.replace("exclusive", ""), exclusive)
        .with_context(|| format!("in the guards of `{subject}`"))
}

/// Gives the patches the order of their commits. Those that the tree left out keep their places,
/// and new ones after the last old one stay at the end.
fn put_in_order(draft: &mut QueueDraft, changes: &[PatchChange]) {
    let is_old = |change: &PatchChange| change.action != Action::Added;
    let old = changes.iter().filter(|change| is_old(change));
    let old_names: Vec<&str> = old.map(|change| change.name.as_str()).collect();
    draft.arrange(&old_names);

    let last_old = changes.iter().rposition(is_old).unwrap_or(0);
    let mut earlier = None;
    for change in &changes[..last_old] {
        if !is_old(change) {
            draft.move_after(&change.name, earlier);
        }
        earlier = Some(&change.name);
    }
}
