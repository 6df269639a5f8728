//! What an SDK holds, worked out from a plan and its results.

use super::manifest::{CHECKS, MANIFEST, Manifest, TARGETS};
use super::{describe, runtime};
use crate::base::paths::Pattern;
use crate::base::text::FormatVersion;
use crate::base::tree::{Node, Overlay, Tree};
use crate::engine::layout::LICENSES;
use crate::engine::plan::{Plan, Step};
use crate::engine::status::Built;
use crate::model::gfx;
use crate::model::project::Project;
use crate::sys::elf;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;

const ENV_SCRIPT: &str = include_str!("../../../data/env.sh");

/// The files of an SDK, and where each one comes from. None is copied yet.
pub struct Contents {
    /// Every path, the manifest's included.
    pub tree: Tree,
    pub manifest: Manifest,
    /// The folder in the store that each component's path comes from, as an index of `folders`.
    origins: BTreeMap<String, usize>,
    folders: Vec<PathBuf>,
    generated: GeneratedFiles,
}

/// The files that come from no build, by path.
type GeneratedFiles = BTreeMap<String, Vec<u8>>;

/// A component that an SDK holds or was built with.
struct Part<'a> {
    step: &'a Step<'a>,
    built: &'a Built,
    /// Those of its files that go into the SDK.
    shipped: Tree,
}

/// Where one file's bytes are.
pub enum Content<'a> {
    Stored(PathBuf),
    Generated(&'a [u8]),
}

impl Contents {
    /// The full SDK. `results` has the result of each step of `plan`.
    pub fn new(project: &Project, plan: &Plan, results: &[&Built]) -> Result<Self> {
        Self::gather(project, plan, results, false)
    }

    /// The same without what only serves to build programs.
    pub fn runtime(project: &Project, plan: &Plan, results: &[&Built]) -> Result<Self> {
        Self::gather(project, plan, results, true)
    }

    fn gather(
        project: &Project,
        plan: &Plan,
        results: &[&Built],
        runtime_only: bool,
    ) -> Result<Self> {
        let mut parts = parts(plan, results, runtime_only);
        let mut generated = generated_files(project, plan);
        if runtime_only {
            remove_dangling_links(&mut parts);
        } else {
            generated.extend(check_files(&parts));
        }

        let mut own = Tree::new();
        for (path, bytes) in &generated {
            own.insert(
                path.clone(),
                Node::of_bytes(bytes, bytes.starts_with(b"#!")),
            );
        }

        let mut layers: Vec<(&str, &Tree)> = parts
            .iter()
            .map(|part| (part.step.name(), &part.shipped))
            .collect();
        layers.push(("Quarry itself", &own));
        let overlay = Overlay::new(&layers)?;
        let mut origins = BTreeMap::new();
        for (path, (layer, _)) in &overlay.0 {
            origins.insert(path.to_string(), *layer);
        }

        let manifest = manifest(project, plan, &parts, overlay.tree(), runtime_only)?;
        let bytes = (serde_json::to_string_pretty(&manifest)? + "\n").into_bytes();
        let mut tree = manifest.files.clone();
        tree.insert(MANIFEST.to_owned(), Node::of_bytes(&bytes, false));
        generated.insert(MANIFEST.to_owned(), bytes);

        let folders = parts.iter().map(|part| part.built.entry.files()).collect();
        Ok(Self {
            tree,
            manifest,
            origins,
            folders,
            generated,
        })
    }

    /// Where the bytes of the file at `path` come from.
    pub fn content(&self, path: &str) -> Option<Content<'_>> {
        if let Some(bytes) = self.generated.get(path) {
            return Some(Content::Generated(bytes));
        }
        let folder = self.folders.get(*self.origins.get(path)?)?;
        Some(Content::Stored(folder.join(path)))
    }

    /// Opens the file at `path` for reading.
    pub fn open(&self, path: &str) -> Result<Box<dyn Read + '_>> {
        let content = self
            .content(path)
            .with_context(|| format!("nothing provides {path}"))?;
        Ok(match content {
            Content::Stored(path) => Box::new(fs_err::File::open(path)?),
            Content::Generated(bytes) => Box::new(bytes),
        })
    }
}

