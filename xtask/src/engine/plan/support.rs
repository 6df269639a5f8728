//! Which of the requested targets each component can be built for. None is ever replaced.

use crate::base::error::Problem;
use crate::engine::host::Host;
use crate::engine::selection::Selection;
use crate::model::gfx::{self, Target, TargetRequest};
use crate::model::project::Project;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// Why a compiler among the selected components cannot build for `processor`, if one cannot.
///
/// The machine's is asked. For the others, which are not there yet, the GPU table answers.
pub fn unknown_to_compilers(
    project: &Project,
    selection: &Selection,
    host: &Host,
    processor: &str,
) -> Result<Option<String>, Problem> {
    for selected in &selection.components {
        let name = &selected.component.name;
        let recipe = &selected.component.recipe;
        if recipe
            .host
            .as_ref()
            .is_none_or(|host| host.targets_command.is_empty())
        {
            continue;
        }
        let version = super::version_of(project, selection, selected, host)?;
        let is_unknown = if selected.from_host.is_some() {
            let processors = host
                .installed
                .get(name)
                .and_then(|installed| installed.processors.as_ref());
            processors.is_some_and(|known| !known.contains(processor))
        } else {
            let major = crate::sys::programs::version_in(version).first().copied();
            let first = project.gpus.gpu(processor).and_then(|gpu| gpu.first_llvm);
            first.zip(major).is_some_and(|(first, major)| first > major)
        };
        if is_unknown {
            return Ok(Some(format!("{name} {version} does not know {processor}")));
        }
    }
    Ok(None)
}

/// What the recipes say against the machine's versions of components, for these targets.
fn host_warnings(
    project: &Project,
    selection: &Selection,
    host: &Host,
    targets: &[Target],
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for selected in &selection.components {
        let name = &selected.component.name;
        let Some((copy, installed)) = selected.from_host.zip(host.installed.get(name)) else {
            continue;
        };
        for warning in &copy.warnings {
            let named = project.gpus.expand(warning.gfx.get_ref())?;
            let affected: Vec<&Target> = targets
                .iter()
                .filter(|target| named.iter().any(|name| name.covers(target)))
                .collect();
            if warning.version.allows(&installed.version) && !affected.is_empty() {
                notes.push(format!(
                    "{name} {} is not fit for {}: {}",
                    installed.version,
                    gfx::join(affected, ", "),
                    warning.reason
                ));
            }
        }
    }
    Ok(notes)
}

/// The targets that the compilers know, and what the user should hear about them.
pub fn known_to_compilers(
    project: &Project,
    request: &TargetRequest,
    selection: &Selection,
    host: &Host,
) -> Result<(Vec<Target>, Vec<String>)> {
    let mut targets = Vec::new();
    let mut notes = Vec::new();
    for target in &request.targets {
        let Some(reason) = unknown_to_compilers(project, selection, host, &target.processor)?
        else {
            targets.push(target.clone());
            continue;
        };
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
                .help(
                    if selection.pinned.is_none() && project.manifest.pinned.is_some() {
                        "leave this target out, or use `--compiler pinned`"
                    } else {
                        "leave this target out; it needs a release with a newer compiler"
                    }
                )
            );
        }
        notes.push(format!("leaving {target} out of its family: {reason}"));
    }
    if targets.is_empty() && !request.targets.is_empty() {
        bail!("no target is left to build for: {}", notes.join("; "));
    }
    notes.extend(host_warnings(project, selection, host, &targets)?);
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
