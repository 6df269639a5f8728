//! What a new pin means for the components of a root.

use crate::base::digest::Digest;
use crate::base::invocation;
use crate::base::pin::Pin;
use crate::engine::parts;
use crate::engine::plan::bounds;
use crate::model::project::Project;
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
    /// Tries the patches on the pin `source`, and warns of queues to rebase and of version bounds
    /// that it breaks. `old` is the project as it was.
    pub fn of(context: &PatchContext<'a>, old: &Project, source: &str) -> Result<Self> {
        let PatchContext { project, ui, .. } = *context;
        let manifest = &project.manifest;
        let mut impact = Self::default();

        for component in project.components.values() {
            let Some(pin) = component
                .source_name()
                .and_then(|name| manifest.sources.get(name))
            else {
                continue;
            };
            let whole = manifest
                .parts
                .get(&pin.name)
                .map(|part| part.whole.as_str());
            if pin.name != source && whole != Some(source) {
                continue;
            }
            let name = &component.name;
            let old_pin = old.manifest.sources.get(&pin.name);
            if old_pin.and_then(|old| identity(context, old).ok()) != Some(identity(context, pin)?)
            {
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

/// What a build sees of `pin`: a part's own files, or else the archive and its version.
fn identity<'a>(context: &PatchContext, pin: &'a Pin) -> Result<(Digest, Option<&'a str>)> {
    Ok(match parts::digest(context.cache, context.fetcher, pin)? {
        Some(part) => (part, None),
        None => (pin.archives[0].sha256, Some(&pin.version)),
    })
}
