//! Checks that a build made device code for the GPUs that it was asked for.

use super::linkage;
use crate::base::error::{Problem, bullets};
use crate::base::events::Ui;
use crate::base::files;
use crate::base::tree::{Node, Tree};
use crate::engine::job::Job;
use crate::model::device_code;
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use std::path::Path;

/// Fails if a file that the recipe lists under `device-code` is for other GPUs. Warns of any other.
pub fn check(job: &Job, ui: &Ui, stage: &Path, tree: &Tree) -> Result<()> {
    let spec = job.spec();
    let wanted = if spec.targets.is_empty() {
        job.sdk_targets
    } else {
        &spec.targets
    };
    let mut declared = BTreeSet::new();
    for pattern in job.device_code {
        let matches = tree.keys().filter(|path| pattern.matches(path));
        declared.extend(matches.filter_map(|path| linkage::resolve(tree, Path::new(path))));
    }

    let (mut faults, mut doubts) = (Vec::new(), Vec::new());
    for (path, node) in tree {
        let is_declared = declared.contains(Path::new(path));
        // With no target, this is a dependency of `shell` or `test`.
        if !matches!(node, Node::File { .. })
            || wanted.is_empty()
            || !(is_declared || spec.compiles())
        {
            continue;
        }
        let bytes = files::map(&stage.join(path))?;
        let found = device_code::faults(path, &bytes, job.gpus, wanted, is_declared);
        if is_declared {
            faults.extend(found);
        } else {
            doubts.extend(found);
        }
    }

    let help = if spec.targets.is_empty() {
        "add `per-gfx = true` at the top of the recipe"
    } else {
        "hand `{gfx}` to the project, in the define or option that it takes its GPUs from"
    };
    if !faults.is_empty() {
        let list = bullets(faults);
        bail!(
            Problem::new(format!(
                "the device code is not for the GPUs that were asked for:{list}"
            ))
            .help(help)
        );
    }
    if !doubts.is_empty() {
        ui.warn(format!(
            "{}: `verify` will refuse its device code:{}\nhelp: {help}",
            spec.name,
            bullets(doubts)
        ));
    }
    Ok(())
}
