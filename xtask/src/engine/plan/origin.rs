//! Which root each part of a step comes from.

use super::Step;
use crate::model::project::roots::Roots;
use serde::Serialize;
use std::collections::BTreeMap;

/// The names of the roots that hold a step's recipe, pin and patches.
#[derive(Serialize)]
pub struct Origin<'a> {
    pub recipe: &'a str,
    pub pin: Option<&'a str>,
    /// By the name of the patch.
    pub patches: BTreeMap<&'a str, &'a str>,
}

impl<'a> Origin<'a> {
    /// Where the parts of `step` are among `roots`.
    pub fn of(step: &'a Step, roots: &'a Roots) -> Self {
        let written = step.pin().and_then(|pin| pin.archives[0].written.as_ref());
        let mut patches = BTreeMap::new();
        for patch in &step.spec.patches {
            patches.insert(patch.entry.name.as_str(), roots.name_of(&patch.place.file));
        }
        Self {
            recipe: roots.name_of(&step.component.file.path),
            pin: written.map(|written| roots.name_of(written.path())),
            patches,
        }
    }
}

/// The recipe's root, and then whatever comes from another.
impl std::fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.recipe)?;
        if let Some(root) = self.pin.filter(|root| *root != self.recipe) {
            write!(f, ", pin from {root}")?;
        }

        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for root in self.patches.values().filter(|root| **root != self.recipe) {
            *counts.entry(root).or_default() += 1;
        }
        for (root, count) in counts {
            let noun = if count == 1 { "patch" } else { "patches" };
            write!(f, ", {count} {noun} from {root}")?;
        }
        Ok(())
    }
}
