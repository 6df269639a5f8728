//! What an SDK holds, worked out from a plan and its results.

use super::manifest::{self, CHECKS, MANIFEST, Manifest, Origin, TARGETS};
use super::runtime;
use crate::base::paths::Pattern;
use crate::base::tree::{Node, Overlay, Tree};
use crate::engine::bundled::{self, BundledPackage};
use crate::engine::layout::LICENSES;
use crate::engine::plan::spec::Method;
use crate::engine::plan::{Plan, Source, Step};
use crate::engine::status::Built;
use crate::model::gfx;
use crate::model::project::pinned::TOOLS;
use crate::model::project::{DependencyKind, Project};
use crate::sys::elf;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;

const ENV_SCRIPT: &str = include_str!("../../../data/env.sh");

pub struct Contents {
    /// Every path, the manifest's included.
    pub tree: Tree,
    pub manifest: Manifest,
    /// The folder in the store that each component's path comes from, as an index of `folders`.
    origins: BTreeMap<String, usize>,
    folders: Vec<PathBuf>,
    generated: BTreeMap<String, Vec<u8>>,
}

pub enum Content<'a> {
    Stored(PathBuf),
    Generated(&'a [u8]),
}

impl Contents {
    /// `results` has the result of each step of `plan`.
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
        let in_sdk = plan
            .iter()
            .filter(|(_, step)| step.in_sdk)
            .map(|(index, _)| index);
        let mut used: Vec<_> = plan
            .closure(in_sdk, |_| true)
            .into_iter()
            .map(|it| (&plan.steps[it], results[it]))
            .collect();
        // The plan's order follows the command line; the SDK's bytes must not.
        used.sort_by_key(|(step, _)| step.name());

        let version = &project.manifest.version;
        let mut generated: BTreeMap<String, Vec<u8>> = BTreeMap::from([
            ("env.sh".to_owned(), ENV_SCRIPT.into()),
            (".info/version".to_owned(), format!("{version}\n").into()),
            (
                TARGETS.to_owned(),
                (gfx::join(&plan.targets, "\n") + "\n").into(),
            ),
        ]);
        let mut requires = BTreeMap::new();
        let mut trees: Vec<Tree> = Vec::new();
        for (step, built) in &used {
            let (output, build_only) = (&built.entry.output, &step.component.recipe.build_only);
            let is_shipped = |path: &str| {
                (step.in_sdk || path.starts_with(LICENSES))
                    && !Pattern::any(build_only, path)
                    && (!runtime_only || runtime::keeps(path, step.is_toolchain))
            };
            trees.push(
                output
                    .tree
                    .iter()
                    .filter(|(path, _)| is_shipped(path))
                    .map(|(path, node)| (path.clone(), node.clone()))
                    .collect(),
            );
            if step.in_sdk {
                output
                    .requires
                    .iter()
                    .for_each(|(family, version)| elf::raise_floor(&mut requires, family, version));
                let checks = step
                    .component
                    .recipe
                    .checks
                    .iter()
                    .filter(|_| !runtime_only);
                for file in checks.flat_map(|check| &check.get_ref().files) {
                    let bytes = step
                        .component
                        .own_files
                        .get(file)
                        .map(|bytes| bytes.to_vec());
                    generated.extend(
                        bytes.map(|bytes| (format!("{CHECKS}/{}/{file}", step.name()), bytes)),
                    );
                }
            }
        }
        if runtime_only {
            for link in runtime::dangling_links(&trees.iter().flat_map(Tree::clone).collect()) {
                trees.iter_mut().for_each(|tree| drop(tree.remove(&link)));
            }
        }
        let own: Tree = generated
            .iter()
            .map(|(path, bytes)| {
                (
                    path.clone(),
                    Node::of_bytes(bytes, bytes.starts_with(b"#!")),
                )
            })
            .collect();
        let layers = used
            .iter()
            .map(|(step, _)| step.name())
            .zip(&trees)
            .chain([("Quarry itself", &own)]);
        let overlay = Overlay::new(&layers.collect::<Vec<_>>())?;

