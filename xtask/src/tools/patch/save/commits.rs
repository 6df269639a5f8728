//! Which commits of an open tree are saved, and which patch each came from.

use crate::base::error::{Problem, bullets};
use crate::tools::patch::commit::Commit;
use crate::tools::patch::context::PatchContext;
use crate::tools::patch::git::Git;
use crate::tools::patch::state::CommittedPatch;
use crate::tools::patch::trailers::GUARDS;
use crate::tools::patch::unsaved;
use crate::tools::patch::work_tree::WorkTree;
use anyhow::{Context, Result, bail};

/// `HEAD`, and the commits above the pristine source that change something.
pub fn to_save(
    context: &PatchContext,
    git: &Git,
    tree: &WorkTree,
) -> Result<(String, Vec<Commit>)> {
    let refusal = |what: &str| Problem::new(format!("{} {what}", tree.path.display()));
    let nested = unsaved::nested_repositories(git)?;
    if !nested.is_empty() {
        let problem = refusal(&format!("holds what no patch can:{}", bullets(nested)));
        bail!(problem.help(
            "move its `.git` away and commit its files, or move all of it away; nothing was saved"
        ));
    }
    let status = git.run(&["status", "--porcelain", "--untracked-files=normal"])?;
    let mut uncommitted = Vec::from_iter(unsaved::unfinished(git));
    uncommitted.extend(status.lines().map(str::to_owned));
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
        if let Some(line) = commit.trailers.unknown.first() {
            let problem = refusal(&format!("has a commit with the unknown trailer `{line}`"));
            bail!(problem.help(format!(
                "guards are written `{GUARDS}: gfx1151`; nothing was saved"
            )));
        }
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
pub fn origins<'a>(
    commits: &[Commit],
    patches: &'a [CommittedPatch],
) -> Vec<Option<&'a CommittedPatch>> {
    let rules: [fn(&Commit, &CommittedPatch) -> bool; 3] = [
        |commit, patch| commit.trailers.names.first() == Some(&patch.name),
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
