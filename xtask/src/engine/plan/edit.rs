//! Whether a tree that `patch edit` opened can stand in for a component's pin and patches.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::invocation;
use crate::base::pin::Pin;
use crate::model::gfx::Target;
use crate::model::project::Component;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// What the tree was made from.
#[derive(Clone)]
pub struct Edit {
    pub archive: Digest,
    pub patches: BTreeMap<String, Digest>,
}

impl Edit {
    /// Fails unless the tree has the pin and the patches that a build for `targets` would.
    ///
    /// A patch that these targets do not need is harmless to them, unless it is exclusive.
    pub(super) fn check(&self, component: &Component, pin: &Pin, targets: &[Target]) -> Result<()> {
        let Some(fault) = self.fault(component, pin, targets)? else {
            return Ok(());
        };
        let name = &component.name;
        let problem = Problem::new(format!("the open tree of {name} {fault}"));
        let save = invocation::quarry(format!("patch save {name}"));
        let close = invocation::quarry(format!("patch close {name}"));
        bail!(problem.help(format!("run `{save}` or `{close}` first")))
    }

    fn fault(
        &self,
        component: &Component,
        pin: &Pin,
        targets: &[Target],
    ) -> Result<Option<String>> {
        let needed = component.queue.select(targets)?;
        if pin
            .archives
            .iter()
            .all(|archive| archive.sha256 != self.archive)
        {
            return Ok(Some("is of another pin".to_owned()));
        }

        for patch in &needed {
            if self.patches.get(&patch.entry.name) != Some(&patch.sha256) {
                return Ok(Some(format!(
                    "lacks the current {}, which this build needs",
                    patch.entry.name
                )));
            }
        }

        for patch in &component.queue.patches {
            let is_held = self.patches.contains_key(&patch.entry.name);
            let is_for_all = targets.iter().all(|target| patch.is_for(target));
            if is_held && patch.entry.exclusive && !is_for_all {
                return Ok(Some(format!(
                    "holds {}, which is exclusive to other targets",
                    patch.entry.name
                )));
            }
        }
        Ok(None)
    }
}
