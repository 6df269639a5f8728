//! Everything in a root folder, read once and checked: manifest, recipes, patches and GPU table.

pub mod manifest;
pub mod pinned;
pub mod placeholder;
pub mod queue;
pub mod recipe;
pub mod series;
mod validate;

use crate::base::error::Problem;
use crate::base::paths::{self, InnerPath};
use crate::base::pin::Pin;
use crate::base::size::MIB;
use crate::base::text::{self, TextFile};
use crate::model::gfx::GpuTable;
use anyhow::{Result, bail};
use manifest::Manifest;
use queue::Queue;
use recipe::{Name, Recipe, SourceName};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const RECIPE_FOLDERS: [&str; 2] = ["components", "third-party"];
const MAX_OWN_FILE_BYTES: u64 = 16 * MIB;

/// A root, with one of its manifests chosen.
pub struct Project {
    pub root: PathBuf,
    pub manifest: Manifest,
    pub gpus: GpuTable,
    pub components: BTreeMap<String, Component>,
    /// Keeps `root` in being when it is a copy of the built-in one.
    pub built_in_copy: Option<Box<dyn Send + Sync>>,
}

/// One thing to build: its recipe, and the files that go with that.
pub struct Component {
    pub name: String,
    /// The recipe's text, for errors to point into.
    pub file: TextFile,
    pub recipe: Recipe,
    pub queue: Queue,
    /// The files that the recipe names in the folder beside it.
    pub own_files: BTreeMap<InnerPath, Arc<[u8]>>,
}

/// Why one component needs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependencyKind {
    /// `depends`: to build and to run, so it goes into the SDK too.
    Runtime,
    /// `build-depends`, or a part of the toolchain: only to build.
    Build,
}

impl Project {
    /// The nearest folder at or above the current one that is a root.
    pub fn find_root() -> Result<Option<PathBuf>> {
        let here = std::env::current_dir()?;
        let is_root = |folder: &&Path| {
            folder.join("manifests").is_dir() && folder.join("components").is_dir()
        };
        Ok(here.ancestors().find(is_root).map(Path::to_owned))
    }

    /// A root's own GPU table, or else the built-in one.
    pub fn gpus_of(root: &Path) -> Result<GpuTable> {
        match toml_files(&root.join("manifests"))?.get("gfx") {
            Some(path) => GpuTable::parse(&TextFile::read(path)?),
            None => GpuTable::built_in(),
        }
    }

    /// Reads and checks the root. `manifest_name` may be left out if it has only one manifest.
    pub fn load(root: &Path, manifest_name: Option<&str>) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let mut manifests = toml_files(&root.join("manifests"))?;
        manifests.remove("gfx");
        let gpus = Self::gpus_of(&root)?;
        let (name, path) = choose_manifest(&root, &manifests, manifest_name)?;
        let manifest = Manifest::parse(name, TextFile::read(path)?)?;
        let components = load_components(&root, &gpus)?;

        let project = Self {
            root,
            manifest,
            gpus,
            components,
            built_in_copy: None,
        };
        project.refuse_stray_queues()?;
        validate::project(&project)?;
        Ok(project)
    }

    /// A queue in a misspelt folder would otherwise be left out without a word.
    fn refuse_stray_queues(&self) -> Result<()> {
        let Ok(entries) = std::fs::read_dir(self.root.join("patches")) else {
            return Ok(());
        };
        for entry in entries {
            let folder = entry?.path();
            let name = paths::file_name(&folder);
            if !self.components.contains_key(name.as_ref()) && folder.join("series").exists() {
                let problem = Problem::new(format!(
                    "the patches in {} belong to no component",
                    folder.display()
                ));
                bail!(problem.suggest(&name, self.components.keys()));
            }
        }
        Ok(())
    }

    /// The component `name`, or an error that suggests the nearest.
    pub fn component(&self, name: &str) -> Result<&Component, Problem> {
        self.components.get(name).ok_or_else(|| {
            Problem::new(format!("unknown component `{name}`"))
                .suggest(name, self.components.keys())
        })
    }

    /// What a recipe depends on directly. A toolchain's components are build dependencies.
    pub fn dependency_names<'a>(
        &'a self,
        recipe: &'a Recipe,
    ) -> impl Iterator<Item = (&'a Name, DependencyKind)> {
        let toolchain = recipe
            .toolchain
            .as_ref()
            .and_then(|name| self.manifest.toolchains.get(name.get_ref()));
        let for_build = recipe.build_depends.iter().chain(
            toolchain
                .into_iter()
                .flat_map(|toolchain| &toolchain.components),
        );
        let for_runtime = recipe
            .depends
            .iter()
            .map(|name| (name, DependencyKind::Runtime));
        for_runtime.chain(for_build.map(|name| (name, DependencyKind::Build)))
    }

    /// All that a component depends on, directly or not.
    pub fn reached_from<'a>(&'a self, component: &'a Component) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        let mut pending = vec![component];
        while let Some(component) = pending.pop() {
            for (name, _) in self.dependency_names(&component.recipe) {
                if reached.insert(name.get_ref().as_str()) {
                    pending.extend(self.components.get(name.get_ref()));
                }
            }
        }
        reached
    }

    /// The pin that a component is built from, unless its recipe says that it has none.
    pub fn pin(&self, component: &Component) -> Result<Option<&Pin>, Problem> {
        let Some(name) = component.source_name() else {
            return Ok(None);
        };
        let pins = &self.manifest.sources;
        if let Some(pin) = pins.get(name) {
            return Ok(Some(pin));
        }

        let manifest = self.manifest.file.path.display();
        let written = component.recipe.source.as_ref();
        let offset = written.map_or(0, |source| source.span().start);
        let problem = Problem::new(format!(
            "`{}` needs a `[sources.{name}]` table in {manifest}",
            component.name
        ));
        Err(problem
            .at(component.file.place(offset))
            .suggest(name, pins.keys()))
    }
}

