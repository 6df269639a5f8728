//! Checks what a build used and what it produced, before anything is stored.

pub mod linkage;
pub mod relocation;
mod usage;

use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::files;
use crate::base::tree::{self, Node, Overlay, Tree};
use crate::engine::build::layout::Layout;
use crate::engine::build::{Context, Task};
use crate::engine::toolbox::Toolbox;
use crate::model::project::DependencyKind;
use crate::sys::cache::store::Output;
use crate::sys::elf::{self, Dynamic};
use anyhow::{Context as _, Result, bail};
use std::collections::BTreeMap;
use std::path::Path;

/// Repairs what can be repaired in the stage, and describes it.
pub fn check(
    context: &Context,
    task: &Task,
    toolbox: &Toolbox,
    real: &Layout,
    seen: &Layout,
) -> Result<Output> {
    let stage = real.stage_prefix();
    if task.step.compiles() {
        usage::check(context, task, toolbox, real, seen)?;
        relocation::repair(context, toolbox, &stage, seen)?;
    }
    let tree = tree::scan(&stage)?;
    if let Some(path) = tree
        .keys()
        .find(|path| path.contains(char::REPLACEMENT_CHARACTER))
    {
        bail!(
            Problem::new(format!(
                "the name of the installed file {path} is not UTF-8"
            ))
            .help("list it under `omit`")
        );
    }

    let runtime = task.dependencies(context, |kind| kind == DependencyKind::Runtime);
    let mut layers: Vec<(&str, &Tree)> = runtime
        .0
        .iter()
        .map(|(step, entry)| (step.name(), &entry.output.tree))
        .collect();
    layers.push((task.step.name(), &tree));
    let in_sdk = Overlay::new(&layers)?.tree();
    let all = task.dependencies(context, |_| true);
    let provider = |library: &str| {
        let holds = |tree: &Tree| {
            tree.keys()
                .any(|path| crate::base::paths::file_name(path) == library)
        };
        all.0
            .iter()
            .find(|(_, entry)| holds(&entry.output.tree))
            .map(|(step, _)| step.name())
    };

    let mut output = Output {
        content: Digest::of_json(&tree)?,
        interface: Digest::default(),
        libraries: Vec::new(),
        requires: BTreeMap::new(),
        tree: Tree::new(),
    };
    let mut faults = Vec::new();
    let mut as_linked = tree.clone();
    for (path, node) in &mut as_linked {
        match node {
            Node::Link(target) if linkage::resolve(&in_sdk, Path::new(path)).is_none() => {
                faults.push(format!(
                    "{path}: the link to {target} dangles or leaves the SDK; list it under `omit`"
                ));
            }
            Node::File { sha256, size, .. } => {
                let bytes = files::map(&stage.join(path))?;
                let Some(dynamic) = Dynamic::parse(&bytes).with_context(|| path.clone())? else {
                    continue;
                };
                faults.extend(linkage::faults(
                    path,
                    &dynamic,
                    &in_sdk,
                    &task.step.spec.install.system_libs,
                    &provider,
                ));
                if let Some(pinned) = toolbox.pinned() {
                    faults.extend(linkage::too_new(path, &dynamic, &pinned.settings.runs_on));
                }
                dynamic.raise_floors(&mut output.requires);
                if dynamic.is_library() {
                    (*sha256, *size) = (elf::link_interface(&bytes, &dynamic)?, 0);
                    output.libraries.push(path.clone());
                }
            }
            Node::Link(_) | Node::Folder => {}
        }
    }
    if !faults.is_empty() {
        bail!(
            "the installed files would not work in an SDK:{}",
            bullets(faults)
        );
    }
    Ok(Output {
        interface: Digest::of_json(&as_linked)?,
        tree,
        ..output
    })
}
