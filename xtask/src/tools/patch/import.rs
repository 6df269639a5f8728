//! Adds patches from elsewhere to the end of a queue: all of them, or none.

use super::draft::{self, Draft, Report};
use super::git::Git;
use super::header::{self, Header};
use super::incoming::{self, Incoming};
use super::tree::WorkTree;
use super::{Sources, is_below};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::location::Location;
use crate::model::project::Component;
use crate::model::project::queue::Patch;
use anyhow::{Result, bail};

/// One line of context is what quilt's fuzz of 2 leaves. The second is for diffs that have none.
const LENIENT: [&[&str]; 2] = [&["-C1"], &["--unidiff-zero"]];

enum Fit {
    Exact,
    Refreshed,
    Upstream,
}

/// `gfx` is a list of the targets that the patches are for, or empty for all.
pub fn import(
    sources: &Sources,
    component: &Component,
    from: &[Location],
    gfx: &str,
    exclusive: bool,
) -> Result<Vec<Report>> {
    WorkTree::forbid(sources.project, component)?;
    let guards = draft::guards(sources, gfx, exclusive).map_err(Problem::wrong_call)?;
    let targets = if gfx.is_empty() {
        Default::default()
    } else {
        sources.project.gpus.request(gfx)?.targets
    };
    let source = sources.pristine(component)?;
    let (git, base) = Git::create(sources.cache, &source.path)?;
    let mut draft = Draft::new(sources, component)?;
    let mut queue = component.queue.patches.clone();
    let mut reports = Vec::new();
    for location in from {
        for Incoming {
            mut patch,
            comments,
            remark,
        } in incoming::read(sources, &git, location)?
        {
            if let Some(same) = queue.iter().find(|it| it.sha256 == patch.sha256) {
                reports.push(Report {
                    name: same.entry.name.clone(),
                    action: "present",
                });
                continue;
            }
            let name = match patch.entry.name.as_str() {
                "" => draft.name_for(&Header::of(&patch.bytes).subject),
                name => draft.free_name(name),
            };
            patch.entry.name = name.clone();
            patch.targets.extend(targets.iter().cloned());
            patch
                .entry
                .guards
                .extend(targets.iter().map(ToString::to_string));
            let below = git.stack(&base, queue.iter().filter(|it| is_below(it, &patch)))?;
            let action = match fit(&git, &below, &mut patch)? {
                Ok(Fit::Exact) => "added",
                Ok(Fit::Refreshed) => {
                    sources.ui.note(format!("{name} needed fuzz, so it was refreshed; check where its hunks landed"));
                    "refreshed"
                }
                Ok(Fit::Upstream) => {
                    sources.ui.note(format!("{name} is left out: the source or the queue has its change already"));
                    reports.push(Report { name, action: "present" });
                    continue;
                }
                Err(conflict) => bail!(
                    Problem::new(format!("{name}, from {location}, does not apply: {conflict}")).help(format!(
                        "nothing was imported; apply it by hand in the tree that `quarry patch edit {}` opens",
                        component.name
                    ))
                ),
            };
            let strip = if patch.entry.strip == 1 {
                String::new()
            } else {
                format!("-p{}", patch.entry.strip)
            };
            let rest = [
                strip.as_str(),
                if patch.entry.reverse { "-R" } else { "" },
                &guards,
                &remark,
            ];
            let rest = rest
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(" ");
            draft.add(&name, &rest, comments, patch.bytes.to_vec());
            queue.push(patch);
            reports.push(Report { name, action });
        }
    }
    draft.write()?;
    Ok(reports)
}

/// Makes `patch` apply to `tree`, changing as little as will do.
fn fit(git: &Git, tree: &str, patch: &mut Patch) -> Result<Result<Fit, String>> {
    let Err(conflict) = git.apply(tree, patch)? else {
        return Ok(Ok(Fit::Exact));
    };
    // Only a series says how many folders to strip.
    let strips = if patch.entry.line == 0 {
        vec![1, 0, 2]
    } else {
        vec![patch.entry.strip]
    };
    for strip in strips {
        patch.entry.strip = strip;
        if git.apply(tree, patch)?.is_ok() {
            return Ok(Ok(Fit::Exact));
        } else if git.holds(tree, std::slice::from_ref(patch))? > 0 {
            return Ok(Ok(Fit::Upstream));
        }
        for options in LENIENT {
            if let Ok(patched) = git.apply_with(tree, patch, patch.entry.reverse, options)? {
                let bytes = header::with_diff(&patch.bytes, &git.diff(tree, &patched)?);
                (patch.sha256, patch.bytes) = (Digest::of(&bytes), bytes.into());
                (patch.entry.strip, patch.entry.reverse) = (1, false);
                return Ok(Ok(Fit::Refreshed));
            }
        }
    }
    Ok(Err(conflict))
}
