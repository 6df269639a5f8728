//! What a new pin means for the components of a root.

use crate::base::invocation;
use crate::base::pin::Pin;
use crate::engine::plan::bounds;
use crate::tools::patch::PatchContext;
use crate::tools::patch::check::{self, Finding};
use anyhow::Result;

/// The effects of a pin that has just been written.
#[derive(Default)]
pub struct Impact<'a> {
    /// How each patch fares on the new source.
    pub findings: Vec<Finding>,
    /// The components that are built from the pin, if it changed.
    pub rebuilt: Vec<&'a str>,
    /// Those that depend on them, directly or not. They are rebuilt if what they see changes.
    pub maybe_rebuilt: Vec<&'a str>,
}

impl<'a> Impact<'a> {
    /// Tries the patches on `pin`, and warns of queues to rebase and of version bounds it breaks.
    pub fn of(context: &PatchContext<'a>, pin: &Pin, is_changed: bool) -> Result<Self> {
        let PatchContext { project, ui, .. } = *context;
        let mut impact = Self::default();

        for component in project.components.values() {
            if component.source_name() != Some(&pin.name) {
                continue;
            }
            let name = &component.name;
            if is_changed {
                impact.rebuilt.push(name);
            }

            let findings = check::on_pin(context, component, &component.queue)?;
            if findings.iter().any(Finding::is_fault) {
                let rebase = invocation::quarry(format!("patch rebase {name}"));
                ui.warn(format!("the patches of {name} need `{rebase}`"));
            }
            impact.findings.extend(findings);

            for dependent in project.components.values() {
                if let Some(problem) = bounds::breach(dependent, name, pin) {
                    ui.warn(format!("builds will be refused: {problem}"));
                }
            }
        }

        let is_rebuilt = |name: &str| impact.rebuilt.contains(&name);
        for component in project.components.values() {
            if !is_rebuilt(&component.name)
                && project.reached_from(component).into_iter().any(is_rebuilt)
            {
                impact.maybe_rebuilt.push(&component.name);
            }
        }
        Ok(impact)
    }
}
