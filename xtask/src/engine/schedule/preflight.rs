//! What can be found wrong before anything is compiled.

use crate::base::error::Problem;
use crate::base::size::Size;
use crate::engine::build::source;
use crate::engine::host::packages;
use crate::engine::plan::Step;
use crate::engine::run::{Entries, Run};
use crate::engine::status::CacheStatus;
use crate::sys::cache::{Area, Cache};
use crate::sys::capacity;
use anyhow::{Context, Result, bail};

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
    check_disk(builder.cache, &certain)?;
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

fn check_disk(cache: &Cache, steps: &[&Step]) -> Result<()> {
    let mut needed: u64 = 0;
    for step in steps {
        // A component with a work folder has had its space already.
        if !cache.area(Area::Work).join(step.name()).exists() {
            needed = needed.saturating_add(step.component.recipe.resources.disk.0);
        }
    }

    let free = capacity::free_disk(&cache.root)?;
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
