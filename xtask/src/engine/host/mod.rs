//! Facts about this machine: which tools it has, and exactly which builds of them.

pub mod installed;
pub mod packages;
pub mod view;

use crate::base::digest::Digest;
use crate::engine::selection::{Selected, Selection};
use crate::model::project::recipe::Packages;
use crate::sys::memo::Memo;
use crate::sys::programs;
use anyhow::Result;
use installed::Installed;
use packages::Missing;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const OLDEST_CMAKE: [u32; 2] = [3, 21];
const FIRST_NINJA_WITH_JOBSERVER: [u32; 2] = [1, 13];

#[derive(Default)]
pub struct Host {
    pub tools: BTreeMap<String, Tool>,
    pub installed: BTreeMap<String, Installed>,
    pub missing: Vec<Missing>,
    /// What it takes to build each component, whether the machine has it or not.
    pub needs: BTreeMap<String, Needs>,
    /// The place in `missing` of each name in `needs` that is absent.
    absent: BTreeMap<String, usize>,
}

pub struct Needs {
    pub in_key: Vec<String>,
    all: Vec<String>,
}

/// A program, or a file that a recipe needs.
pub struct Tool {
    pub path: PathBuf,
    pub is_program: bool,
    pub identity: Digest,
}

/// The tools that can change what a component's build produces.
pub fn tools_for<'a>(selected: &Selected<'a>) -> Vec<&'a str> {
    let recipe = &selected.component.recipe;
    if !selected.is_built() {
        return vec!["patchelf"];
    }
    let mut tools: Vec<&str> = recipe
        .needs
        .keys()
        .map(|name| name.get_ref().as_str())
        .collect();
    let regenerates = recipe
        .autotools
        .as_ref()
        .is_some_and(|autotools| autotools.autoreconf);
    let by_system: [(bool, &[&str]); 5] = [
        (recipe.compiles(), &["cc", "c++"]),
        (recipe.cmake.is_some(), &["cmake"]),
        (recipe.meson.is_some(), &["meson", "pkg-config"]),
        (recipe.autotools.is_some(), &["make"]),
        (regenerates, &["autoreconf", "automake", "libtoolize"]),
    ];
    tools.extend(
        by_system
            .into_iter()
            .filter(|(used, _)| *used)
            .flat_map(|(_, names)| names),
    );
    tools
}

/// Whether the machine has a Ninja that can share a job budget with others.
pub fn ninja_has_jobserver(memo: &mut Memo) -> bool {
    let version =
        programs::find("ninja").and_then(|ninja| memo.output(&ninja, &["--version"]).ok());
    version.is_some_and(|text| programs::version_in(&text)[..] >= FIRST_NINJA_WITH_JOBSERVER[..])
}

impl Host {
    /// Looks for all that `selection` needs. What is absent is listed in `missing`.
    pub fn probe(memo: &mut Memo, selection: &Selection) -> Result<Self> {
        let mut host = Self::default();
        if selection.pinned.is_some() {
            return Ok(host);
        }
        let mut asked = BTreeSet::new();
        for selected in &selection.components {
            let component = selected.component;
            let mut names = tools_for(selected);
            let in_key: Vec<String> = names.iter().map(ToString::to_string).collect();
            let others = [
                selected.from_host.map(|_| component.name.as_str()),
                selected.uses_ninja().then_some("ninja"),
                (!component.queue.patches.is_empty()).then_some("git"),
            ];
            let all = in_key
                .iter()
                .cloned()
                .chain(others.into_iter().flatten().map(str::to_owned))
                .collect();
            host.needs
                .insert(component.name.clone(), Needs { in_key, all });
            if let Some(wanted) = selected.from_host {
                let advice = if component.recipe.pinned.is_some() {
                    "; `--compiler pinned` needs nothing from this machine"
                } else {
                    ""
                };
                match installed::find(memo, &component.name, wanted)?.map_err(|what| what + advice)
                {
                    Ok(installed) => drop(host.installed.insert(component.name.clone(), installed)),
                    Err(what) => host.lack(
                        &component.name,
                        Missing {
                            what,
                            packages: wanted.packages.clone(),
                        },
                    ),
                }
            } else if selected.uses_ninja() {
                names.push("ninja");
            }
            if !component.queue.patches.is_empty()
                && asked.insert("git")
                && programs::find("git").is_none()
            {
                host.lack(
                    "git",
                    Missing {
                        what: "git".into(),
                        packages: packages::for_program("git"),
                    },
                );
            }
            for name in names.into_iter().filter(|name| asked.insert(name)) {
                let need = component
                    .recipe
                    .needs
                    .get(name)
                    .cloned()
                    .unwrap_or_default();
                match find_tool(memo, name, &need.files)? {
                    Ok(tool) => drop(host.tools.insert(name.to_owned(), tool)),
                    Err(what) => {
                        let usual = packages::for_program(name);
                        let Packages {
                            debian,
                            fedora,
                            arch,
                        } = need.packages;
                        let packages = Packages {
                            debian: debian.or(usual.debian),
                            fedora: fedora.or(usual.fedora),
                            arch: arch.or(usual.arch),
                        };
                        host.lack(name, Missing { what, packages });
                    }
                }
            }
        }
        Ok(host)
    }

