//! Moves a queue to the current pin. Each patch is merged on top of those that its own targets
//! get, so patches that exclude each other move too. The queue is written only at the end.

use super::change::{Action, PatchChange};
use super::context::PatchContext;
use super::draft::QueueDraft;
use super::git::{Git, ObjectId};
use super::header::Header;
use super::state::{MoveResult, RebaseProgress, TreeState};
use super::work_tree::WorkTree;
use super::{check, previous_source};
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::files;
use crate::base::location::Location;
use crate::model::project::Component;
use crate::model::project::queue::Patch;
use anyhow::{Result, bail};
use std::path::PathBuf;

/// How a run of `patch rebase` ended.
pub enum RebaseResult {
    /// The queue has been written.
    Done(Vec<PatchChange>),
    /// The user has to resolve a conflict in the work tree at `tree`.
    Stopped { tree: PathBuf, conflict: Conflict },
}

/// A patch that could not be merged, and the files to mend.
pub struct Conflict {
    pub patch: String,
    pub files: Vec<String>,
}

/// What came of trying to move one patch.
enum Step {
    Moved(MoveResult),
    Conflicts(Vec<String>),
}

/// A rebase that is under way.
struct Rebase<'a> {
    component: &'a Component,
    git: &'a Git,
    /// The git tree of the new source.
    base: &'a str,
    progress: &'a mut RebaseProgress,
}

/// Tells whether a queue is still the one that a rebase began with.
fn queue_digest(component: &Component) -> Result<Digest> {
    let mut patches = Vec::new();
    for patch in &component.queue.patches {
        patches.push((&patch.entry.name, patch.sha256, &patch.entry.guards));
    }
    Digest::of_json(&patches)
}

/// Begins a rebase. `from` is the source that the queue was written for, if the user names it.
pub fn start(
    context: &PatchContext,
    component: &Component,
    from: Option<&Location>,
) -> Result<RebaseResult> {
    WorkTree::refuse_if_open(context.project, component)?;
    let pristine = context.pristine(component)?;
    let git = &pristine.git;
    let base = &pristine.base;

    let findings = check::on_tree(context, git, base, &component.name, &component.queue)?;
    if !findings.iter().any(check::Finding::is_fault) {
        let changes = findings
            .iter()
            .map(|finding| PatchChange::new(&finding.name, Action::Unchanged));
        return Ok(RebaseResult::Done(changes.collect()));
    }

    let mut progress = RebaseProgress {
        old_base: previous_source::find(context, component, git, from)?,
        queue: queue_digest(component)?,
        results: Vec::new(),
        marked: Vec::new(),
    };
    let mut rebase = Rebase {
        component,
        git,
        base,
        progress: &mut progress,
    };
    let Some(conflict) = rebase.advance(context)? else {
        return Ok(RebaseResult::Done(rebase.finish(context)?));
    };

    let state = TreeState {
        archive: pristine.archive,
        base: base.clone(),
        rebase: Some(progress),
        ..TreeState::default()
    };
    let tree = WorkTree::place(context.project, component, &pristine.source.path, state)?;
    Ok(RebaseResult::Stopped {
        tree: tree.path,
        conflict,
    })
}

/// The work tree in which the component's rebase has stopped. It is an error if there is none.
pub fn stopped(context: &PatchContext, component: &Component) -> Result<WorkTree> {
    let name = &component.name;
    match WorkTree::find(context.project, component)? {
        Some(tree) if tree.state.rebase.is_some() => Ok(tree),
        _ => bail!(
            Problem::new(format!("no rebase of {name} has stopped"))
                .help(format!("`quarry patch rebase {name}` starts one"))
        ),
    }
}

/// Takes the work tree as the stopped patch's result, or with `skip` drops that patch, and goes on.
pub fn resume(context: &PatchContext, component: &Component, skip: bool) -> Result<RebaseResult> {
    let mut tree = stopped(context, component)?;
    let git = tree.git(context)?;

    let queue = queue_digest(component)?;
    let is_pinned = context.is_pinned(component, tree.state.archive)?;
    let progress = match &mut tree.state.rebase {
        Some(progress) if is_pinned && progress.queue == queue => progress,
        _ => {
            let problem = Problem::new(format!(
                "the queue or the pin of {} changed during the rebase",
                component.name
            ));
            bail!(problem.help("undo that change, or start again after `--abort`"));
        }
    };
    let mut rebase = Rebase {
        component,
        git: &git,
        base: &tree.state.base,
        progress,
    };

    let result = if skip {
        MoveResult::Skipped
    } else {
        rebase.resolution()?
    };
    git.run(&["clean", "--quiet", "-dfx"])?;
    rebase.progress.results.push(result);

    if let Some(conflict) = rebase.advance(context)? {
        tree.write_state()?;
        return Ok(RebaseResult::Stopped {
            tree: tree.path,
            conflict,
        });
    }
    let changes = rebase.finish(context)?;
    tree.close(context, true)?;
    Ok(RebaseResult::Done(changes))
}

