//! Checks what a build used and what it produced, before anything is stored.

pub mod linkage;
pub mod relocation;
mod usage;

use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::files;
use crate::base::tree::{self, Node, Overlay, Tree};
use crate::engine::job::{Dependency, Job};
use crate::engine::layout::Layout;
use crate::sys::cache::Cache;
use crate::sys::cache::store::Output;
use crate::sys::elf::{self, Dynamic};
use anyhow::{Context as _, Result, bail};
use std::collections::BTreeMap;
use std::path::Path;

/// Repairs what can be repaired in the stage, and describes it.
pub fn check(
    job: &Job,
    cache: &Cache,
    host_paths: &Layout,
    build_paths: &Layout,
) -> Result<Output> {
    let stage = host_paths.stage_prefix();
    if job.spec().compiles() {
        usage::check(job, host_paths, build_paths)?;
        relocation::repair(job, cache, &stage, build_paths)?;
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

    let runtime = job
        .dependencies
        .iter()
        .filter(|dependency| dependency.is_runtime);
    let mut layers: Vec<(&str, &Tree)> = runtime.map(Dependency::layer).collect();
    layers.push((job.name(), &tree));
    let in_sdk = Overlay::new(&layers)?.tree();

    let provider = |library: &str| {
        let holds = |tree: &Tree| {
            tree.keys()
                .any(|path| crate::base::paths::file_name(path) == library)
        };
        job.dependencies
            .iter()
            .find(|dependency| holds(&dependency.entry.output.tree))
            .map(|dependency| dependency.name)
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
                    &job.spec().install.system_libs,
                    &provider,
                ));
                if let Some(pinned) = job.toolbox.pinned() {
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