/// The SDK's components, and all that they were built with.
fn parts<'a>(plan: &'a Plan, results: &[&'a Built], runtime_only: bool) -> Vec<Part<'a>> {
    let in_sdk = plan.ids().filter(|id| plan.steps[*id].in_sdk);
    let mut parts = Vec::new();
    for id in plan.closure(in_sdk, |_| true) {
        let step = &plan.steps[id];
        let built = results[id];
        let mut shipped = built.entry.output.tree.clone();
        shipped.retain(|path, _| is_shipped(step, path, runtime_only));
        parts.push(Part {
            step,
            built,
            shipped,
        });
    }

    // The plan's order follows the command line; the SDK's bytes must not.
    parts.sort_by_key(|part| part.step.name());
    parts
}

/// Of a component that was only built with, the licences are shipped, as it may be linked in.
fn is_shipped(step: &Step, path: &str, runtime_only: bool) -> bool {
    (step.in_sdk || path.starts_with(LICENSES))
        && !Pattern::any(&step.component.recipe.build_only, path)
        && (!runtime_only || runtime::keeps(path, step.is_toolchain))
}

fn remove_dangling_links(parts: &mut [Part]) {
    let all: Tree = parts.iter().flat_map(|part| part.shipped.clone()).collect();
    for link in runtime::dangling_links(&all) {
        for part in parts.iter_mut() {
            part.shipped.remove(&link);
        }
    }
}

/// The files that every SDK has, but for its manifest.
fn generated_files(project: &Project, plan: &Plan) -> GeneratedFiles {
    let version = format!("{}\n", project.manifest.version);
    let targets = gfx::join(&plan.targets, "\n") + "\n";
    BTreeMap::from([
        ("env.sh".to_owned(), ENV_SCRIPT.into()),
        (".info/version".to_owned(), version.into()),
        (TARGETS.to_owned(), targets.into()),
    ])
}

/// The files that the components' checks need, so that an SDK can be verified without its root.
fn check_files(parts: &[Part]) -> GeneratedFiles {
    let mut files = GeneratedFiles::new();
    for part in parts.iter().filter(|part| part.step.in_sdk) {
        let component = part.step.component;
        for check in &component.recipe.checks {
            for file in &check.get_ref().files {
                if let Some(bytes) = component.own_files.get(file) {
                    files.insert(
                        format!("{CHECKS}/{}/{file}", component.name),
                        bytes.to_vec(),
                    );
                }
            }
        }
    }
    files
}

/// The manifest of an SDK that holds `files`.
fn manifest(
    project: &Project,
    plan: &Plan,
    parts: &[Part],
    files: Tree,
    runtime_only: bool,
) -> Result<Manifest> {
    let mut components = Vec::new();
    let mut requires = BTreeMap::new();
    for part in parts {
        let mut component = describe::component(plan, part.step, part.built, &part.shipped)?;
        if runtime_only {
            // Checks compile programs, and device code may have been in a static library.
            component.checks.clear();
            component
                .device_code
                .retain(|pattern| files.keys().any(|path| pattern.matches(path)));
        }
        components.push(component);

        if part.step.in_sdk {
            for (family, version) in &part.built.entry.output.requires {
                elf::raise_floor(&mut requires, family, version);
            }
        }
    }

    let toolchains = project.manifest.toolchains.values();
    let cxx = toolchains
        .map(|toolchain| &toolchain.cxx)
        .find(|path| files.contains_key(path.as_str()));
    let skipped = plan
        .skipped
        .iter()
        .map(|skipped| (skipped.name.to_owned(), skipped.reason.clone()));
    Ok(Manifest {
        format: FormatVersion,
        release: project.manifest.name.clone(),
        version: project.manifest.version.clone(),
        targets: plan.targets.clone(),
        runtime_only,
        requires,
        cxx: cxx.cloned(),
        components,
        skipped: skipped.collect(),
        files,
    })
}
