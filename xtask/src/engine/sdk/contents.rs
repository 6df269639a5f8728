//! What an SDK holds, worked out from a plan and its results.

use super::describe;
use super::environment::{self, Environment};
use super::manifest::{CHECKS, MANIFEST, Manifest, TARGETS};
use super::runtime::{self, Candidate};
use crate::base::digest::Digest;
use crate::base::files;
use crate::base::paths::Pattern;
use crate::base::task::Task;
use crate::base::text::FormatVersion;
use crate::base::tree::{Node, Overlay, Tree};
use crate::engine::layout::{DEBUG_FILES, LICENSES, REBUILT};
use crate::engine::plan::{Plan, Step};
use crate::engine::status::Built;
use crate::model::gfx;
use crate::model::project::Project;
use crate::sys::elf;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Starts gdb with an SDK's debug information and sources.
pub const GDB: &str = "bin/quarry-gdb";
const GDB_SCRIPT: &[u8] = include_bytes!("../../../data/quarry-gdb.sh");

/// The files of an SDK, and where each one comes from. None is copied yet.
pub struct Contents {
    /// Every path, the manifest's included.
    pub tree: Tree,
    pub manifest: Manifest,
    /// The component that each path comes from, as an index of `providers`.
    origins: BTreeMap<String, usize>,
    providers: Vec<Provider>,
    generated: GeneratedFiles,
}

/// A component that files come from.
pub struct Provider {
    pub name: String,
    /// Whether a build for other GPUs could give other files.
    pub depends_on_targets: bool,
    /// Its files in the store.
    folder: PathBuf,
}

/// The files that come from no build, by path.
type GeneratedFiles = BTreeMap<String, Vec<u8>>;

/// A component that an SDK holds or was built with.
struct Part<'a> {
    step: &'a Step<'a>,
    built: &'a Built,
    /// Those of its files that go into the SDK.
    shipped: Tree,
    depends_on_targets: bool,
    embedded: describe::Embedded,
}

/// Where one file's bytes are.
enum Content<'a> {
    Stored(PathBuf),
    Generated(&'a [u8]),
}

/// How much of an SDK is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Whole,
    WithoutDebugFiles,
    Runtime,
}

impl Contents {
    /// The full SDK. `results` has the result of each step of `plan`.
    pub fn new(project: &Project, plan: &Plan, results: &[&Built]) -> Result<Self> {
        Self::gather(project, plan, results, Extent::Whole)
    }

    /// The same without what `--debug` adds beside the binaries.
    pub fn without_debug_files(project: &Project, plan: &Plan, results: &[&Built]) -> Result<Self> {
        Self::gather(project, plan, results, Extent::WithoutDebugFiles)
    }

    /// That without what only serves to build programs.
    pub fn runtime(project: &Project, plan: &Plan, results: &[&Built]) -> Result<Self> {
        Self::gather(project, plan, results, Extent::Runtime)
    }

    fn gather(project: &Project, plan: &Plan, results: &[&Built], extent: Extent) -> Result<Self> {
        let runtime_only = extent == Extent::Runtime;
        let mut parts = parts(plan, results);
        let in_sdk = parts.iter().filter(|part| part.step.in_sdk);
        let exports = in_sdk.filter_map(|part| part.step.component.recipe.export.as_ref());
        let variables = Environment::new(exports.map(toml::Spanned::get_ref));
        let mut generated = generated_files(project, plan, &variables);
        for part in parts.iter_mut().filter(|part| part.step.spec.debug) {
            if extent == Extent::Whole {
                generated.insert(GDB.to_owned(), GDB_SCRIPT.to_vec());
            } else {
                part.shipped.retain(|path, _| !is_debug_file(path));
            }
        }
        if runtime_only {
            keep_only_runtime(&mut parts)?;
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
        let mut owners: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (path, (layer, _)) in &overlay.0 {
            origins.insert(path.to_string(), *layer);
            if let Some(part) = parts.get(*layer) {
                let owned = owners.entry(part.step.name().to_owned()).or_default();
                owned.push(path.to_string());
            }
        }

        let mut manifest = manifest(
            project,
            plan,
            &parts,
            overlay.tree(),
            variables,
            runtime_only,
        )?;
        manifest.owners = owners;
        let bytes = (serde_json::to_string_pretty(&manifest)? + "\n").into_bytes();
        let mut tree = manifest.files.clone();
        tree.insert(MANIFEST.to_owned(), Node::of_bytes(&bytes, false));
        generated.insert(MANIFEST.to_owned(), bytes);

        let providers = parts.iter().map(|part| Provider {
            name: part.step.name().to_owned(),
            depends_on_targets: part.depends_on_targets,
            folder: part.built.entry.files(),
        });
        Ok(Self {
            tree,
            manifest,
            origins,
            providers: providers.collect(),
            generated,
        })
    }

    /// The hash of its manifest, which names all that it holds.
    pub fn manifest_sha256(&self) -> Option<Digest> {
        self.generated.get(MANIFEST).map(Digest::of)
    }

    /// Where the bytes of the file at `path` come from.
    fn content(&self, path: &str) -> Result<Content<'_>> {
        if let Some(bytes) = self.generated.get(path) {
            return Ok(Content::Generated(bytes));
        }
        let provider = self.provider(path);
        let provider = provider.with_context(|| format!("nothing provides {path}"))?;
        Ok(Content::Stored(provider.folder.join(path)))
    }

