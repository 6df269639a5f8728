//! A recipe as resolved: exactly what the executor receives, and so what the cache key hashes.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::paths::{InnerPath, Pattern};
use crate::engine::host::{self, Host};
use crate::engine::layout::INSTALL_PREFIX;
use crate::engine::selection::{Selected, Selection};
use crate::model::gfx::{self, Target};
use crate::model::project::pinned::{self, PinnedToolchain, TOOLS};
use crate::model::project::queue::Patch;
use crate::model::project::recipe::{BUILD_TYPE, HostCopy, PinnedCopy, Recipe, Settings};
use crate::model::project::{Project, placeholder};

use anyhow::Result;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Texts may still hold the placeholders for folders.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Spec {
    pub name: String,
    /// Empty in a component that is built once for all GPUs.
    pub targets: Vec<Target>,
    #[serde(serialize_with = "describe_patches")]
    pub patches: Vec<Patch>,
    pub options: BTreeMap<String, String>,
    pub method: Method,
    pub env: BTreeMap<String, String>,
    pub toolchain: Option<Compilers>,
    /// The identities of the machine's tools. The key has them in a field of its own.
    #[serde(skip)]
    pub host: BTreeMap<String, Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<PinnedInputs>,
    pub run_paths: Vec<String>,
    pub install: Install,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Cmake {
        dir: InnerPath,
        defines: BTreeMap<String, String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        targets: Vec<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        install_targets: Vec<String>,
    },
    Meson {
        dir: InnerPath,
        options: BTreeMap<String, String>,
    },
    Autotools {
        dir: InnerPath,
        autoreconf: bool,
        configure: Vec<String>,
        make: Vec<Vec<String>>,
        install: Vec<Vec<String>>,
    },
    FromHost(HostCopy),
    FromPinned(PinnedCopy),
    /// Nothing is compiled; `Install` says it all.
    Copy,
}

/// The part of the pinned toolchain that a build sees.
#[derive(Serialize)]
pub struct PinnedInputs {
    #[serde(flatten)]
    pub settings: pinned::Settings,
    /// The identity of each environment.
    #[serde(rename = "environment")]
    pub environments: BTreeMap<String, Digest>,
    /// The environment behind each `{root:NAME}`, by that name.
    #[serde(rename = "root")]
    pub roots: BTreeMap<String, String>,
}

/// The run paths that every binary gets.
const USUAL_RUN_PATHS: [&str; 2] = ["$ORIGIN", "$ORIGIN/../lib"];

#[derive(Serialize)]
pub struct Compilers {
    pub cc: InnerPath,
    pub cxx: InnerPath,
    pub flags: Vec<String>,
}

/// What happens after the build system has installed. No compiled object depends on it.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Install {
    pub copy: BTreeMap<InnerPath, InnerPath>,
    #[serde(serialize_with = "describe_files")]
    pub files: BTreeMap<InnerPath, Arc<[u8]>>,
    pub links: BTreeMap<InnerPath, InnerPath>,
    pub omit: Vec<Pattern>,
    pub license_files: Option<Vec<InnerPath>>,
    pub system_libs: Vec<String>,
}

fn describe_patches<S: Serializer>(patches: &[Patch], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(patches.iter().map(|Patch { entry, sha256, .. }| {
        serde_json::json!({ "name": entry.name, "sha256": sha256, "strip": entry.strip, "reverse": entry.reverse })
    }))
}

fn describe_files<S: Serializer>(
    files: &BTreeMap<InnerPath, Arc<[u8]>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(files.iter().map(|(path, bytes)| (path, Digest::of(bytes))))
}

/// What the planner has decided about one component.
pub struct Choices<'a> {
    pub version: &'a str,
    pub targets: &'a [Target],
    pub patches: Vec<Patch>,
    pub options: BTreeMap<String, String>,
    /// Configure it with its own tests.
    pub is_tested: bool,
}

impl Spec {
    /// False if its files are only copied.
    pub fn compiles(&self) -> bool {
        matches!(
            self.method,
            Method::Cmake { .. } | Method::Meson { .. } | Method::Autotools { .. }
        )
    }

