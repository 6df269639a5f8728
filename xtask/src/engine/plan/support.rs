//! Which of the requested targets each component can be built for. None is ever replaced.

use super::version;
use crate::base::error::Problem;
use crate::engine::host::Host;
use crate::engine::selection::Selection;
use crate::model::gfx::{self, Target, TargetRequest};
use crate::model::project::Project;
use crate::sys::programs;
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
        let is_compiler = recipe
            .host
            .as_ref()
            .is_some_and(|host| !host.targets_command.is_empty());
        if !is_compiler {
            continue;
        }
        let version = version::of(project, selection, selected, host)?;
        let is_unknown = if selected.from_host.is_some() {
            let processors = host
                .installed
                .get(name)
                .and_then(|installed| installed.processors.as_ref());
            processors.is_some_and(|known| !known.contains(processor))
        } else {
            let major = programs::version_in(version).first().copied();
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
            bail!(unknown_target(project, selection, target, &reason));
        }
        notes.push(format!("leaving {target} out of its family: {reason}"));
    }

    if targets.is_empty() && !request.targets.is_empty() {
        bail!("no target is left to build for: {}", notes.join("; "));
    }
    notes.extend(host_warnings(project, selection, host, &targets)?);
    Ok((targets, notes))
}

/// The error for a target that was asked for by name, and that a compiler does not know.
fn unknown_target(
    project: &Project,
    selection: &Selection,
    target: &Target,
    reason: &str,
) -> Problem {
    let mut affected = Vec::new();
    for selected in &selection.components {
        if selected.component.recipe.per_gfx {
            affected.push(selected.component.name.as_str());
        }
    }
    affected.push("your own kernels");
    let affected = affected.join(", ");

    let help = if selection.pinned.is_none() && project.manifest.pinned.is_some() {
        "leave this target out, or use `--compiler pinned`"
    } else {
        "leave this target out; it needs a release with a newer compiler"
    };
    Problem::new(format!(
        "cannot build for {target}: {reason}, so it cannot compile {affected}"
    ))
    .help(help)
}

/// Why a component lacks a target: which component has no support, and its reason.
#[derive(Clone)]
pub struct Lack<'a> {
    component: &'a str,
    reason: &'a str,
}

/// The targets that one component cannot be built for.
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
            .flat_map(|(position, _)| all[*position].clone())
            .collect();
        for (name, reason) in &selected.component.recipe.unsupported {
            let named = project.gpus.expand(name.get_ref())?;
            let component = &selected.component.name;
            for target in targets {
                if named.iter().any(|name| name.covers(target)) {
                    lacks.insert(target.clone(), Lack { component, reason });
                }
            }
        }
        all.push(lacks);
    }
    Ok(all)
}

/// What the component `name` lacks and why, in words.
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
