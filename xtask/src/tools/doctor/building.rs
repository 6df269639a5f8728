//! What a build needs: tools, disk, memory and the sandbox.

use super::Finding;
use crate::base::size::{GIB, Size};
use crate::engine::host::{self, Host, packages, view};
use crate::engine::pinned::machine;
use crate::engine::selection::{self, Selection, Wanted};
use crate::model::project::Project;
use crate::sys::cache::Cache;
use crate::sys::memo::Memo;
use crate::sys::{capacity, programs};
use anyhow::Result;

/// The tools whose versions matter enough to show.
const VERSIONED: [&str; 5] = ["cc", "c++", "cmake", "ninja", "meson"];

/// Checks for the manifest's default set.
pub fn check(project: &Project, cache: &Cache) -> Result<Vec<Finding>> {
    let mut memo = Memo::open(cache);
    let newer_ninja = !host::ninja_has_jobserver(&mut memo);
    let wanted = Wanted {
        names: &[],
        sets: &[],
        compiler: None,
        newer_ninja,
    };
    let selection = selection::select(project, &wanted)?;
    let mut findings = match Host::probe(&mut memo, &selection) {
        Ok(_) if selection.pinned.is_some() => vec![pinned_tools()],
        Ok(host) => tools(&host, &mut memo),
        Err(error) => vec![Finding::of_error(
            "tools",
            error,
            "repair or reinstall that tool",
        )],
    };
    findings.extend([disk(cache, &selection)?, memory(&selection), sandbox()?]);
    Ok(findings)
}

fn pinned_tools() -> Finding {
    match machine::check() {
        Ok(()) => Finding::ok(
            "tools",
            "builds use the pinned toolchain, which this machine can run",
        ),
        Err(problem) => Finding::of_error("tools", problem, "use another machine"),
    }
}

fn tools(host: &Host, memo: &mut Memo) -> Vec<Finding> {
    let mut found: Vec<String> = host
        .installed
        .iter()
        .map(|(name, installed)| format!("{name} {}", installed.version))
        .collect();
    for (name, tool) in &host.tools {
        let mut said = String::new();
        if VERSIONED.contains(&name.as_str()) {
            said = memo.output(&tool.path, &["--version"]).unwrap_or_default();
        }
        let numbers = programs::version_in(&said);
        let version = numbers
            .iter()
            .take(3)
            .map(u32::to_string)
            .collect::<Vec<_>>()
            .join(".");
        found.push(format!("{name} {version}").trim_end().to_owned());
    }

    let mut findings = Vec::new();
    if !found.is_empty() {
        findings.push(Finding::ok("tools", found.join(", ")));
    }
    if !host.missing.is_empty() {
        let mut lack = Finding::of_error("tools", packages::report(&host.missing), "install them");
        lack.fix = lack
            .fix
            .map(|fix| fix.replace("add `--install-deps`", "build with `--install-deps`"));
        findings.push(lack);
    }
    findings
}

fn disk(cache: &Cache, selection: &Selection) -> Result<Finding> {
    let sizes = selection
        .components
        .iter()
        .map(|selected| selected.resources().disk.0);
    let needed = Size(sizes.fold(0, u64::saturating_add));
    let free = Size(capacity::free_disk(&cache.root)?);
    let message = format!(
        "{free} free in {}; a cold build needs about {needed}",
        cache.root.display()
    );
    if free < needed {
        let fix = "run `quarry cache gc`, or choose another disk with `--cache DIR`";
        return Ok(Finding::warning("disk", message, fix));
    }
    Ok(Finding::ok("disk", message))
}

fn memory(selection: &Selection) -> Finding {
    let resources = selection
        .components
        .iter()
        .map(|selected| selected.resources());
    let largest = resources
        .map(|needs| needs.compile_memory.max(needs.link_memory))
        .fold(Size(GIB), Size::max);
    let available = Size(capacity::Memory::now().available);
    let cores = capacity::cores();
    let jobs = capacity::default_jobs();
    let message = format!("{available} available and {cores} cores, so builds run with -j {jobs}");
    if available < largest {
        let message = format!("{message}; one job can need {largest}");
        return Finding::warning(
            "memory",
            message,
            "close other programs, add swap, or raise the container's limit",
        );
    }
    Finding::ok("memory", message)
}

fn sandbox() -> Result<Finding> {
    Ok(match view::sandbox_obstacle()? {
        None => Finding::ok(
            "sandbox",
            "builds run without the network or another ROCm in sight",
        ),
        Some(obstacle) => Finding::warning(
            "sandbox",
            format!(
                "none is allowed ({obstacle}); builds rely on a clean environment and the audit"
            ),
            "allow user namespaces (on Ubuntu: sysctl \
             kernel.apparmor_restrict_unprivileged_userns=0)",
        ),
    })
}
