//! Which version of each component a plan has.

use crate::base::error::Problem;
use crate::engine::host::Host;
use crate::engine::selection::{Selected, Selection};
use crate::model::project::Project;

/// A component's version. One that has none of its own has the release's.
pub(super) fn of<'a>(
    project: &'a Project,
    selection: &Selection<'a>,
    selected: &Selected,
    host: &'a Host,
) -> Result<&'a String, Problem> {
    if let Some(version) = ready_made(selection, selected, host)? {
        return Ok(version);
    }
    let pin = selected.pin(project)?;
    Ok(pin.map_or(&project.manifest.version, |pin| &pin.version))
}

/// The version of a component that is not built, but taken from the machine or the toolchain.
pub(super) fn ready_made<'a>(
    selection: &Selection<'a>,
    selected: &Selected,
    host: &'a Host,
) -> Result<Option<&'a String>, Problem> {
    if let Some((toolchain, copy)) = selection.pinned.zip(selected.from_pinned) {
        let package = toolchain
            .environment(&copy.environment)?
            .package(&copy.package)?;
        return Ok(Some(&package.pin.version));
    }
    Ok(host
        .installed
        .get(&selected.component.name)
        .map(|installed| &installed.version))
}
