//! What can be found wrong before anything is compiled.

use super::forecast::Forecast;
use crate::base::error::Problem;
use crate::base::size::Size;
use crate::engine::build::{self, Context};
use crate::engine::host::packages;
use crate::engine::plan::Step;
use crate::engine::plan::spec::Method;
use crate::sys::cache::store::Entry;
use crate::sys::capacity;
use anyhow::{Context as _, Result, bail};
use std::path::Path;

pub fn check(context: &Context, forecasts: &[Forecast]) -> Result<()> {
    let steps = || context.plan.steps.iter().zip(forecasts);
    let certain = || {
        steps()
            .filter(|(_, forecast)| matches!(forecast, Forecast::Build(_)))
            .map(|(step, _)| step)
    };

    if !context
        .host
        .missing_for(certain().map(Step::name))
        .is_empty()
    {
        let uncached = steps().filter(|(_, forecast)| !matches!(forecast, Forecast::Cached(_)));
        bail!(packages::report(
            &context
                .host
                .missing_for(uncached.map(|(step, _)| step.name()))
        ));
    }
    let cached = |index: usize| {
        if let Forecast::Cached(built) = &forecasts[index] {
            Some(&*built.entry)
        } else {
            None
        }
    };
    certain().try_for_each(|step| {
        check_host(context, step, cached).with_context(|| step.name().to_owned())
    })?;

    // A component with a work folder has had its space already.
    let is_new = |step: &&Step| {
        !context
            .cache
            .area(crate::sys::cache::Area::Work)
            .join(step.name())
            .exists()
    };
    let needed = certain().filter(is_new).fold(0u64, |sum, step| {
        sum.saturating_add(step.component.recipe.resources.disk.0)
    });
    let free = capacity::free_disk(&context.cache.root)?;
    if needed > free {
        let (needed, free, cache) = (Size(needed), Size(free), context.cache.root.display());
        bail!(
            Problem::new(format!(
                "this build needs about {needed} of disk, and {cache} has {free} free"
            ))
            .help(
                "free some space (`quarry cache gc`), or put the cache elsewhere with `--cache DIR`"
            )
        );
    }

    if context.offline {
        context
            .fetcher
            .get_all(&certain().filter_map(|step| step.pin()).collect::<Vec<_>>())?;
    }

    if let Some(toolchain) = context.plan.pinned {
        let uncached = steps()
            .filter(|(_, forecast)| !forecast.is_cached())
            .map(|(step, _)| step);
        let inputs = certain().filter_map(|step| step.spec.pinned.as_ref());
        context.install(
            toolchain,
            inputs.flat_map(|inputs| inputs.environments.keys()),
        )?;
        for step in uncached.filter(|step| certain().any(|other| other.name() == step.name())) {
            context
                .toolbox(step)
                .with_context(|| step.name().to_owned())?;
        }
    }

    // Patches for different targets may never have been tried together.
    for step in certain().filter(|_| context.plan.targets.len() > 1) {
        if step.spec.patches.iter().any(|patch| patch.is_guarded()) {
            build::source::prepare(
                context.cache,
                context.fetcher,
                &context.toolbox(step)?,
                step,
            )
            .with_context(|| step.name().to_owned())?;
        }
    }
    Ok(())
}

/// Whether this machine has all that it takes to build `step`. With a remote cache, a run gets
/// this far without the tools that only other steps need. `result` gives a step's by its index.
pub fn check_host<'a>(
    context: &Context,
    step: &Step,
    result: impl Fn(usize) -> Option<&'a Entry>,
) -> Result<()> {
    let missing = context.host.missing_for([step.name()]);
    if !missing.is_empty() {
        bail!(packages::report(&missing));
    }
    // Of a component that another machine borrowed, only what is shipped is here.
    for (index, other) in context.plan.steps.iter().enumerate() {
        let (name, Method::FromHost(copy)) = (other.name(), &other.spec.method) else {
            continue;
        };
        let Some(entry) = result(index).filter(|_| !context.host.installed.contains_key(name))
        else {
            continue;
        };
        for rest in serde_json::to_string(&step.spec)?
            .split(&format!("{{root:{name}}}"))
            .skip(1)
        {
            let path = rest
                .split(['"', ';', ':', ',', ' ', '\\'])
                .next()
                .unwrap_or_default();
            let path = Path::new(path.trim_start_matches('/'));
            if path == Path::new("") || !entry.files().join(&copy.into).join(path).exists() {
                let problem = Problem::new(format!(
                    "it compiles against the installed {name}, and this machine does not have the build of {name} {} that the remote cache was made with",
                    other.version
                ));
                bail!(problem.help(
                    "install the same packages as that machine, or leave out `--accept-remote-host`"
                ));
            }
        }
    }
    Ok(())
}
