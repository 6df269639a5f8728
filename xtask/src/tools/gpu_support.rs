//! Which of a root's components can be built for a GPU, judged from the recipes alone.

use crate::engine::host::Host;
use crate::engine::plan::support;
use crate::engine::selection::{self, Selection, Wanted};
use crate::model::gfx::Target;
use crate::model::gfx::table::Gpu;
use crate::model::project::Project;
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;

/// The components that can be built for one GPU, and those that cannot.
#[derive(Default, Serialize)]
pub struct Support {
    pub supported: Vec<String>,
    /// Each with its reason.
    pub unsupported: BTreeMap<String, String>,
}

impl Support {
    /// Covers the components of the manifest's sets, and what they depend on.
    pub fn of(project: &Project, processor: &str) -> Result<Self> {
        let sets: Vec<String> = project.manifest.sets.keys().cloned().collect();
        let mut names = Vec::new();
        if sets.is_empty() {
            names.extend(project.components.keys().cloned());
        }
        let wanted = Wanted {
            names: &names,
            sets: &sets,
            compiler: None,
            newer_ninja: false,
        };
        let selection = selection::select(project, &wanted)?;

        let obstacle = obstacle_to_all(project, &selection, processor)?;
        let lacks = support::lacks(project, &selection, &[Target::plain(processor)])?;
        let mut all = Self::default();
        for (selected, lacks) in selection.components.iter().zip(lacks) {
            let name = selected.component.name.clone();
            if let Some(obstacle) = &obstacle {
                all.unsupported.insert(name, obstacle.clone());
            } else if lacks.is_empty() {
                all.supported.push(name);
            } else {
                let reason = support::describe(&name, &lacks);
                all.unsupported.insert(name, reason);
            }
        }
        all.supported.sort();
        Ok(all)
    }

    /// One line for each reason, with the components that it holds for.
    pub fn reasons(&self) -> Vec<String> {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, reason) in &self.unsupported {
            by_reason.entry(reason).or_default().push(name);
        }
        if self.supported.is_empty() && by_reason.len() == 1 {
            return by_reason.into_keys().map(str::to_owned).collect();
        }
        by_reason
            .into_iter()
            .map(|(reason, names)| format!("{}: {reason}", names.join(", ")))
            .collect()
    }
}

/// Why no component at all can be built for `processor`, if none can.
fn obstacle_to_all(
    project: &Project,
    selection: &Selection,
    processor: &str,
) -> Result<Option<String>> {
    let Some(gpu) = project.gpus.gpu(processor) else {
        return Ok(Some(format!("this release does not build for {processor}")));
    };
    if let Some(reason) = too_old_on_host(selection, processor, gpu) {
        return Ok(Some(reason));
    }
    Ok(support::unknown_to_compilers(
        project,
        selection,
        &Host::default(),
        processor,
    )?)
}

/// Why no version of the machine's compiler that the recipes accept can build for `gpu`.
fn too_old_on_host(selection: &Selection, processor: &str, gpu: &Gpu) -> Option<String> {
    let first = gpu.first_llvm?;
    for selected in &selection.components {
        let Some(host) = selected
            .from_host
            .filter(|host| !host.targets_command.is_empty())
        else {
            continue;
        };
        let majors = host
            .version
            .all()
            .iter()
            .filter_map(|version| version.split('.').next()?.parse::<u32>().ok());
        let major = majors.max()?;
        if major < first {
            return Some(format!(
                "{processor} needs LLVM {first} or later, and this release has {} {major}",
                selected.component.name
            ));
        }
    }
    None
}
