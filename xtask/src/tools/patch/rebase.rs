//! Moves a queue to the current pin. Each patch is merged on top of those that its own targets
//! get, so patches that exclude each other move too. The queue is written only at the end.

use super::draft::{Draft, Report};
use super::git::{Git, Id};
use super::header::{self, Header};
use super::tree::{State, WorkTree};
use super::{Sources, check, earlier, is_below};
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::location::Location;
use crate::model::project::Component;
use crate::model::project::queue::Patch;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Progress {
    /// The source that the queue was written for, if it was found.
    old_base: Option<Id>,
    queue: Digest,
    fates: Vec<Fate>,
    /// The files that were left with conflict markers.
    marked: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fate {
    Unchanged,
    Upstream,
    Skipped,
    Changed { from: Id, to: Id },
}

pub enum Outcome {
    Done(Vec<Report>),
    Stopped {
        tree: PathBuf,
        patch: String,
        conflicts: Vec<String>,
    },
}

struct Rebase<'a> {
    component: &'a Component,
    git: &'a Git,
    base: &'a str,
    progress: &'a mut Progress,
}

fn identity(component: &Component) -> Result<Digest> {
    let patches = component.queue.patches.iter();
    Digest::of_json(
        &patches
            .map(|it| (&it.entry.name, it.sha256, &it.entry.guards))
            .collect::<Vec<_>>(),
    )
}

pub fn start(sources: &Sources, component: &Component, from: Option<&Location>) -> Result<Outcome> {
    WorkTree::forbid(sources.project, component)?;
    let source = sources.pristine(component)?;
    let (git, base) = Git::create(sources.cache, &source.path)?;
    let findings = check::on_tree(sources, &git, &base, &component.name, &component.queue)?;
    if !findings.iter().any(check::Finding::is_fault) {
        return Ok(Outcome::Done(
            findings
                .into_iter()
                .map(|it| Report {
                    name: it.name,
                    action: "unchanged",
                })
                .collect(),
        ));
    }
    let old_base = earlier::source(sources, component, &git, from)?;
    let mut progress = Progress {
        old_base,
        queue: identity(component)?,
        fates: Vec::new(),
        marked: Vec::new(),
    };
    let mut rebase = Rebase {
        component,
        git: &git,
        base: &base,
        progress: &mut progress,
    };
    let Some((patch, conflicts)) = rebase.advance(sources)? else {
        return Ok(Outcome::Done(rebase.finish(sources)?));
    };
    let archive = source
        .archive
        .as_ref()
        .map(|it| it.sha256)
        .unwrap_or_default();
    let state = State {
        archive,
        base,
        rebase: Some(progress),
        ..State::default()
    };
    Ok(Outcome::Stopped {
        tree: WorkTree::place(sources.project, component, &source.path, state)?.path,
        patch,
        conflicts,
    })
}

pub fn stopped(sources: &Sources, component: &Component) -> Result<WorkTree> {
    let tree =
        WorkTree::find(sources.project, component)?.filter(|tree| tree.state.rebase.is_some());
    let name = &component.name;
    let problem = Problem::new(format!("no rebase of {name} has stopped"));
    Ok(tree.ok_or(problem.help(format!("`quarry patch rebase {name}` starts one")))?)
}

/// Takes the work tree as the stopped patch's result, or with `skip` drops that patch, and goes on.
pub fn resume(sources: &Sources, component: &Component, skip: bool) -> Result<Outcome> {
    let mut tree = stopped(sources, component)?;
    let (git, queue) = (tree.git(sources)?, identity(component)?);
    let is_pinned = sources
        .pin(component)?
        .archives
        .iter()
        .any(|it| it.sha256 == tree.state.archive);
    let Some(progress) = tree
        .state
        .rebase
        .as_mut()
        .filter(|it| it.queue == queue && is_pinned)
    else {
        let problem = Problem::new(format!(
            "the queue or the pin of {} changed during the rebase",
            component.name
        ));
        bail!(problem.help("undo that change, or start again after `--abort`"));
    };
    let mut rebase = Rebase {
        component,
        git: &git,
        base: &tree.state.base,
        progress,
    };
    let fate = if skip {
        Fate::Skipped
    } else {
        rebase.resolution()?
    };
    git.run(&["clean", "--quiet", "-dfx"])?;
    rebase.progress.fates.push(fate);
    if let Some((patch, conflicts)) = rebase.advance(sources)? {
        tree.write_state()?;
        return Ok(Outcome::Stopped {
            tree: tree.path,
            patch,
            conflicts,
        });
    }
    let reports = rebase.finish(sources)?;
    tree.close(sources, true)?;
    Ok(Outcome::Done(reports))
}