impl Rebase<'_> {
    fn patches(&self) -> &[Patch] {
        &self.component.queue.patches
    }

    /// A patch as it is after the move, unless it has been dropped.
    fn moved(&self, patch: &Patch, result: &MoveResult) -> Result<Option<Patch>> {
        Ok(match result {
            MoveResult::Unchanged => Some(patch.clone()),
            MoveResult::Upstream | MoveResult::Skipped => None,
            MoveResult::Changed { from, to } => Some(self.git.rewrite(patch, from, to)?),
        })
    }

    /// The next patch, and the new source with the patches that come before it.
    fn next(&self) -> Result<Option<(Patch, ObjectId)>> {
        let Some(patch) = self.patches().get(self.progress.results.len()) else {
            return Ok(None);
        };
        let mut under = Vec::new();
        for (earlier, result) in self.patches().iter().zip(&self.progress.results) {
            if earlier.is_applied_with(patch) {
                under.extend(self.moved(earlier, result)?);
            }
        }
        Ok(Some((patch.clone(), self.git.stack(self.base, &under)?)))
    }

    /// What has become of `patch`, given that its change now turns the tree `from` into `to`.
    fn result_of(&self, patch: &Patch, from: ObjectId, to: ObjectId) -> Result<MoveResult> {
        if from == to {
            return Ok(MoveResult::Upstream);
        }
        if self.git.apply(&from, patch)?.as_ref() == Ok(&to) {
            return Ok(MoveResult::Unchanged);
        }
        Ok(MoveResult::Changed { from, to })
    }

    /// Moves patches until none is left, or until one conflicts.
    fn advance(&mut self, context: &PatchContext) -> Result<Option<Conflict>> {
        while let Some((patch, parent)) = self.next()? {
            match self.move_patch(context, &patch, parent)? {
                Step::Moved(result) => self.progress.results.push(result),
                Step::Conflicts(files) => {
                    return Ok(Some(Conflict {
                        patch: patch.entry.name,
                        files,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// Checks out the tree `parent`, and brings `patch` into it by the best means that works.
    fn move_patch(
        &mut self,
        context: &PatchContext,
        patch: &Patch,
        parent: ObjectId,
    ) -> Result<Step> {
        let git = self.git;
        let name = &patch.entry.name;
        let message = format!("The pinned source before {name}");
        let head = git.commit(&parent, None, &message, &Header::default())?;
        git.run(&["reset", "--quiet", "--hard", &head])?;

        // A three-way merge comes first: it follows code that has moved or been renamed.
        let mut unmerged = Vec::new();
        if let Some(commit) = self.old_commit(patch)? {
            let merge = git
                .command(&["cherry-pick", "--no-commit", &commit])
                .output()?;
            if merge.status.success() {
                let merged = git.run(&["write-tree"])?;
                return Ok(Step::Moved(self.result_of(patch, parent, merged)?));
            }
            unmerged = self.unmerged_files()?;
            if unmerged.is_empty() {
                let complaint = String::from_utf8_lossy(&merge.stderr);
                bail!("git cannot merge {name}: {complaint}");
            }
        }

        if git.apply(&parent, patch)?.is_ok() {
            return Ok(Step::Moved(MoveResult::Unchanged));
        }
        if git.count_applied(&parent, &self.this_and_later(patch))? > 0 {
            return Ok(Step::Moved(MoveResult::Upstream));
        }

        if unmerged.is_empty() {
            context.ui.warn(format!(
                "{name} cannot be merged, since no earlier source is known to which it applies; \
             `--from` names one"
            ));
            return Ok(Step::Conflicts(self.leave_rejects(patch)?));
        }
        let marked = unmerged.iter().filter(|file| self.has_markers(file));
        self.progress.marked = marked.cloned().collect();
        Ok(Step::Conflicts(unmerged))
    }

    fn unmerged_files(&self) -> Result<Vec<String>> {
        self.git.names(&["diff", "--name-only", "--diff-filter=U"])
    }

    /// The next patch, and the later ones that its targets get.
    fn this_and_later(&self, patch: &Patch) -> Vec<Patch> {
        self.patches()[self.progress.results.len()..]
            .iter()
            .filter(|later| later.is_applied_with(patch))
            .cloned()
            .collect()
    }

    /// The next patch as a commit on the old source.
    fn old_commit(&self, patch: &Patch) -> Result<Option<ObjectId>> {
        let Some(old_base) = &self.progress.old_base else {
            return Ok(None);
        };
        let earlier = &self.patches()[..self.progress.results.len()];
        let before = self.git.stack_under(old_base, earlier, patch)?;
        let Ok(after) = self.git.apply(&before, patch)? else {
            return Ok(None);
        };

        let no_author = Header::default();
        let parent = self
            .git
            .commit(&before, None, "The old source", &no_author)?;
        let commit = self
            .git
            .commit(&after, Some(&parent), &patch.entry.name, &no_author)?;
        Ok(Some(commit))
    }

    /// Applies the hunks that fit. The others are in the `.rej` files that this returns.
    fn leave_rejects(&mut self, patch: &Patch) -> Result<Vec<String>> {
        let git = self.git;
        let mut apply = git.command(&["apply", "--reject", &format!("-p{}", patch.entry.strip)]);
        if patch.entry.reverse {
            apply = apply.arg("-R");
        }
        let output = apply.arg(git.file_with(&patch.bytes)?).output()?;

        // git writes no rejects for a file that is gone, and its part must not be lost unseen.
        let is_about_whole_file = |line: &str| {
            line.starts_with("error: ")
                && !line.contains("while searching for")
                && !line.contains("patch failed")
        };
        if String::from_utf8_lossy(&output.stderr)
            .lines()
            .any(is_about_whole_file)
        {
            files::write(&git.folder.join("whole-patch.rej"), &patch.bytes, false)?;
        }

        // All but the rejects is staged, so that they show as files to deal with.
        git.run(&["add", "--all", "--force"])?;
        let mut rejects = git.names(&["diff", "--cached", "--name-only", "--diff-filter=A"])?;
        rejects.retain(|name| name.ends_with(".rej"));
        for name in &rejects {
            git.run(&["rm", "--quiet", "--cached", "--", name])?;
        }
        self.progress.marked.clear();
        Ok(rejects)
    }

    fn has_markers(&self, file: &str) -> bool {
        let bytes = std::fs::read(self.git.folder.join(file)).unwrap_or_default();
        bytes
            .split(|byte| *byte == b'\n')
            .any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
    }

    /// What the user has yet to do in the work tree, one line for each file.
    fn unresolved(&self) -> Result<Vec<String>> {
        let marked = &self.progress.marked;
        let mut tasks = Vec::new();
        for file in marked {
            if self.has_markers(file) {
                tasks.push(format!("{file} still has conflict markers"));
            }
        }
        for file in self.unmerged_files()? {
            if !marked.contains(&file) {
                tasks.push(format!("{file} needs `git add` or `git rm`"));
            }
        }

        let mut stray = self.git.names(&["ls-files", "--others"])?;
        let added = self
            .git
            .names(&["diff", "HEAD", "--name-only", "--diff-filter=A"])?;
        stray.extend(added.into_iter().filter(|file| file.ends_with(".rej")));
        for file in stray {
            if file.ends_with(".rej") {
                tasks.push(format!("{file} must be worked in by hand, then deleted"));
            } else {
                tasks.push(format!("{file} needs `git add`, or must be deleted"));
            }
        }
        Ok(tasks)
    }

    /// What the user has made of the patch at which the rebase stopped.
    fn resolution(&self) -> Result<MoveResult> {
        let tasks = self.unresolved()?;
        if !tasks.is_empty() {
            let folder = self.git.folder.display();
            let problem = Problem::new(format!("{folder} is not resolved:{}", bullets(tasks)));
            bail!(problem.help("mend these, then use `--continue` again"));
        }

        self.git.run(&["add", "--update"])?;
        let Some((patch, parent)) = self.next()? else {
            bail!("no patch is left to resolve; use `--abort`")
        };
        self.result_of(&patch, parent, self.git.run(&["write-tree"])?)
    }

    /// Writes the moved queue.
    fn finish(&self, context: &PatchContext) -> Result<Vec<PatchChange>> {
        let mut draft = QueueDraft::new(context, self.component)?;
        let mut changes = Vec::new();
        for (patch, result) in self.patches().iter().zip(&self.progress.results) {
            let name = patch.entry.name.clone();
            let action = match result {
                MoveResult::Unchanged => Action::Unchanged,
                MoveResult::Changed { .. } => Action::Updated,
                MoveResult::Upstream => Action::Upstream,
                MoveResult::Skipped => Action::Skipped,
            };
            match self.moved(patch, result)? {
                None => draft.remove(&name),
                Some(moved) if moved.sha256 != patch.sha256 => {
                    draft.replace(&name, moved.bytes.to_vec(), true)
                }
                Some(_) => {}
            }
            changes.push(PatchChange { name, action });
        }
        draft.write()?;
        Ok(changes)
    }
}