        let files = overlay.tree();
        let is_shipped = |path: &&crate::base::paths::InnerPath| files.contains_key(path.as_str());
        let mut manifest = Manifest {
            format: crate::base::text::FormatVersion,
            release: project.manifest.name.clone(),
            version: version.clone(),
            targets: plan.targets.clone(),
            runtime_only,
            requires,
            cxx: project
                .manifest
                .toolchains
                .values()
                .map(|toolchain| &toolchain.cxx)
                .find(is_shipped)
                .cloned(),
            components: used
                .iter()
                .zip(&trees)
                .map(|((step, built), tree)| describe(plan, step, built, tree))
                .collect::<Result<_>>()?,
            skipped: plan
                .skipped
                .iter()
                .map(|it| (it.name.to_owned(), it.reason.clone()))
                .collect(),
            files,
        };
        for component in manifest.components.iter_mut().filter(|_| runtime_only) {
            // Checks compile programs, and device code may have been in a static library.
            component.checks.clear();
            component
                .device_code
                .retain(|pattern| manifest.files.keys().any(|path| pattern.matches(path)));
        }
        let bytes = (serde_json::to_string_pretty(&manifest)? + "\n").into_bytes();
        let mut tree = manifest.files.clone();
        tree.insert(MANIFEST.to_owned(), Node::of_bytes(&bytes, false));
        generated.insert(MANIFEST.to_owned(), bytes);
        Ok(Self {
            tree,
            manifest,
            origins: overlay
                .0
                .iter()
                .map(|(path, (layer, _))| (path.to_string(), *layer))
                .collect(),
            folders: used.iter().map(|(_, built)| built.entry.files()).collect(),
            generated,
        })
    }

    pub fn content(&self, path: &str) -> Option<Content<'_>> {
        let stored = || {
            Some(Content::Stored(
                self.folders.get(*self.origins.get(path)?)?.join(path),
            ))
        };
        self.generated
            .get(path)
            .map(|bytes| Content::Generated(bytes))
            .or_else(stored)
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn Read + '_>> {
        Ok(
            match self
                .content(path)
                .with_context(|| format!("nothing provides {path}"))?
            {
                Content::Stored(path) => Box::new(fs_err::File::open(path)?),
                Content::Generated(bytes) => Box::new(bytes),
            },
        )
    }
}

fn describe(
    plan: &Plan,
    step: &Step,
    built: &Built,
    shipped: &Tree,
) -> Result<manifest::Component> {
    let recipe = &step.component.recipe;
    let archive = step.pin().and_then(|pin| {
        pin.archives
            .iter()
            .find(|archive| Some(archive.sha256) == built.archive)
    });
    let list = built.entry.files().join(bundled::list_path(step.name()));
    let mut bundled: Vec<BundledPackage> = crate::base::files::read_json(&list).unwrap_or_default();
    let mut archive = archive;
    if let Some(toolchain) = plan.pinned {
        if let Method::FromPinned(copy) = &step.spec.method {
            archive = toolchain
                .environment(&copy.environment)?
                .package(&copy.package)?
                .pin
                .archives
                .first();
        } else if !built.entry.output.requires.is_empty() {
            for name in &toolchain.linked_in {
                bundled.push(toolchain.environment(TOOLS)?.package(name)?.into());
            }
        }
    }
    let origin = match (archive, &step.source, step.spec.host.get(step.name())) {
        (Some(archive), ..) => {
            let public = archive
                .urls
                .iter()
                .filter(|url| !matches!(url, crate::base::location::Location::File(_)));
            Origin::Archive {
                sha256: archive.sha256,
                urls: public.map(ToString::to_string).collect(),
            }
        }
        (_, Source::Checkout(checkout), _) => Origin::Checkout {
            content: checkout.content,
        },
        (_, _, Some(identity)) => Origin::Host {
            identity: *identity,
        },
        _ => Origin::Recipe,
    };
    let runtime = step
        .dependencies
        .iter()
        .filter(|(_, kind)| *kind == DependencyKind::Runtime);
    let mut depends: Vec<String> = runtime
        .map(|(index, _)| plan.steps[*index].name().to_owned())
        .collect();
    depends.sort();
    Ok(manifest::Component {
        bundled,
        name: step.name().to_owned(),
        version: archive
            .and_then(|it| it.version.as_ref())
            .unwrap_or(&step.version)
            .clone(),
        description: recipe.description.clone(),
        license: recipe.license.clone(),
        in_sdk: step.in_sdk,
        depends,
        origin,
        patches: step
            .spec
            .patches
            .iter()
            .map(|it| manifest::Patch {
                name: it.entry.name.clone(),
                sha256: it.sha256,
            })
            .collect(),
        options: step.spec.options.clone(),
        targets: step.spec.targets.clone(),
        size: shipped.values().map(Node::size).sum(),
        system_libs: recipe.system_libs.clone(),
        device_code: recipe.device_code.clone(),
        checks: recipe
            .checks
            .iter()
            .map(|check| check.get_ref().clone())
            .collect(),
    })
}