    pub fn patch_names(&self) -> Vec<&str> {
        self.patches
            .iter()
            .map(|patch| patch.entry.name.as_str())
            .collect()
    }

    /// The paths that its settings name below `{root:COMPONENT}`, relative to that.
    pub fn paths_below_root(&self, component: &str) -> Result<Vec<String>> {
        let settings = serde_json::to_string(self)?;
        let mut paths = Vec::new();
        for rest in settings.split(&format!("{{root:{component}}}")).skip(1) {
            let path = rest
                .split(['"', ';', ':', ',', ' ', '\\'])
                .next()
                .unwrap_or_default();
            paths.push(path.trim_start_matches('/').to_owned());
        }
        Ok(paths)
    }

    /// The run paths that the recipe adds.
    pub fn own_run_paths(&self) -> &[String] {
        &self.run_paths[USUAL_RUN_PATHS.len()..]
    }

    pub fn resolve(
        project: &Project,
        selection: &Selection,
        host: &Host,
        selected: &Selected,
        choices: Choices,
    ) -> Result<Self> {
        let component = selected.component;
        let recipe = &component.recipe;
        let dependencies = selected
            .dependencies
            .iter()
            .map(|(index, _)| &selection.components[*index]);
        let mut majors = BTreeMap::new();
        for dependency in dependencies.clone() {
            let version = super::version_of(project, selection, dependency, host)?;
            majors.insert(
                format!("major:{}", dependency.component.name),
                version.split('.').next().unwrap_or_default(),
            );
        }
        let fill = |text: &str| {
            placeholder::fill_some(text, |name| match name {
                "gfx" => Some(gfx::join(choices.targets, ";")),
                "version" => Some(choices.version.to_owned()),
                "release" => Some(project.manifest.version.clone()),
                "prefix" => Some(INSTALL_PREFIX.to_owned()),
                "pinned" => Some(
                    if selection.pinned.is_some() {
                        "ON"
                    } else {
                        "OFF"
                    }
                    .to_owned(),
                ),
                _ if name.starts_with("major:") => majors.get(name).map(|major| major.to_string()),
                _ => choices.options.get(name.strip_prefix("option:")?).cloned(),
            })
        };
        let method = match (selected.from_host, selected.from_pinned) {
            (Some(copy), _) => Method::FromHost(copy.clone()),
            (_, Some(copy)) => Method::FromPinned(copy.clone()),
            (None, None) => method(recipe, &choices, &fill)?,
        };
        let env = settings(&recipe.env, ["1", "0"], ":", &fill)?;
        let mut pinned = None;
        if let Some(toolchain) = selection.pinned {
            let texts = serde_json::to_string(&(&method, &env))?;
            let is_named =
                |other: &&Selected| texts.contains(&format!("{{root:{}}}", other.component.name));
            pinned = Some(pinned_inputs(
                toolchain,
                dependencies.filter(is_named).chain([selected]),
            )?);
        }
        let mut links = BTreeMap::new();
        for (link, target) in &recipe.links {
            let mut target = target.to_string();
            for (name, major) in &majors {
                target = target.replace(&format!("{{{name}}}"), major);
            }
            links.insert(
                link.clone(),
                InnerPath::try_from(target).map_err(Problem::new)?,
            );
        }
        let tools = host::tools_for(selected).into_iter();
        let mut identities: BTreeMap<String, Digest> = tools
            .filter_map(|name| Some((name.to_owned(), host.tools.get(name)?.identity)))
            .collect();
        identities.extend(
            host.installed
                .get(&component.name)
                .map(|it| (component.name.clone(), it.identity)),
        );
        let toolchain = recipe
            .toolchain
            .as_ref()
            .and_then(|name| project.manifest.toolchains.get(name.get_ref()));
        let own_file = |(path, own): (&InnerPath, &toml::Spanned<InnerPath>)| {
            Some((
                path.clone(),
                component.own_files.get(own.get_ref())?.clone(),
            ))
        };
        Ok(Self {
            name: component.name.clone(),
            targets: if recipe.per_gfx {
                choices.targets.to_vec()
            } else {
                Vec::new()
            },
            method,
            env,
            pinned,
            toolchain: toolchain.map(|it| Compilers {
                cc: it.cc.clone(),
                cxx: it.cxx.clone(),
                flags: if selection.pinned.is_some() {
                    [&it.flags[..], &it.pinned_flags].concat()
                } else {
                    it.flags.clone()
                },
            }),
            host: identities,
            run_paths: USUAL_RUN_PATHS
                .into_iter()
                .chain(recipe.run_paths.iter().map(|path| path.get_ref().as_str()))
                .map(str::to_owned)
                .collect(),
            install: Install {
                copy: recipe.copy.clone(),
                files: recipe.files.iter().filter_map(own_file).collect(),
                links,
                omit: recipe.omit.clone(),
                license_files: recipe.license_files.clone(),
                system_libs: recipe.system_libs.clone(),
            },
            patches: choices.patches,
            options: choices.options,
        })
    }
}

