//! Opens a queue as commits on its pristine source.

use super::Sources;
use super::commit::{Commit, NAME_TRAILER};
use super::git::Git;
use super::header::Header;
use super::tree::{State, WorkTree};
use crate::base::error::Problem;
use crate::model::gfx::Target;
use crate::model::project::Component;
use crate::model::project::queue::Patch;
use anyhow::{Result, bail};

/// With no `targets`, every patch gets a commit. The tree that is open is replaced only if `discard`.
pub fn open(
    sources: &Sources,
    component: &Component,
    targets: Vec<Target>,
    discard: bool,
) -> Result<WorkTree> {
    let (name, queue) = (&component.name, &component.queue);
    let patches = if targets.is_empty() {
        queue.patches.clone()
    } else {
        queue.select(&targets)?
    };
    let old = WorkTree::find(sources.project, component)?;
    old.iter()
        .filter(|_| !discard)
        .try_for_each(WorkTree::forbid_rebase)?;
    let is_current = |tree: &WorkTree| {
        let held = tree.state.held.iter().map(|it| (&it.name, it.sha256));
        held.eq(patches.iter().map(|it| (&it.entry.name, it.sha256)))
            && sources.pin(component).is_ok_and(|pin| {
                pin.archives
                    .iter()
                    .any(|it| it.sha256 == tree.state.archive)
            })
    };
    let old = match old {
        Some(tree) if !discard && is_current(&tree) => {
            sources.ui.note(format!("{name} is open already"));
            return Ok(tree);
        }
        old => old,
    };

    let source = sources.pristine(component)?;
    let (git, base) = Git::create(sources.cache, &source.path)?;
    let pristine = format!("{name} {}, as pinned", sources.pin(component)?.version);
    let mut head = git.commit(&base, None, &pristine, &Header::default())?;
    git.run(&["update-ref", "refs/tags/pristine", &head])?;
    let mut tree = base.clone();
    // Distinct times, and in the past, tell these commits from each other and from the user's.
    let start = std::time::UNIX_EPOCH
        .elapsed()?
        .as_secs()
        .saturating_sub(patches.len() as u64 + 1);
    for (patch, time) in patches.iter().zip(start..) {
        tree = match git.apply(&tree, patch)? {
            Ok(patched) => patched,
            Err(_) if git.holds(&tree, std::slice::from_ref(patch))? > 0 => {
                bail!(refusal(name, patch, "it is already upstream", false))
            }
            Err(conflict) => {
                let is_mixed = targets.is_empty() && patches.iter().any(Patch::is_guarded);
                bail!(refusal(name, patch, &conflict, is_mixed))
            }
        };
        let mut header = Header::of(&patch.bytes);
        header.date.get_or_insert(format!("@{time} +0000"));
        let subject = if header.subject.is_empty() {
            &patch.entry.name
        } else {
            &header.subject
        };
        let trailer = format!("{NAME_TRAILER} {}\n", patch.entry.name);
        let parts: Vec<&str> = [subject, &header.body, &trailer].map(String::as_str).into();
        let message = parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n");
        head = git.commit(&tree, Some(&head), &message, &header)?;
    }
    git.run(&["reset", "--quiet", "--hard", &head])?;

    let commits = Commit::all(&git)?;
    let held = commits
        .iter()
        .skip(1)
        .zip(&patches)
        .map(|(it, patch)| it.held_as(&patch.entry.name, patch.sha256));
    let archive = source
        .archive
        .as_ref()
        .map(|it| it.sha256)
        .unwrap_or_default();
    let state = State {
        archive,
        base,
        targets,
        saved: head,
        held: held.collect(),
        ..State::default()
    };
    if let Some(old) = old {
        old.close(sources, discard)?;
    }
    WorkTree::place(sources.project, component, &source.path, state)
}

fn refusal(component: &str, patch: &Patch, reason: &str, is_mixed: bool) -> Problem {
    let mut help =
        format!("`quarry patch rebase {component}` brings the queue up to date with the pin");
    if is_mixed {
        help += "; if patches for different targets conflict, choose targets with `--gfx`";
    }
    Problem::new(format!(
        "patches/{component}/{} does not apply: {reason}",
        patch.entry.name
    ))
    .help(help)
}
