//! Which of the requested targets each component can be built for. None is ever replaced.

use super::selection::Selection;
use crate::base::error::Problem;
use crate::engine::host::Host;
use crate::model::gfx::{self, Target, TargetRequest};
use crate::model::project::Project;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// The targets that the compilers know, and a note for each family member that was left out.
pub fn known_to_compilers(
    request: &TargetRequest,
    selection: &Selection,
    host: &Host,
) -> Result<(Vec<Target>, Vec<String>)> {
    let mut targets = Vec::new();
    let mut notes = Vec::new();
    for target in &request.targets {
        let lacks = |processors: &std::collections::BTreeSet<String>| {
            !processors.contains(&target.processor)
        };
        let Some((name, compiler)) = host
            .installed
            .iter()
            .find(|(_, it)| it.processors.as_ref().is_some_and(lacks))
        else {
            targets.push(target.clone());
            continue;
        };
        let reason = format!(
            "{name} {} does not know {}",
            compiler.version, target.processor
        );
        if !request.through_family.contains(target) {
            let per_gfx = selection
                .components
                .iter()
                .map(|it| it.component)
                .filter(|it| it.recipe.per_gfx);
            let affected = per_gfx
                .map(|it| it.name.as_str())
                .chain(["your own kernels"])
                .collect::<Vec<_>>()
                .join(", ");
            bail!(
                Problem::new(format!(
                    "cannot build for {target}: {reason}, so it cannot compile {affected}"
                ))
                .help("leave this target out; it needs a release with a newer compiler")
            );
        }
        notes.push(format!("leaving {target} out of its family: {reason}"));
    }
    if targets.is_empty() && !request.targets.is_empty() {
        bail!("no target is left to build for: {}", notes.join("; "));
    }
    Ok((targets, notes))
}

/// Why a component lacks a target: which component has no support, and its reason.
#[derive(Clone)]
pub struct Lack<'a> {
    component: &'a str,
    reason: &'a str,
}

pub type Lacks<'a> = BTreeMap<Target, Lack<'a>>;

/// For each selected component, the targets that it or something it depends on does not support.
pub fn lacks<'a>(
    project: &Project,
    selection: &Selection<'a>,
    targets: &[Target],
) -> Result<Vec<Lacks<'a>>> {
    let mut all: Vec<Lacks> = Vec::new();
    for selected in &selection.components {
        let mut lacks: Lacks = selected
            .dependencies
            .iter()
            .flat_map(|(index, _)| all[*index].clone())
            .collect();
        for (name, reason) in &selected.component.recipe.unsupported {
            let named = project.gpus.expand(name.get_ref())?;
            for target in targets
                .iter()
                .filter(|target| named.iter().any(|it| it.covers(target)))
            {
                lacks.insert(
                    target.clone(),
                    Lack {
                        component: &selected.component.name,
                        reason,
                    },
                );
            }
        }
        all.push(lacks);
    }
    Ok(all)
}

pub fn describe(name: &str, lacks: &Lacks) -> String {
    let mut by_cause: BTreeMap<(&str, &str), Vec<&Target>> = BTreeMap::new();
    for (target, lack) in lacks {
        by_cause
            .entry((lack.component, lack.reason))
            .or_default()
            .push(target);
    }
    let causes = by_cause.into_iter().map(|((component, reason), targets)| {
        let subject = if component == name {
            "it".to_owned()
        } else {
            format!("it needs {component}, which")
        };
        format!(
            "{subject} does not support {}: {reason}",
            gfx::join(targets, ", ")
        )
    });
    causes.collect::<Vec<_>>().join("; ")
}
