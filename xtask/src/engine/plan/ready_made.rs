//! What becomes of the patches of a component that is not built, but taken ready-made.

use super::spec::{Method, Rebuilding, Unedited};
use super::{Source, Step};
use crate::base::error::{Problem, bullets};
use crate::base::pin::Pin;
use crate::engine::selection::Selected;
use crate::model::gfx::Target;
use crate::model::project::queue::Patch;
use crate::model::project::recipe::{PinnedCopy, Rebuild};
use crate::model::project::{Component, Project};
use anyhow::{Result, bail};

/// The patches that a ready-made component should have. Shared ones are the concern of the
/// source's owner.
pub(super) fn wanted_patches(component: &Component, targets: &[Target]) -> Result<Vec<Patch>> {
    let mut patches = component.queue.select(targets)?;
    patches.retain(|patch| !patch.is_shared && !patch.header().is_for_source_build());
    Ok(patches)
}

/// The patches that `selected` has to go without. Where the rest of its source does take patches,
/// nobody would expect that, and so it is an error.
pub(super) fn unapplied(
    project: &Project,
    selected: &Selected,
    targets: &[Target],
) -> Result<Vec<Patch>> {
    if selected.is_built() || selected.rebuild().is_some() {
        return Ok(Vec::new());
    }
    let component = selected.component;
    let patches = wanted_patches(component, targets)?;
    if let Some(patch) = patches.first()
        && let Some(owner) = &component.source_owner
        && project.component(owner)?.recipe.rebuild().is_some()
        && selected.from_pinned.is_some()
    {
        let name = &component.name;
        let problem = Problem::new(format!(
            "the pinned {name} is not rebuilt, so it cannot take `{}`",
            patch.entry.name
        ));
        bail!(problem.at(patch.place.clone()).help(NOT_REBUILT));
    }
    Ok(patches)
}

/// The advice for a patch that a pinned copy cannot take.
pub const NOT_REBUILT: &str = "use `--compiler source`; if only that build needs the patch, \
    say so in its header with the line `Only-For: --compiler source`";

/// What the user must hear about the patches that `step` goes without.
pub(super) fn warning(step: &Step) -> Option<String> {
    if step.unapplied.is_empty() {
        return None;
    }
    let (kind, others) = match step.spec.method {
        Method::FromHost(_) => ("machine's", "`--compiler pinned` or `--compiler source`"),
        _ => ("pinned", "`--compiler source`"),
    };
    let lacks = step
        .unapplied
        .iter()
        .map(|patch| match patch.header().fault() {
            Some(fault) => fault.symptom,
            None => patch.entry.name.clone(),
        });
    Some(format!(
        "the {kind} {} cannot be patched, as it can with {others}; this is left unfixed:{}",
        step.name(),
        bullets(lacks)
    ))
}

/// The method that gives the pinned `copy`, of `version`, the changes in `source`. `run` is the
/// recipe's commands, filled in.
pub(super) fn rebuilding(
    component: &Component,
    (copy, rebuild): (&PinnedCopy, &Rebuild),
    version: &str,
    (pin, source): (&Pin, &Source),
    run: Vec<Vec<String>>,
) -> Result<Method> {
    // Objects of two versions would link, and then disagree about the layout of their types.
    if pin.version != version {
        let name = &component.name;
        let problem = Problem::new(format!(
            "the pinned {name} is {version}, so it cannot take patches from the source of {}",
            pin.version
        ));
        bail!(problem.help("pin the same version of both, or use `--compiler source`"));
    }

    let mut unedited = None;
    if let Source::Checkout(checkout) = source
        && let Some(edit) = &checkout.edit
    {
        let mut patches = component.queue.patches.clone();
        patches.retain(|patch| {
            edit.patches.contains_key(&patch.entry.name) && patch.header().is_for_source_build()
        });
        let pin = pin.clone();
        unedited = Some(Unedited { pin, patches });
    }
    Ok(Method::Rebuilt(Box::new(Rebuilding {
        copy: copy.clone(),
        takes: rebuild.takes.clone(),
        files: component.files_named(&rebuild.files),
        run,
        unedited,
    })))
}
