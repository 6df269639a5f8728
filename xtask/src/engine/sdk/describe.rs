//! Writes a component's entry in an SDK's manifest.

use super::manifest::{Component, Origin, Patch};
use crate::base::files;
use crate::base::pin::Archive;
use crate::base::tree::{self, Tree};
use crate::engine::bundled::{self, BundledPackage};
use crate::engine::plan::spec::Method;
use crate::engine::plan::{Plan, Source, Step, StepId, explain};
use crate::engine::status::Built;
use crate::model::project::DependencyKind;
use crate::model::project::pinned::TOOLS;
use anyhow::Result;
use toml::Spanned;

/// The dependencies whose code a component's binaries may hold.
#[derive(Default)]
pub(super) struct Embedded {
    /// Those that have only static libraries or bitcode, and those that the recipe names.
    pub libraries: Vec<String>,
    /// Those that have only headers.
    pub headers: Vec<String>,
}

impl Embedded {
    /// Judges by what the dependencies of the step `id` hold. `results` has the result of each step.
    pub fn of(plan: &Plan, id: StepId, results: &[&Built]) -> Self {
        let (step, own) = (&plan.steps[id], &results[id].entry.output);
        let mut embedded = Self::default();
        let is_program = |path: &String| path.starts_with("bin/");
        let has_binaries = !own.requires.is_empty() || own.tree.keys().any(is_program);
        if !step.compiles() || !has_binaries {
            return embedded;
        }

        let at_run_time = plan.seen_by(step, |kind| kind == DependencyKind::Runtime);
        for id in plan.seen_by(step, |_| true) {
            let name = plan.steps[id].name().to_owned();
            let output = &results[id].entry.output;
            let has = |end: &str| output.tree.keys().any(|path| path.ends_with(end));
            let is_named = step
                .component
                .recipe
                .linked_in
                .iter()
                .any(|it| *it.get_ref() == name);
            // Bitcode and headers that are needed to run are there for users' programs.
            let is_for_build = !at_run_time.contains(&id);
            if !is_named && !output.libraries.is_empty() {
                continue;
            }
            if is_named || has(".a") || is_for_build && has(".bc") {
                embedded.libraries.push(name);
            } else if is_for_build && output.tree.keys().any(|path| path.contains("include/")) {
                embedded.headers.push(name);
            }
        }
        embedded.libraries.sort();
        embedded.headers.sort();
        embedded
    }
}

/// The entry for `step`, whose files in the SDK are `shipped`.
pub(super) fn component(
    plan: &Plan,
    step: &Step,
    built: &Built,
    shipped: &Tree,
) -> Result<Component> {
    let recipe = &step.component.recipe;
    let archive = archive(plan, step, built)?;
    let version = archive
        .and_then(|archive| archive.version.as_ref())
        .unwrap_or(&step.version);

    let dependencies = |wanted| {
        let of_kind = step.dependencies.iter().filter(|(_, kind)| *kind == wanted);
        let mut names = Vec::from_iter(of_kind.map(|(id, _)| plan.steps[*id].name().to_owned()));
        names.sort();
        names
    };

    let patches = step.spec.patches.iter().map(|patch| Patch {
        name: patch.entry.name.clone(),
        sha256: patch.sha256,
    });
    let unfixed = step
        .unapplied
        .iter()
        .filter_map(|patch| patch.header().fault());
    let checks = recipe.checks.iter().map(|check| check.get_ref().clone());
    let export = if step.in_sdk {
        recipe.export.clone()
    } else {
        None
    };
    Ok(Component {
        name: step.name().to_owned(),
        version: version.clone(),
        description: recipe.description.clone(),
        license: recipe.license.clone(),
        cpe: recipe.cpe.clone(),
        in_sdk: step.in_sdk,
        depends: dependencies(DependencyKind::Runtime),
        build_depends: dependencies(DependencyKind::Build),
        linked_in: Vec::new(),
        compiled_in: Vec::new(),
        inputs: explain::publishable(&step.with_sdk_inputs(built.entry.inputs()?)?),
        origin: origin(step, archive),
        patches: patches.collect(),
        unfixed: unfixed.collect(),
        options: step.spec.options.clone(),
        targets: step.spec.targets.clone(),
        size: tree::size(shipped),
        system_libs: recipe.system_libs.clone(),
        device_code: recipe.device_code.clone(),
        loaded_at_start: recipe.loaded_at_start.clone(),
        checks: checks.collect(),
        export: export.map(Spanned::into_inner).unwrap_or_default(),
        bundled: bundled_packages(plan, step, built)?,
    })
}

/// The archive that the component was built from, or the pinned package that it was taken from.
fn archive<'a>(plan: &Plan<'a>, step: &Step<'a>, built: &Built) -> Result<Option<&'a Archive>> {
    if let Some(toolchain) = plan.pinned
        && let Method::FromPinned(copy) = &step.spec.method
    {
        let environment = toolchain.environment(&copy.environment)?;
        return Ok(environment.package(&copy.package)?.pin.archives.first());
    }

    let Some(pin) = step.pin() else {
        return Ok(None);
    };
    // The key of a git source may name only the part of it that the build saw.
    if pin.git().is_some() {
        return Ok(pin.archives.first());
    }
    let mut archives = pin.archives.iter();
    Ok(archives.find(|archive| Some(archive.sha256) == built.archive))
}

fn origin(step: &Step, archive: Option<&Archive>) -> Origin {
    if let Some(archive) = archive {
        // A local path would make the SDK differ between machines.
        let public = archive.urls.iter().filter(|url| !url.is_local());
        return Origin::Archive {
            sha256: archive.sha256,
            urls: public.map(ToString::to_string).collect(),
        };
    }

    if let Source::Checkout(checkout) = &step.source {
        return Origin::Checkout {
            content: checkout.content,
        };
    }
    match step.spec.host.get(step.name()) {
        Some(&identity) => Origin::Host { identity },
        None => Origin::Recipe,
    }
}

/// The packages whose files the component holds, and those that the pinned linker put into it.
fn bundled_packages(plan: &Plan, step: &Step, built: &Built) -> Result<Vec<BundledPackage>> {
    let list = built.entry.files().join(bundled::list_path(step.name()));
    let mut packages: Vec<BundledPackage> = files::read_json(&list).unwrap_or_default();

    let is_ready_made = step.spec.method.pinned_copy().is_some();
    let has_binaries = !built.entry.output.requires.is_empty();
    if let Some(toolchain) = plan.pinned
        && has_binaries
        && !is_ready_made
    {
        for name in &toolchain.linked_in {
            packages.push(toolchain.environment(TOOLS)?.package(name)?.into());
        }
    }
    Ok(packages)
}
