//! The GPUs found, what supports them, and the override of their type.

use super::Finding;
use crate::model::gfx::GpuTable;
use crate::model::gfx::topology::{self, Node, OVERRIDE_VARIABLE};
use crate::model::project::Project;
use crate::sys::process::Process;
use crate::sys::programs;
use crate::tools::gpu_support::Support;
use anyhow::Result;
use std::collections::BTreeSet;

/// One finding for a GPU; `place` says where it is.
pub fn support(project: &Project, place: &str, processor: &str) -> Result<Finding> {
    let details = project
        .gpus
        .known(processor)
        .map(|gpu| gpu.architecture.iter().chain(gpu.code_names.first()));
    let details = details
        .into_iter()
        .flatten()
        .cloned()
        .collect::<Vec<_>>()
        .join(", ");
    let name = format!("{place}: {processor}")
        + &if details.is_empty() {
            details
        } else {
            format!(" ({details})")
        };
    let reasons = Support::of(project, processor)?.reasons();
    if reasons.is_empty() {
        return Ok(Finding::ok(
            "gpu",
            format!("{name}; build with `--gfx {processor}`"),
        ));
    }
    let message = format!("{name} is not fully supported: {}", reasons.join("; "));
    Ok(Finding::warning(
        "gpu",
        message,
        format!("see `quarry targets {processor}`; what it lacks needs another release"),
    ))
}

/// An older LLVM on PATH is the usual cause of "'gfx942' is not a recognized processor".
pub fn compilers(gpus: &GpuTable, processors: &BTreeSet<String>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in ["clang", "llc"]
        .into_iter()
        .filter(|_| !processors.is_empty())
        .filter_map(programs::find)
    {
        let said = Process::new(&path)
            .arg("--version")
            .read()
            .unwrap_or_default();
        let version = said
            .split_once("version ")
            .map(|(_, rest)| programs::version_in(rest));
        let Some(&major) = version.as_ref().and_then(|version| version.first()) else {
            continue;
        };
        for processor in processors {
            if let Some(first) = gpus
                .known(processor)
                .and_then(|gpu| gpu.first_llvm)
                .filter(|it| *it > major)
            {
                findings.push(Finding::warning(
                    "compiler",
                    format!(
                        "{} is LLVM {major}, to which '{processor}' is not a recognized processor",
                        path.display()
                    ),
                    format!(
                        "compile with LLVM {first} or later, such as an SDK's bin/hipcc or lib/llvm/bin/clang"
                    ),
                ));
            }
        }
    }
    findings
}

pub fn overrides(gpus: &GpuTable, nodes: &[Node]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let is_node_suffix = |rest: &str| {
            rest.strip_prefix('_')
                .is_some_and(|it| it.parse::<u32>().is_ok())
        };
        if !name
            .strip_prefix(OVERRIDE_VARIABLE)
            .is_some_and(|rest| rest.is_empty() || is_node_suffix(rest))
        {
            continue;
        }
        let Some(acted) = topology::overriding_processor(&value) else {
            let numbers = topology::override_for(&value.to_lowercase()).unwrap_or("10.3.0".into());
            findings.push(Finding::problem(
                "override",
                format!("{name} is `{value}`, which is invalid: the runtime will not start"),
                format!("unset {name}, or set it to three decimal numbers such as {numbers}"),
            ));
            continue;
        };
        let affected: Vec<_> = nodes
            .iter()
            .filter(|it| it.override_variable().is_some_and(|it| it.0 == name))
            .collect();
        if affected.is_empty() {
            let message = format!("{name}={value} names {acted}, and applies to no GPU here");
            findings.push(Finding::warning(
                "override",
                message,
                format!("unset {name}"),
            ));
        }
        for Node {
            number, processor, ..
        } in affected
        {
            let message = format!(
                "{name}={value} makes the runtime take {processor} (node {number}) for {acted}"
            );
            findings.push(if *processor == acted {
                Finding::ok(
                    "override",
                    format!("{name}={value} changes nothing for {processor} (node {number})"),
                )
            } else if gpus.shares_instructions(processor, &acted) {
                let fix = format!(
                    "unset {name} to use code built for {processor}, or keep it and build for {acted}"
                );
                Finding::warning("override", message, fix)
            } else {
                let fix =
                    format!("unset {name}, or set {OVERRIDE_VARIABLE}_<node> only for the GPU that needs it");
                Finding::problem("override", format!("{message}, whose instructions differ"), fix)
            });
        }
    }
    findings
}
