//! What can be found wrong before anything is compiled.

use crate::base::error::Problem;
use crate::base::size::Size;
use crate::engine::build::{self, source};
use crate::engine::host::packages;
use crate::engine::plan::Step;
use crate::engine::plan::key::StepInputs;
use crate::engine::run::{Entries, Run};
use crate::engine::status::CacheStatus;
use crate::sys::cache::usage::disk_usage;
use crate::sys::capacity;
use anyhow::{Context, Result, bail};
use std::collections::HashSet;
use std::path::PathBuf;

/// Checks the tools, the disk and the sources, and installs the pinned toolchain.
pub fn check(run: &Run, statuses: &[CacheStatus]) -> Result<()> {
    let plan = run.plan();
    let host = &run.planned.host;
    let builder = &run.builder;
    let mut cached = Entries::new();
    let mut uncached = Vec::new();
    let mut certain = Vec::new();
    for (id, step) in plan.iter() {
        match statuses[id].built() {
            Some(built) => {
                cached.insert(id, built.entry.clone());
            }
            None => uncached.push(step.name()),
        }
        if statuses[id].must_build() {
            certain.push(step);
        }
    }

    let missing = host.missing_for(certain.iter().map(|step| step.name()));
    if !missing.is_empty() {
        // Also name what the other steps may need, so that one install is enough.
        bail!(packages::report(&host.missing_for(uncached)));
    }

    for step in &certain {
        run.check_host(step, &cached)
            .with_context(|| step.name().to_owned())?;
    }
    warn_of_missing_units(run, &certain);
    check_disk(run, &certain)?;
    if run.planned.offline {
        let pins: Vec<_> = certain.iter().filter_map(|step| step.pin()).collect();
        builder.fetcher.get_all(&pins)?;
    }
    run.install_toolchain(certain.iter().copied())?;

    for step in certain {
        let toolbox = run.toolbox(step).with_context(|| step.name().to_owned())?;
        // Patches for different targets may never have been tried together.
        if plan.targets.len() > 1 && step.spec.patches.iter().any(|patch| patch.is_guarded()) {
            source::prepare(
                builder.cache,
                builder.fetcher,
                &toolbox,
                &step.spec,
                &step.source,
            )
            .with_context(|| step.name().to_owned())?;
        }
    }
    Ok(())
}

/// A recipe with `disk = "20"` is valid, but would reserve nothing.
fn warn_of_missing_units(run: &Run, steps: &[&Step]) {
    for step in steps {
        let resources = step.resources;
        for (key, size) in [
            ("compile-memory", resources.compile_memory),
            ("link-memory", resources.link_memory),
            ("disk", resources.disk),
        ] {
            if size.seems_to_lack_unit() {
                run.builder.ui.warn(format!(
                    "{}: the recipe's `resources.{key}` is only {size}; give it a unit such as GiB",
                    step.name()
                ));
            }
        }
    }
}

/// The folder that `step` will be built in, which an earlier build may have left.
fn work_folder(run: &Run, step: &Step) -> Result<PathBuf> {
    let plan = run.plan();
    let no_outputs = vec![None; plan.steps.len()];
    let inputs = StepInputs::new(plan, step, &no_outputs, run.planned.sandboxed);
    build::work_folder(run.builder.cache, &inputs)
}

/// Fails if the disk that the recipes of `steps` state is not there.
fn check_disk(run: &Run, steps: &[&Step]) -> Result<()> {
    let cache = run.builder.cache;
    let free = capacity::free_disk(&cache.root)?;
    let stated = |step: &Step| step.resources.disk.0;
    // Measuring folders takes time, so it is done only when it can change the answer.
    if steps
        .iter()
        .map(|step| stated(step))
        .fold(0, u64::saturating_add)
        <= free
    {
        return Ok(());
    }

    let mut needed: u64 = 0;
    let mut counted = HashSet::new();
    for step in steps {
        let reused = disk_usage(&work_folder(run, step)?, &mut counted);
        needed = needed.saturating_add(stated(step).saturating_sub(reused));
    }

    if needed > free {
        let problem = Problem::new(format!(
            "this build needs about {} of disk, and {} has {} free",
            Size(needed),
            cache.root.display(),
            Size(free)
        ));
        bail!(problem.help(
            "free some space (`quarry cache gc`), or put the cache elsewhere with `--cache DIR`"
        ));
    }
    Ok(())
}