    fn lack(&mut self, name: &str, missing: Missing) {
        self.absent.insert(name.to_owned(), self.missing.len());
        self.missing.push(missing);
    }

    /// The part of `missing` that building these components takes.
    pub fn missing_for<'a>(&self, components: impl IntoIterator<Item = &'a str>) -> Vec<Missing> {
        let names = components
            .into_iter()
            .filter_map(|name| self.needs.get(name))
            .flat_map(|it| &it.all);
        let places: BTreeSet<usize> = names
            .filter_map(|name| self.absent.get(name).copied())
            .collect();
        let missing = places.into_iter().map(|place| &self.missing[place]);
        missing
            .map(|it| Missing {
                what: it.what.clone(),
                packages: it.packages.clone(),
            })
            .collect()
    }

    pub fn tool(&self, name: &str) -> Result<&Path> {
        let tool = self
            .tools
            .get(name)
            .ok_or_else(|| anyhow::anyhow!("this machine has no `{name}`"))?;
        Ok(&tool.path)
    }
}

/// The tool, or a description of what is missing.
fn find_tool(memo: &mut Memo, name: &str, files: &[PathBuf]) -> Result<Result<Tool, String>> {
    let is_compiler = matches!(name, "cc" | "c++");
    let path = match files {
        [] if is_compiler => programs::find_compiler(name)?,
        [] => programs::find(name),
        _ => files.iter().find_map(|file| file.canonicalize().ok()),
    };
    let Some(path) = path else {
        return Ok(Err(files.first().map_or(name.to_owned(), |file| {
            format!("{name} ({})", file.display())
        })));
    };
    let mut parts = vec![path.clone()];
    let mut version = String::new();
    if is_compiler {
        parts.extend(compiler_parts(memo, name, &path)?);
    } else if matches!(name, "cmake" | "meson") {
        // Their behaviour lies in modules beside the program.
        version = memo.output(&path, &["--version"])?;
    }
    if name == "cmake" && programs::version_in(&version)[..] < OLDEST_CMAKE[..] {
        return Ok(Err(format!(
            "cmake {}.{} or later ({} is older)",
            OLDEST_CMAKE[0],
            OLDEST_CMAKE[1],
            path.display()
        )));
    }
    let identity = Digest::of_json(&(
        memo.identity(&path.to_string_lossy(), None, &parts)?,
        version,
    ))?;
    Ok(Ok(Tool {
        path,
        is_program: files.is_empty(),
        identity,
    }))
}

/// A compiler driver is a small program; these do the work and end up in its output.
fn compiler_parts(memo: &mut Memo, name: &str, driver: &Path) -> Result<Vec<PathBuf>> {
    let (proper, runtime) = if name == "cc" {
        ("cc1", "libc.so.6")
    } else {
        ("cc1plus", "libstdc++.so")
    };
    let questions = [proper, "as", "ld"].map(|it| format!("-print-prog-name={it}"));
    let mut parts = Vec::new();
    for question in questions
        .into_iter()
        .chain([format!("-print-file-name={runtime}")])
    {
        parts.push(Path::new("/usr/bin").join(memo.output(driver, &[question])?));
    }
    // Clang and GNU ld keep their code in shared libraries.
    let programs: Vec<PathBuf> = [driver.to_owned()]
        .into_iter()
        .chain(parts.iter().filter(|it| it.is_file()).cloned())
        .collect();
    parts.extend(installed::libraries(memo, &driver.to_string_lossy(), &programs)?.into_values());
    Ok(parts)
}