/// The tools, and the environment of each of `components` that is taken from one.
fn pinned_inputs<'a>(
    toolchain: &PinnedToolchain,
    components: impl Iterator<Item = &'a Selected<'a>>,
) -> Result<PinnedInputs> {
    let mut roots = BTreeMap::new();
    for selected in components {
        if let Some(copy) = selected.from_pinned {
            roots.insert(selected.component.name.clone(), copy.environment.clone());
        }
    }
    let mut environments = BTreeMap::new();
    for name in roots.values().map(String::as_str).chain([TOOLS]) {
        environments.insert(name.to_owned(), toolchain.environment(name)?.identity()?);
    }
    Ok(PinnedInputs {
        settings: toolchain.settings.clone(),
        environments,
        roots,
    })
}

type Fill<'a> = &'a dyn Fn(&str) -> Result<String, Problem>;

fn settings(
    written: &Settings,
    switches: [&str; 2],
    separator: &str,
    fill: Fill,
) -> Result<BTreeMap<String, String>> {
    written
        .iter()
        .map(|(name, value)| {
            Ok((
                name.clone(),
                fill(&value.get_ref().render(switches, separator))?,
            ))
        })
        .collect()
}

fn method(recipe: &Recipe, choices: &Choices, fill: Fill) -> Result<Method> {
    Ok(if let Some(cmake) = &recipe.cmake {
        let mut defines = settings(&cmake.defines, ["ON", "OFF"], ";", fill)?;
        if let Some(test) = recipe.test.as_ref().filter(|_| choices.is_tested) {
            defines.extend(settings(&test.get_ref().defines, ["ON", "OFF"], ";", fill)?);
        }
        let build_type = choices
            .options
            .get(BUILD_TYPE)
            .filter(|_| !recipe.options.contains_key(BUILD_TYPE));
        defines.extend(build_type.map(|value| ("CMAKE_BUILD_TYPE".to_owned(), value.clone())));
        Method::Cmake {
            dir: cmake.dir.clone(),
            defines,
            targets: if choices.is_tested {
                Vec::new()
            } else {
                cmake.targets.clone()
            },
            install_targets: cmake.install_targets.clone(),
        }
    } else if let Some(meson) = &recipe.meson {
        Method::Meson {
            dir: meson.dir.clone(),
            options: settings(&meson.options, ["true", "false"], ",", fill)?,
        }
    } else if let Some(autotools) = &recipe.autotools {
        Method::Autotools {
            dir: autotools.dir.clone(),
            autoreconf: autotools.autoreconf,
            configure: autotools
                .configure
                .iter()
                .map(|it| fill(it.get_ref()))
                .collect::<Result<_, _>>()?,
            make: autotools.make.clone().unwrap_or_else(|| vec![Vec::new()]),
            install: autotools
                .install
                .clone()
                .unwrap_or_else(|| vec![vec!["install".to_owned()]]),
        }
    } else {
        Method::Copy
    })
}
