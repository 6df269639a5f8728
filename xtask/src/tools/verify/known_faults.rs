//! The faults of components that could not be patched, such as the machine's own compiler.

use super::{Finding, Status};
use crate::engine::sdk::manifest::Manifest;

/// Lists the faults that the SDK has, and marks the failures that they explain. A fault is left out
/// only if its check ran whole and passed, as it does where a distribution has its own fix.
pub fn settle(manifest: &Manifest, findings: &mut [Finding]) -> Vec<String> {
    let mut known = Vec::new();
    for component in &manifest.components {
        for fault in &component.unfixed {
            let mut statuses = Vec::new();
            for finding in findings.iter_mut() {
                if finding.check.as_ref() != Some(&fault.check) {
                    continue;
                }
                if finding.status == Status::Failed {
                    finding.status = Status::KnownFault;
                }
                statuses.push(finding.status);
            }
            if statuses.is_empty() || statuses.iter().any(|status| *status != Status::Passed) {
                known.push(format!("{}: {}", component.name, fault.symptom));
            }
        }
    }
    known
}
