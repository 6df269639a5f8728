//! Checks what a build used and what it produced, before anything is stored.

pub mod linkage;
pub mod relocation;
mod targets;
pub mod usage;
mod wheels;

use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::events::Ui;
use crate::base::tree::{self, Node, Overlay, Tree};
use crate::base::{files, paths};
use crate::engine::job::{Dependency, Job};
use crate::engine::layout::{Layout, REBUILT};
use crate::engine::plan::spec::Method;
use crate::sys::cache::Cache;
use crate::sys::cache::store::Output;
use crate::sys::elf::{self, Dynamic};
use crate::sys::exec::Observed;
use crate::sys::wheel;
use anyhow::{Context as _, Result, bail};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

/// Repairs what can be repaired in the stage, and describes it. The build `started` then.
pub fn check(
    job: &Job,
    cache: &Cache,
    ui: &Ui,
    [host_paths, build_paths]: [&Layout; 2],
    observed: &Observed,
    started: SystemTime,
) -> Result<Output> {
    let stage = host_paths.stage_prefix();
    if job.spec().compiles() {
        relocation::repair(job, cache, &stage, build_paths)?;
    }

    let tree = tree::scan(&stage)?;
    check_names(&tree)?;
    let in_sdk = with_runtime_dependencies(job, &tree)?;

    let mut faults = Vec::new();
    let mut libraries = Vec::new();
    let mut requires = BTreeMap::new();

    // The tree as a dependent's linker sees it: each library stands for its interface alone.
    let mut as_linked = tree.clone();
    for (path, node) in &mut as_linked {
        match node {
            // These are loaded from their environment, and never from an SDK.
            _ if Path::new(path).starts_with(REBUILT) => {}
            Node::Link(target) if linkage::resolve(&in_sdk, Path::new(path)).is_none() => {
                faults.push(format!(
                    "{path}: the link to {target} dangles or leaves the SDK; list it under `omit`"
                ));
            }
            Node::File { sha256, size, .. } => {
                let bytes = files::map(&stage.join(path))?;
                if wheel::is_wheel(&bytes) {
                    faults.extend(wheels::faults(job, path, &bytes, &in_sdk, &mut requires)?);
                }
                let Some(dynamic) = Dynamic::parse(&bytes).with_context(|| path.clone())? else {
                    continue;
                };
                faults.extend(binary_faults(job, path, &dynamic, &in_sdk));
                dynamic.raise_floors(&mut requires);
                if dynamic.is_library() {
                    *sha256 = elf::link_interface(&bytes, &dynamic)?;
                    *size = 0;
                    libraries.push(path.clone());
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

    targets::check(job, ui, &stage, &tree)?;

    let built_with = match &job.spec().method {
        Method::FromHost(copy) if !copy.build_with.is_empty() => job.spec().host.get(job.name()),
        _ => None,
    };
    Ok(Output {
        machine: usage::describe(job, cache, observed, started),
        built_with: built_with.copied(),
        content: Digest::of_json(&tree)?,
        interface: Digest::of_json(&as_linked)?,
        libraries,
        requires,
        tree,
    })
}

fn check_names(tree: &Tree) -> Result<()> {
    for path in tree.keys() {
        if path.contains(char::REPLACEMENT_CHARACTER) {
            let problem = Problem::new(format!(
                "the name of the installed file {path} is not UTF-8"
            ));
            bail!(problem.help("list it under `omit`"));
        }
    }
    Ok(())
}

/// The job's `tree`, with all that is sure to be beside it in an SDK.
fn with_runtime_dependencies(job: &Job, tree: &Tree) -> Result<Tree> {
    let mut layers = Vec::new();
    for dependency in &job.dependencies {
        if dependency.is_runtime {
            layers.push(dependency.layer());
        }
    }
    layers.push((job.name(), tree));
    Ok(Overlay::new(&layers)?.tree())
}

/// Why the binary at `path` would not load, in the SDK or on a machine that it is promised for.
fn binary_faults(job: &Job, path: &str, dynamic: &Dynamic, in_sdk: &Tree) -> Vec<String> {
    let provider = |library: &str| {
        let holds_library = |dependency: &&Dependency| {
            let tree = &dependency.entry.output.tree;
            tree.keys().any(|path| paths::file_name(path) == library)
        };
        Some(job.dependencies.iter().find(holds_library)?.name)
    };

    let system_libs = &job.spec().install.system_libs;
    let mut faults = linkage::faults(path, dynamic, in_sdk, system_libs, &provider);
    if let Some(pinned) = job.toolbox.pinned() {
        faults.extend(linkage::too_new(path, dynamic, &pinned.settings.runs_on));
    }
    faults
}
