//! Writes an open tree's commits back as the queue.

use super::Sources;
use super::commit::Commit;
use super::draft::{self, Draft, Report};
use super::git::Git;
use super::header::{self, Header};
use super::tree::{Held, WorkTree};
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::model::project::Component;
use anyhow::{Context, Result, bail};

/// With `force`, patches that changed on disk since the tree was opened are overwritten.
pub fn save(
    sources: &Sources,
    component: &Component,
    tree: &mut WorkTree,
    force: bool,
) -> Result<Vec<Report>> {
    tree.forbid_rebase()?;
    let git = tree.git(sources)?;
    let (head, commits) = commits_to_save(sources, &git, tree)?;
    let on_disk = |name: &str| {
        component
            .queue
            .patches
            .iter()
            .find(|patch| patch.entry.name == name)
    };
    let is_stale =
        |held: &&Held| on_disk(&held.name).map(|patch| patch.sha256) != Some(held.sha256);
    let stale: Vec<_> = tree
        .state
        .held
        .iter()
        .filter(is_stale)
        .map(|held| &held.name)
        .collect();
    if !stale.is_empty() && !force {
        let problem = Problem::new(format!(
            "these patches changed after the tree was opened:{}",
            bullets(stale)
        ));
        bail!(
            problem
                .help("bring those changes into the tree, then overwrite the files with `--force`")
        );
    }

    let mut draft = Draft::new(sources, component)?;
    let (mut reports, mut now_held) = (Vec::new(), Vec::new());
    let mut parent = &tree.state.base;
    for (commit, held) in commits.iter().zip(pair(&commits, &tree.state.held)) {
        let diff = git.diff(parent, &commit.tree)?;
        let (name, action, sha256) = match held.and_then(|held| Some((held, on_disk(&held.name)?)))
        {
            Some((held, patch)) => {
                let has_same_diff = git.apply(parent, patch)?.as_ref() == Ok(&commit.tree);
                let bytes = if held.wording != commit.wording() || is_stale(&held) {
                    // The commit of a patch that has no date has a made-up one.
                    let header = Header {
                        date: Header::of(&patch.bytes).date,
                        ..commit.header.clone()
                    };
                    header.above(if has_same_diff {
                        header::split(&patch.bytes).1
                    } else {
                        &diff
                    })
                } else if has_same_diff {
                    patch.bytes.to_vec()
                } else {
                    header::with_diff(&patch.bytes, &diff)
                };
                let sha256 = Digest::of(&bytes);
                if sha256 != patch.sha256 {
                    draft.replace(&held.name, bytes, !has_same_diff);
                }
                (
                    held.name.clone(),
                    if sha256 == patch.sha256 {
                        "unchanged"
                    } else {
                        "updated"
                    },
                    sha256,
                )
            }
            None => {
                let name = draft.name_for(&commit.header.subject);
                let bytes = commit.header.above(&diff);
                let sha256 = Digest::of(&bytes);
                draft.add(&name, &guards(sources, commit, tree)?, Vec::new(), bytes);
                (name, "added", sha256)
            }
        };
        now_held.push(commit.held_as(&name, sha256));
        reports.push(Report { name, action });
        parent = &commit.tree;
    }
    put_in_order(&mut draft, &reports);
    for Held { name, .. } in &tree.state.held {
        if draft.lists(name) && !now_held.iter().any(|held| held.name == *name) {
            draft.remove(name);
            reports.push(Report {
                name: name.clone(),
                action: "removed",
            });
        }
    }
    draft.write()?;
    (tree.state.held, tree.state.saved) = (now_held, head);
    tree.write_state()?;
    Ok(reports)
}

/// `HEAD`, and the commits above the pristine source that change something.
fn commits_to_save(sources: &Sources, git: &Git, tree: &WorkTree) -> Result<(String, Vec<Commit>)> {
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
        let help = "changes must be commits on top of it; `git reset --soft pristine` gathers them for one";
        bail!(refusal("no longer starts with the pristine source").help(help));
    }
    let head = all.last().context("the tree has no commit")?.id.clone();
    let (mut commits, mut parent) = (Vec::new(), tree.state.base.clone());
    for commit in all.into_iter().skip(1) {
        if std::mem::replace(&mut parent, commit.tree.clone()) == commit.tree {
            sources.ui.warn(format!(
                "`{}` changes nothing, so it gets no patch",
                commit.header.subject
            ));
        } else {
            commits.push(commit);
        }
    }
    Ok((head, commits))
}

/// The patch that each commit came from: the one that it names, or else the one with its stamp.
fn pair<'a>(commits: &[Commit], held: &'a [Held]) -> Vec<Option<&'a Held>> {
    let rules: [fn(&Commit, &Held) -> bool; 3] = [
        |commit, held| commit.name.as_ref() == Some(&held.name),
        |commit, held| commit.wording() == held.wording,
        |commit, held| commit.stamp == held.stamp,
    ];
    let mut free: Vec<&Held> = held.iter().collect();
    let mut pairs = vec![None; commits.len()];
    for belongs in rules {
        for (commit, pair) in commits
            .iter()
            .zip(&mut pairs)
            .filter(|(_, pair)| pair.is_none())
        {
            *pair = free
                .iter()
                .position(|held| belongs(commit, held))
                .map(|index| free.remove(index));
        }
    }
    pairs
}

fn guards(sources: &Sources, commit: &Commit, tree: &WorkTree) -> Result<String> {
    let subject = &commit.header.subject;
    let Some(written) = &commit.guards else {
        if !tree.state.targets.is_empty() {
            sources.ui.note(format!(
                "`{subject}` is for every target, unless you give it a guard in the series"
            ));
        }
        return Ok(String::new());
    };
    let list = written.replace("#+", "").replace('#', "");
    draft::guards(
        sources,
        &list.replace("exclusive", ""),
        list.contains("exclusive"),
    )
    .with_context(|| format!("in the guards of `{subject}`"))
}

/// Patches that the tree left out keep their places. New ones after the last old one stay at the end.
fn put_in_order(draft: &mut Draft, reports: &[Report]) {
    let is_old = |report: &Report| report.action != "added";
    draft.arrange(
        &reports
            .iter()
            .filter(|it| is_old(it))
            .map(|it| it.name.as_str())
            .collect::<Vec<_>>(),
    );
    let mut earlier = None;
    for report in &reports[..reports.iter().rposition(is_old).unwrap_or(0)] {
        if !is_old(report) {
            draft.move_after(&report.name, earlier);
        }
        earlier = Some(&report.name);
    }
}