impl Rebase<'_> {
    fn patches(&self) -> &[Patch] {
        &self.component.queue.patches
    }

    /// A patch as it is after the move, unless it has been dropped.
    fn moved(&self, patch: &Patch, fate: &Fate) -> Result<Option<Patch>> {
        Ok(match fate {
            Fate::Unchanged => Some(patch.clone()),
            Fate::Upstream | Fate::Skipped => None,
            Fate::Changed { from, to } => {
                let bytes = header::with_diff(&patch.bytes, &self.git.diff(from, to)?);
                let mut moved = Patch {
                    sha256: Digest::of(&bytes),
                    bytes: bytes.into(),
                    ..patch.clone()
                };
                (moved.entry.strip, moved.entry.reverse) = (1, false);
                Some(moved)
            }
        })
    }

    /// The next patch, and the new source with the patches that come before it.
    fn next(&self) -> Result<Option<(Patch, Id)>> {
        let Some(patch) = self.patches().get(self.progress.fates.len()) else {
            return Ok(None);
        };
        let mut below = Vec::new();
        for (earlier, fate) in self
            .patches()
            .iter()
            .zip(&self.progress.fates)
            .filter(|(it, _)| is_below(it, patch))
        {
            below.extend(self.moved(earlier, fate)?);
        }
        Ok(Some((patch.clone(), self.git.stack(self.base, &below)?)))
    }

    fn fate(&self, patch: &Patch, from: Id, to: Id) -> Result<Fate> {
        Ok(match self.git.apply(&from, patch)? {
            _ if from == to => Fate::Upstream,
            Ok(patched) if patched == to => Fate::Unchanged,
            _ => Fate::Changed { from, to },
        })
    }

    /// Goes on until the end, or until a patch conflicts: then returns it with the files to mend.
    fn advance(&mut self, sources: &Sources) -> Result<Option<(String, Vec<String>)>> {
        let (git, nobody) = (self.git, Header::default());
        while let Some((patch, parent)) = self.next()? {
            let name = &patch.entry.name;
            let head = git.commit(
                &parent,
                None,
                &format!("The pinned source before {name}"),
                &nobody,
            )?;
            git.run(&["reset", "--quiet", "--hard", &head])?;
            let merge = self
                .old_commit(&patch)?
                .map(|it| git.command(&["cherry-pick", "--no-commit", &it]).output());
            let merge = merge.transpose()?;
            let unmerged = git.names(&["diff", "--name-only", "--diff-filter=U"])?;
            let fate = match &merge {
                Some(merge) if merge.status.success() => {
                    self.fate(&patch, parent, git.run(&["write-tree"])?)?
                }
                Some(merge) if unmerged.is_empty() => {
                    bail!(
                        "git cannot merge {name}: {}",
                        String::from_utf8_lossy(&merge.stderr)
                    )
                }
                _ if git.apply(&parent, &patch)?.is_ok() => Fate::Unchanged,
                _ if git.holds(&parent, &self.this_and_later(&patch))? > 0 => Fate::Upstream,
                Some(_) => {
                    self.progress.marked = unmerged
                        .iter()
                        .filter(|it| self.has_markers(it))
                        .cloned()
                        .collect();
                    return Ok(Some((name.clone(), unmerged)));
                }
                None => {
                    sources.ui.warn(format!(
                        "{name} cannot be merged, since no earlier source is known to which it applies; `--from` names one"
                    ));
                    return Ok(Some((name.clone(), self.leave_rejects(&patch)?)));
                }
            };
            self.progress.fates.push(fate);
        }
        Ok(None)
    }

    fn this_and_later(&self, patch: &Patch) -> Vec<Patch> {
        self.patches()[self.progress.fates.len()..]
            .iter()
            .filter(|it| is_below(it, patch))
            .cloned()
            .collect()
    }

    /// The next patch as a commit on the old source.
    fn old_commit(&self, patch: &Patch) -> Result<Option<Id>> {
        let Some(old_base) = &self.progress.old_base else {
            return Ok(None);
        };
        let below = self.patches()[..self.progress.fates.len()]
            .iter()
            .filter(|it| is_below(it, patch));
        let before = self.git.stack(old_base, below)?;
        let Ok(after) = self.git.apply(&before, patch)? else {
            return Ok(None);
        };
        let parent = self
            .git
            .commit(&before, None, "The old source", &Header::default())?;
        Ok(Some(self.git.commit(
            &after,
            Some(&parent),
            &patch.entry.name,
            &Header::default(),
        )?))
    }

    /// Applies the hunks that fit. The others are in the `.rej` files that this returns.
    fn leave_rejects(&mut self, patch: &Patch) -> Result<Vec<String>> {
        let apply = self
            .git
            .command(&["apply", "--reject", &format!("-p{}", patch.entry.strip)]);
        let output = apply
            .args(patch.entry.reverse.then_some("-R"))
            .arg(self.git.file_with(&patch.bytes)?)
            .output()?;
        // git writes no rejects for a file that is gone, and its part must not be lost unseen.
        if String::from_utf8_lossy(&output.stderr).lines().any(|line| {
            line.starts_with("error: ")
                && !line.contains("while searching for")
                && !line.contains("patch failed")
        }) {
            crate::base::files::write(
                &self.git.folder.join("whole-patch.rej"),
                &patch.bytes,
                false,
            )?;
        }
        self.git.run(&["add", "--all", "--force"])?;
        let mut rejects =
            self.git
                .names(&["diff", "--cached", "--name-only", "--diff-filter=A"])?;
        rejects.retain(|name| name.ends_with(".rej"));
        for name in &rejects {
            self.git.run(&["rm", "--quiet", "--cached", "--", name])?;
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

    fn resolution(&self) -> Result<Fate> {
        let marked = &self.progress.marked;
        let mut open: Vec<String> = marked
            .iter()
            .filter(|it| self.has_markers(it))
            .map(|it| format!("{it} still has conflict markers"))
            .collect();
        let unmerged = self
            .git
            .names(&["diff", "--name-only", "--diff-filter=U"])?;
        open.extend(
            unmerged
                .iter()
                .filter(|it| !marked.contains(it))
                .map(|it| format!("{it} needs `git add` or `git rm`")),
        );
        let mut loose = self.git.names(&["ls-files", "--others"])?;
        let added = self
            .git
            .names(&["diff", "HEAD", "--name-only", "--diff-filter=A"])?;
        loose.extend(added.into_iter().filter(|name| name.ends_with(".rej")));
        open.extend(loose.iter().map(|name| match name.ends_with(".rej") {
            true => format!("{name} must be worked in by hand, then deleted"),
            false => format!("{name} needs `git add`, or must be deleted"),
        }));
        if !open.is_empty() {
            let problem = Problem::new(format!(
                "{} is not resolved:{}",
                self.git.folder.display(),
                bullets(open)
            ));
            bail!(problem.help("mend these, then use `--continue` again"));
        }
        self.git.run(&["add", "--update"])?;
        let Some((patch, parent)) = self.next()? else {
            bail!("no patch is left to resolve; use `--abort`")
        };
        self.fate(&patch, parent, self.git.run(&["write-tree"])?)
    }

    fn finish(&self, sources: &Sources) -> Result<Vec<Report>> {
        let mut draft = Draft::new(sources, self.component)?;
        let mut reports = Vec::new();
        for (patch, fate) in self.patches().iter().zip(&self.progress.fates) {
            let name = patch.entry.name.clone();
            let action = match fate {
                Fate::Unchanged => "unchanged",
                Fate::Changed { .. } => "updated",
                Fate::Upstream => "upstream",
                Fate::Skipped => "skipped",
            };
            match self.moved(patch, fate)? {
                None => draft.remove(&name),
                Some(moved) if moved.sha256 != patch.sha256 => {
                    draft.replace(&name, moved.bytes.to_vec(), true)
                }
                Some(_) => {}
            }
            reports.push(Report { name, action });
        }
        draft.write()?;
        Ok(reports)
    }
}
