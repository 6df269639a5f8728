//! Whether a tree that `patch edit` opened can stand in for a component's pin and patches.

use crate::base::digest::Digest;
use crate::base::error::Problem;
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
    /// A patch that these targets do not need is harmless to them, unless it is exclusive.
    pub(super) fn check(&self, component: &Component, pin: &Pin, targets: &[Target]) -> Result<()> {
        let (name, needed) = (&component.name, component.queue.select(targets)?);
        let lacking = needed
            .iter()
            .find(|it| self.patches.get(&it.entry.name) != Some(&it.sha256));
        let mut held = component
            .queue
            .patches
            .iter()
            .filter(|it| self.patches.contains_key(&it.entry.name));
        let harmful =
            held.find(|it| it.entry.exclusive && !targets.iter().all(|target| it.is_for(target)));
        let fault = match (lacking, harmful) {
            _ if pin.archives.iter().all(|it| it.sha256 != self.archive) => {
                "is of another pin".to_owned()
            }
            (Some(patch), _) => format!(
                "lacks the current {}, which this build needs",
                patch.entry.name
            ),
            (_, Some(patch)) => format!(
                "holds {}, which is exclusive to other targets",
                patch.entry.name
            ),
            (None, None) => return Ok(()),
        };
        bail!(
            Problem::new(format!("the open tree of {name} {fault}")).help(format!(
                "run `quarry patch save {name}` or `quarry patch close {name}` first"
            ))
        )
    }
}