    /// The component that `path` comes from. `None` for the files that Quarry writes.
    pub fn provider(&self, path: &str) -> Option<&Provider> {
        self.providers.get(*self.origins.get(path)?)
    }

    /// Makes the file, link or folder at `path` below `folder`.
    pub fn place(&self, path: &str, node: &Node, folder: &Path) -> Result<()> {
        let to = folder.join(path);
        match self.content(path)? {
            Content::Stored(from) => node.copy(&from, &to),
            Content::Generated(bytes) => files::write(&to, bytes, bytes.starts_with(b"#!")),
        }
    }

    /// Opens the file at `path` for reading.
    pub fn open(&self, path: &str) -> Result<Box<dyn Read + '_>> {
        Ok(match self.content(path)? {
            Content::Stored(path) => Box::new(fs_err::File::open(path)?),
            Content::Generated(bytes) => Box::new(bytes),
        })
    }

    /// Like `open`, and each byte that is read advances `task`.
    pub fn open_counted<'b>(&'b self, path: &str, task: &'b Task) -> Result<Box<dyn Read + 'b>> {
        Ok(Box::new(task.counting(self.open(path)?)))
    }
}

/// The SDK's components, and all that they were built with.
fn parts<'a>(plan: &'a Plan, results: &[&'a Built]) -> Vec<Part<'a>> {
    let in_sdk = plan.ids().filter(|id| plan.steps[*id].in_sdk);
    let mut parts = Vec::new();
    for id in plan.closure(in_sdk, |_| true) {
        let step = &plan.steps[id];
        let built = results[id];
        let mut shipped = built.entry.output.tree.clone();
        shipped.retain(|path, _| is_shipped(step, path));
        let built_with = plan.closure([id], |_| true);
        parts.push(Part {
            step,
            built,
            shipped,
            depends_on_targets: built_with.iter().any(|id| sees_targets(&plan.steps[*id])),
            embedded: describe::Embedded::of(plan, id, results),
        });
    }

    // The plan's order follows the command line; the SDK's bytes must not.
    parts.sort_by_key(|part| part.step.name());
    parts
}

/// Whether the list of targets reaches the step: as an argument, or through a patch's guard.
fn sees_targets(step: &Step) -> bool {
    let patches = &step.component.queue.patches;
    !step.spec.targets.is_empty() || patches.iter().any(|patch| !patch.targets.is_empty())
}

/// Of a component that was only built with, the licences and the sources for debugging are shipped,
/// as it may be linked in.
fn is_shipped(step: &Step, path: &str) -> bool {
    let is_debug_source =
        step.spec.debug && Path::new(path).starts_with(format!("{DEBUG_FILES}/src"));
    (step.in_sdk || path.starts_with(LICENSES) || is_debug_source)
        && !Path::new(path).starts_with(REBUILT)
        && !Pattern::any(&step.component.recipe.build_only, path)
}

fn is_debug_file(path: &str) -> bool {
    Path::new(path).starts_with(DEBUG_FILES)
}

fn keep_only_runtime(parts: &mut [Part]) -> Result<()> {
    let mut candidates = Vec::new();
    for part in parts.iter() {
        for (path, node) in &part.shipped {
            candidates.push(Candidate {
                path,
                node,
                stored: part.built.entry.files().join(path),
                is_toolchain: part.step.is_toolchain,
                is_sdk_only: Pattern::any(&part.step.component.recipe.sdk_only, path),
            });
        }
    }

    let left_out = runtime::left_out(&candidates)?;
    for part in parts {
        part.shipped.retain(|path, _| !left_out.contains(path));
    }
    Ok(())
}

/// The files that every SDK has, but for its manifest.
fn generated_files(project: &Project, plan: &Plan, variables: &Environment) -> GeneratedFiles {
    let version = &project.manifest.version;
    let summary = format!("ROCm {version} for {}", gfx::join(&plan.targets, ", "));
    let files = [
        ("env.sh".to_owned(), environment::env_script(variables)),
        (
            environment::modulefile_path(version),
            environment::modulefile(&summary, variables),
        ),
        (".info/version".to_owned(), format!("{version}\n")),
        (TARGETS.to_owned(), gfx::join(&plan.targets, "\n") + "\n"),
    ];
    files.map(|(path, text)| (path, text.into_bytes())).into()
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
    environment: Environment,
    runtime_only: bool,
) -> Result<Manifest> {
    let mut components = Vec::new();
    let mut requires = BTreeMap::new();
    for part in parts {
        let mut component = describe::component(plan, part.step, part.built, &part.shipped)?;
        component.linked_in = part.embedded.libraries.clone();
        component.compiled_in = part.embedded.headers.clone();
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
        environment,
        components,
        skipped: skipped.collect(),
        owners: BTreeMap::new(),
        files,
    })
}