impl Component {
    /// The name of its pin, unless it has no source.
    pub fn source_name(&self) -> Option<&String> {
        match self.recipe.source.as_ref().map(|source| source.get_ref()) {
            Some(SourceName::Pinned(name)) => Some(name),
            Some(SourceName::Present(false)) => None,
            Some(SourceName::Present(true)) | None => Some(&self.name),
        }
    }

    fn load(name: String, path: &Path, queue: Queue) -> Result<Self> {
        if !is_plain_name(&name) {
            let problem = Problem::new(format!("{} cannot name a component", path.display()));
            bail!(problem.help("use only letters, digits and `-_.+` in a recipe's file name"));
        }

        let file = TextFile::read(path)?;
        let recipe: Recipe = file.parse_toml()?;

        let own_folder = path.with_file_name(&name);
        let installed = recipe.files.values().map(|own| (own.get_ref(), own.span()));
        let for_checks = recipe
            .checks
            .iter()
            .flat_map(|check| check.get_ref().files.iter().map(|own| (own, check.span())));
        let mut own_files = BTreeMap::new();
        for (own, span) in installed.chain(for_checks) {
            let bytes = text::read_limited(&own_folder.join(own), MAX_OWN_FILE_BYTES);
            let bytes = bytes.map_err(|error| {
                Problem::new(format!("{error:#}"))
                    .at(file.place(span.start))
                    .help(format!(
                        "a recipe's own files go in the folder `{name}/` beside it"
                    ))
            })?;
            own_files.insert(own.clone(), bytes.into());
        }
        Ok(Self {
            name,
            file,
            recipe,
            queue,
            own_files,
        })
    }
}

fn load_components(root: &Path, gpus: &GpuTable) -> Result<BTreeMap<String, Component>> {
    let mut components: BTreeMap<String, Component> = BTreeMap::new();
    for folder in RECIPE_FOLDERS {
        for (name, path) in toml_files(&root.join(folder))? {
            if let Some(other) = components.get(&name) {
                let first = other.file.path.display();
                let second = path.display();
                let problem = Problem::new(format!("both {first} and {second} define `{name}`"));
                bail!(problem.help("remove or rename one"));
            }

            let queue = Queue::load(&root.join("patches").join(&name), gpus)?;
            components.insert(name.clone(), Component::load(name, &path, queue)?);
        }
    }
    Ok(components)
}

/// Whether `name` is safe as the name of a file or a program.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

/// The TOML files in `folder`, by their names without the extension.
fn toml_files(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut found = BTreeMap::new();
    if !folder.is_dir() {
        return Ok(found);
    }

    for entry in fs_err::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let extension = path.extension().unwrap_or_default();
        // Editors and macOS leave hidden files beside the real ones.
        if extension.eq_ignore_ascii_case("toml") && !name.starts_with('.') {
            found.insert(name.into_owned(), path);
        }
    }
    Ok(found)
}

fn choose_manifest<'a>(
    root: &Path,
    manifests: &'a BTreeMap<String, PathBuf>,
    wanted: Option<&str>,
) -> Result<(&'a String, &'a PathBuf), Problem> {
    let Some(first) = manifests.first_key_value() else {
        return Err(Problem::new(format!(
            "{} holds no release manifest",
            root.join("manifests").display()
        ))
        .help("pass `--root DIR` for a folder with `manifests/<release>.toml`"));
    };
    match wanted.map(|name| name.trim_end_matches(".toml")) {
        Some(name) => manifests.get_key_value(name).ok_or_else(|| {
            Problem::new(format!("unknown manifest `{name}`"))
                .suggest(name, manifests.keys())
                .usage_error()
        }),
        None if manifests.len() == 1 => Ok(first),
        None => {
            let names = manifests.keys().cloned().collect::<Vec<_>>().join(", ");
            let help = format!("choose one with `--manifest NAME`: {names}");
            Err(Problem::new("there is more than one manifest")
                .help(help)
                .usage_error())
        }
    }
}
