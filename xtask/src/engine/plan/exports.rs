//! Checks that the components of one SDK agree about the variables that they export.

use super::Step;
use crate::base::error::Problem;
use std::collections::BTreeMap;

/// Fails if one component would undo what another exports.
pub(super) fn check(steps: &[Step]) -> Result<(), Problem> {
    let mut seen = BTreeMap::new();
    for step in steps.iter().filter(|step| step.in_sdk) {
        let Some(export) = &step.component.recipe.export else {
            continue;
        };
        for (variable, effect) in export.get_ref().effects() {
            let (first, known) = *seen.entry(variable).or_insert((step.name(), effect));
            if !effect.agrees_with(known) {
                let problem = Problem::new(format!(
                    "`{first}` and `{}` export different values of {variable}",
                    step.name()
                ));
                return Err(problem
                    .at(step.component.file.place_of(export))
                    .help("use `prepend` in both, or export it from one alone"));
            }
        }
    }
    Ok(())
}
