//! Adds patches from elsewhere to the end of a queue: all of them, or none.

use super::change::{Action, PatchChange};
use super::context::PatchContext;
use super::draft::{self, QueueDraft};
use super::git::Git;
use super::header::Header;
use super::incoming::{self, Incoming};
use super::work_tree::WorkTree;
use crate::base::error::Problem;
use crate::base::location::Location;
use crate::model::gfx::Target;
use crate::model::project::Component;
use crate::model::project::queue::Patch;
use anyhow::{Result, bail};
use std::collections::BTreeSet;

/// The options with which a patch that does not apply exactly is tried again. One line of context
/// is what quilt's fuzz of 2 leaves. The second is for diffs that have none.
const LENIENT: [&[&str]; 2] = [&["-C1"], &["--unidiff-zero"]];

/// How an incoming patch applies.
enum Fit {
    Exact,
    /// It needed fuzz, and has been given a new diff that does not.
    Refreshed,
    /// The tree has its change already.
    Upstream,
    Conflict(String),
}

/// One run of `import`.
struct Importer<'a> {
    context: &'a PatchContext<'a>,
    component: &'a Component,
    git: &'a Git,
    /// The git tree of the pristine source.
    base: &'a str,
    /// The targets that every new patch is for, and their guards as the series is to have them.
    targets: BTreeSet<Target>,
    guards: String,
    /// The old patches, and those that have been imported so far.
    queue: Vec<Patch>,
    draft: QueueDraft,
}

/// Imports the patches at each of `from`. `gfx` lists the targets that they are for, or is empty
/// for all.
pub fn import(
    context: &PatchContext,
    component: &Component,
    from: &[Location],
    gfx: &str,
    exclusive: bool,
) -> Result<Vec<PatchChange>> {
    WorkTree::refuse_if_open(context.project, component)?;
    let guards = draft::guards(context, gfx, exclusive).map_err(Problem::usage_error)?;
    let targets = if gfx.is_empty() {
        BTreeSet::new()
    } else {
        context.project.gpus.request(gfx)?.targets
    };

    let pristine = context.pristine(component)?;
    let mut importer = Importer {
        context,
        component,
        git: &pristine.git,
        base: &pristine.base,
        targets,
        guards,
        queue: component.queue.patches.clone(),
        draft: QueueDraft::new(context, component)?,
    };

    let mut changes = Vec::new();
    for location in from {
        for incoming in incoming::read(context, &pristine.git, location)? {
            changes.push(importer.add(incoming, location)?);
        }
    }
    importer.draft.write()?;
    Ok(changes)
}

impl Importer<'_> {
    fn add(&mut self, incoming: Incoming, location: &Location) -> Result<PatchChange> {
        let Incoming {
            mut patch,
            comments,
            remark,
        } = incoming;
        if let Some(same) = self.queue.iter().find(|old| old.sha256 == patch.sha256) {
            return Ok(PatchChange::new(&same.entry.name, Action::Present));
        }

        let name = match patch.entry.name.as_str() {
            "" => self.draft.name_for(&Header::of(&patch.bytes).subject),
            name => self.draft.free_name(name),
        };
        patch.entry.name = name.clone();
        for target in &self.targets {
            patch.targets.push(target.clone());
            patch.entry.guards.push(target.to_string());
        }

        let ui = self.context.ui;
        let parent = self.git.stack_under(self.base, &self.queue, &patch)?;
        let action = match fit(self.git, &parent, &mut patch)? {
            Fit::Exact => Action::Added,
            Fit::Refreshed => {
                ui.note(format!(
                    "{name} needed fuzz, so it was refreshed; check where its hunks landed"
                ));
                Action::Refreshed
            }
            Fit::Upstream => {
                ui.note(format!(
                    "{name} is left out: the source or the queue has its change already"
                ));
                return Ok(PatchChange::new(&name, Action::Present));
            }
            Fit::Conflict(conflict) => {
                let problem = Problem::new(format!(
                    "{name}, from {location}, does not apply: {conflict}"
                ));
                bail!(problem.help(format!(
                    "nothing was imported; apply it by hand in the tree that \
                     `quarry patch edit {}` opens",
                    self.component.name
                )));
            }
        };

        let rest = self.rest_of_line(&patch, remark);
        self.draft.add(&name, &rest, comments, patch.bytes.to_vec());
        self.queue.push(patch);
        Ok(PatchChange { name, action })
    }

    /// What follows the patch's name in the series: options, guards and a comment.
    fn rest_of_line(&self, patch: &Patch, remark: String) -> String {
        let mut words = Vec::new();
        if patch.entry.strip != 1 {
            words.push(format!("-p{}", patch.entry.strip));
        }
        if patch.entry.reverse {
            words.push("-R".to_owned());
        }
        words.extend([self.guards.clone(), remark]);
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }
}

/// Makes `patch` apply to `tree`, changing as little as will do.
fn fit(git: &Git, tree: &str, patch: &mut Patch) -> Result<Fit> {
    let Err(conflict) = git.apply(tree, patch)? else {
        return Ok(Fit::Exact);
    };

    // Only a series says how many folders to strip. For any other patch it is guessed.
    let is_from_series = patch.entry.line != 0;
    let strips = if is_from_series {
        vec![patch.entry.strip]
    } else {
        vec![1, 0, 2]
    };
    for strip in strips {
        patch.entry.strip = strip;
        if git.apply(tree, patch)?.is_ok() {
            return Ok(Fit::Exact);
        }
        if git.is_applied(tree, patch)? {
            return Ok(Fit::Upstream);
        }
        for options in LENIENT {
            if let Ok(patched) = git.apply_with(tree, patch, patch.entry.reverse, options)? {
                *patch = git.rewrite(patch, tree, &patched)?;
                return Ok(Fit::Refreshed);
            }
        }
    }
    Ok(Fit::Conflict(conflict))
}
