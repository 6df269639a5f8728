//! Plans with another machine's borrowed components, such as its LLVM, in place of this one's.
//! All that is compiled with them is keyed on them, so their builds are of no use otherwise.

use super::host::used::Snapshot;
use crate::base::events::Ui;
use crate::engine::host::Host;
use crate::engine::lookup::CacheLookup;
use crate::engine::plan::Plan;
use crate::engine::plan::key::StepInputs;
use crate::engine::remote::Remote;
use crate::engine::selection::Selection;
use crate::sys::cache::Cache;
use anyhow::Result;
use std::collections::BTreeMap;

/// A search of the remote cache for another machine's borrowed components.
pub struct BorrowedSearch<'a> {
    pub remote: &'a Remote,
    pub cache: &'a Cache,
    pub ui: &'a Ui,
    pub sandboxed: bool,
    /// Pull them at once, while a damaged one can still be replaced by this machine's.
    pub pulls: bool,
}

impl BorrowedSearch<'_> {
    /// The plan for the newest accepted host whose borrowed components can be had, which are then
    /// gone from `host`. `None` if this machine's own serve.
    pub fn adopt<'p>(
        &self,
        selection: &Selection,
        host: &mut Host,
        make: impl Fn(&Host) -> Result<Plan<'p>>,
    ) -> Result<Option<Plan<'p>>> {
        let mut names = Vec::new();
        for selected in &selection.components {
            if selected.from_host.is_some() {
                names.push(&selected.component.name);
            }
        }

        for description in self.remote.hosts() {
            let theirs: Option<BTreeMap<_, _>> = names
                .iter()
                .map(|name| Some((name.to_string(), description.installed(name)?)))
                .collect();
            let Some(mut theirs) = theirs else {
                continue;
            };
            theirs.retain(|name, installed| {
                let ours = host.installed.get(name);
                ours.is_none_or(|ours| ours.identity != installed.identity)
            });
            if theirs.is_empty() {
                break;
            }

            let ours = host.installed.clone();
            host.installed.extend(theirs.clone());
            let plan = make(host);
            host.installed = ours;
            // Their compiler may not know a target that ours does.
            let Ok(plan) = plan else { continue };
            if self.has_all(&plan, host, |name| theirs.contains_key(name))? {
                for (name, installed) in theirs {
                    self.ui.note(format!(
                        "{name} {} comes from the remote cache, not from this machine",
                        installed.version
                    ));
                    host.installed.remove(&name);
                }
                return Ok(Some(plan));
            }
        }
        Ok(None)
    }

    /// Whether a cache has each of the steps that `is_theirs` picks by name.
    fn has_all(&self, plan: &Plan, host: &Host, is_theirs: impl Fn(&str) -> bool) -> Result<bool> {
        let lookup = CacheLookup {
            cache: self.cache,
            remote: Some(self.remote),
            host,
            ui: self.ui,
        };
        let nothing_built = vec![None; plan.steps.len()];
        for step in plan.steps.iter().filter(|step| is_theirs(step.name())) {
            let inputs = StepInputs::new(plan, step, &nothing_built, self.sandboxed);
            let found = if self.pulls {
                lookup.obtain(&inputs)
            } else {
                lookup.status(&inputs, &mut Snapshot::default())
            };
            if !found?.is_cached() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
