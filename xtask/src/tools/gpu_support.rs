//! Which of a root's components can be built for a GPU, judged from the recipes alone.

use crate::engine::plan::selection::{self, Compiler, Wanted};
use crate::engine::plan::support;
use crate::model::gfx::Target;
use crate::model::project::Project;
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;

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
        let names: Vec<String> = project
            .components
            .keys()
            .filter(|_| sets.is_empty())
            .cloned()
            .collect();
        let wanted = Wanted {
            names: &names,
            sets: &sets,
            compiler: Compiler::Host,
            newer_ninja: false,
        };
        let selection = selection::select(project, &wanted)?;
        let compilers = selection
            .components
            .iter()
            .filter_map(|it| Some((&it.component.name, it.from_host?)));
        let obstacle = match project.gpus.gpu(processor) {
            None => Some(format!("this release does not build for {processor}")),
            Some(gpu) => {
                compilers.filter(|(_, host)| !host.targets_command.is_empty()).find_map(|(name, host)| {
                    let major: u32 = host.version.split('.').next()?.parse().ok()?;
                    let first = gpu.first_llvm.filter(|first| *first > major)?;
                    Some(format!(
                        "{processor} needs LLVM {first} or later, and this release has {name} {major}"
                    ))
                })
            }
        };
        let lacks = support::lacks(project, &selection, &[Target::plain(processor)])?;
        let mut all = Self::default();
        for (selected, lacks) in selection.components.iter().zip(lacks) {
            let name = selected.component.name.clone();
            match obstacle
                .clone()
                .or((!lacks.is_empty()).then(|| support::describe(&name, &lacks)))
            {
                Some(reason) => drop(all.unsupported.insert(name, reason)),
                None => all.supported.push(name),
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
        let is_all = self.supported.is_empty() && by_reason.len() == 1;
        let line = |(reason, names): (&str, Vec<&str>)| match is_all {
            true => reason.to_owned(),
            false => format!("{}: {reason}", names.join(", ")),
        };
        by_reason.into_iter().map(line).collect()
    }
}
