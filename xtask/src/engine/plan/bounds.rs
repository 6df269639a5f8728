//! Refuses a pin that a recipe's `[bounds]` rule out.

use super::version;
use crate::base::error::Problem;
use crate::base::pin::Pin;
use crate::engine::host::Host;
use crate::engine::selection::Selection;
use crate::model::project::{Component, Project};

/// What is wrong, if `component` cannot take `dependency` from `pin`. Any archive may be the one
/// fetched.
pub fn breach(component: &Component, dependency: &str, pin: &Pin) -> Option<Problem> {
    let mut versions = pin
        .archives
        .iter()
        .map(|archive| archive.version.as_ref().unwrap_or(&pin.version));
    versions.find_map(|version| breach_by(component, dependency, version))
}

fn breach_by(component: &Component, dependency: &str, version: &str) -> Option<Problem> {
    let (name, bound) = component
        .recipe
        .bounds
        .iter()
        .find(|(name, _)| name.get_ref() == dependency)?;
    if bound.version.allows(version) {
        return None;
    }

    let mut message = format!(
        "{} needs {name} {}, not {version}: {}",
        component.name, bound.version.text, bound.reason
    );
    if let Some(link) = &bound.link {
        message += &format!(" ({link})");
    }
    let problem = Problem::new(message).at(component.file.place_of(name));
    Some(problem.help(format!(
        "use a version of {name} within the bound, or lift the bound if its reason is gone"
    )))
}

/// Fails if a selected component is outside the bounds of one that is to be built.
pub(super) fn check(project: &Project, selection: &Selection, host: &Host) -> Result<(), Problem> {
    let mut bounding = Vec::new();
    for selected in &selection.components {
        if selected.is_built() && !selected.component.recipe.bounds.is_empty() {
            bounding.push(selected.component);
        }
    }

    for dependency in &selection.components {
        let name = &dependency.component.name;
        let pin = dependency.pin(project).ok().flatten();
        let pin = pin.filter(|_| dependency.is_built());
        let ready_made = version::ready_made(selection, dependency, host)?;
        for component in &bounding {
            let problem = match pin {
                Some(pin) => breach(component, name, pin),
                None => ready_made.and_then(|version| breach_by(component, name, version)),
            };
            if let Some(problem) = problem {
                return Err(problem);
            }
        }
    }
    Ok(())
}
