//! Refuses a pin that a recipe's `[bounds]` rule out.

use crate::base::error::Problem;
use crate::base::pin::Pin;
use crate::engine::selection::{Selected, Selection};
use crate::model::project::{Component, Project};

/// What is wrong, if `component` cannot take `dependency` from `pin`. Any archive may be the one fetched.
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
    let link = bound
        .link
        .as_ref()
        .map(|link| format!(" ({link})"))
        .unwrap_or_default();
    let (range, reason) = (&bound.version.text, &bound.reason);
    (!bound.version.allows(version)).then(|| {
        Problem::new(format!(
            "{} needs {name} {range}, not {version}: {reason}{link}",
            component.name
        ))
        .at(component.file.place_of(name))
        .help(format!(
            "use a version of {name} within the bound, or lift the bound if its reason is gone"
        ))
    })
}

pub(super) fn check(
    project: &Project,
    selection: &Selection,
    host: &crate::engine::host::Host,
) -> Result<(), Problem> {
    let is_bounding = |it: &&Selected| it.is_built() && !it.component.recipe.bounds.is_empty();
    let bounding: Vec<_> = selection.components.iter().filter(is_bounding).collect();
    for dependency in &selection.components {
        let (name, pin) = (
            &dependency.component.name,
            dependency.pin(project).ok().flatten(),
        );
        let version = super::ready_made_version(selection, dependency, host)?;
        let problem = bounding.iter().find_map(|it| match pin {
            Some(pin) => breach(it.component, name, pin),
            None => breach_by(it.component, name, version?),
        });
        problem.map_or(Ok(()), Err)?;
    }
    Ok(())
}
