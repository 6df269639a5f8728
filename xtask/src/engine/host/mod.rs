//! Facts about this machine: which tools it has, and exactly which builds of them.

pub mod installed;
pub mod packages;
pub mod used;
pub mod view;

use crate::base::digest::Digest;
use crate::engine::selection::{Selected, Selection};
use crate::model::project::Component;
use crate::model::project::recipe::{HostCopy, Packages};
use crate::sys::memo::Memo;
use crate::sys::programs;
use anyhow::{Context, Result};
use installed::Installed;
use packages::Missing;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const OLDEST_CMAKE: [u32; 2] = [3, 21];
const FIRST_NINJA_WITH_JOBSERVER: [u32; 2] = [1, 13];

/// What this machine has, and lacks, of all that a selection needs.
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

/// The names of what one component needs from the machine.
pub struct Needs {
    /// The tools that can change what it produces.
    pub in_key: Vec<String>,
    /// Those, and the rest.
    all: Vec<String>,
}

impl Needs {
    fn of(selected: &Selected) -> Self {
        let in_key: Vec<String> = tools_for(selected).into_iter().map(str::to_owned).collect();
        let mut all = in_key.clone();
        if selected.from_host.is_some() {
            all.push(selected.component.name.clone());
        }
        if selected.uses_ninja() {
            all.push("ninja".to_owned());
        }
        if !selected.component.queue.patches.is_empty() {
            all.push("git".to_owned());
        }
        Self { in_key, all }
    }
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
    if recipe.compiles() {
        tools.extend(["cc", "c++"]);
    }

    if recipe.cmake.is_some() {
        tools.push("cmake");
    }

    if recipe.meson.is_some() {
        tools.extend(["meson", "pkg-config"]);
    }
    if let Some(autotools) = &recipe.autotools {
        tools.push("make");
        if autotools.autoreconf {
            tools.extend(["autoreconf", "automake", "libtoolize"]);
        }
    }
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
            host.needs
                .insert(component.name.clone(), Needs::of(selected));
            if let Some(wanted) = selected.from_host {
                let mut wanted = wanted.clone();
                if wanted.prefixes.is_empty()
                    && let Some(&(position, _)) = selected.dependencies.first()
                {
                    let beside = &selection.components[position].component.name;
                    let found = host.installed.get(beside);
                    wanted
                        .prefixes
                        .extend(found.map(|found| found.prefix.clone()));
                }
                host.probe_installed(memo, component, &wanted)?;
            }
            if !component.queue.patches.is_empty() && asked.insert("git") {
                host.probe_git();
            }

            let mut tools = tools_for(selected);
            if selected.uses_ninja() {
                tools.push("ninja");
            }
            for name in tools {
                if asked.insert(name) {
                    host.probe_tool(memo, component, name)?;
                }
            }
        }
        Ok(host)
    }

    /// Looks for the machine's own copy of `component`.
    fn probe_installed(
        &mut self,
        memo: &mut Memo,
        component: &Component,
        wanted: &HostCopy,
    ) -> Result<()> {
        match installed::find(memo, &component.name, wanted)? {
            Ok(installed) => {
                self.installed.insert(component.name.clone(), installed);
            }
            Err(mut what) => {
                if component.recipe.pinned.is_some() {
                    what += "; `--compiler pinned` needs nothing from this machine";
                }
                let packages = wanted.packages.clone();
                self.lack(&component.name, Missing { what, packages });
            }
        }
        Ok(())
    }

    /// Git only applies patches, so it is in no key and need not be identified.
    fn probe_git(&mut self) {
        if programs::find("git").is_none() {
            let missing = Missing {
                what: "git".into(),
                packages: packages::for_program("git"),
            };
            self.lack("git", missing);
        }
    }

    /// Looks for the tool `name`, in the way that the recipe of `component` says.
    fn probe_tool(&mut self, memo: &mut Memo, component: &Component, name: &str) -> Result<()> {
        let need = component
            .recipe
            .needs
            .get(name)
            .cloned()
            .unwrap_or_default();
        match find_tool(memo, name, &need.files)? {
            Ok(tool) => {
                self.tools.insert(name.to_owned(), tool);
            }
            Err(what) => {
                let usual = packages::for_program(name);
                let packages = Packages {
                    debian: need.packages.debian.or(usual.debian),
                    fedora: need.packages.fedora.or(usual.fedora),
                    arch: need.packages.arch.or(usual.arch),
                };
                self.lack(name, Missing { what, packages });
            }
        }
        Ok(())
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
            .flat_map(|needs| &needs.all);
        let places: BTreeSet<usize> = names
            .filter_map(|name| self.absent.get(name).copied())
            .collect();
        places
            .into_iter()
            .map(|place| self.missing[place].clone())
            .collect()
    }

    /// The path of the tool `name`, which `probe` must have found.
    pub fn tool(&self, name: &str) -> Result<&Path> {
        let tool = self
            .tools
            .get(name)
            .with_context(|| format!("this machine has no `{name}`"))?;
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
        return Ok(Err(match files.first() {
            Some(file) => format!("{name} ({})", file.display()),
            None => name.to_owned(),
        }));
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

    let of_files = memo.identity(&path.to_string_lossy(), None, &parts)?;
    let identity = Digest::of_json(&(of_files, version))?;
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
    let questions = [
        format!("-print-prog-name={proper}"),
        "-print-prog-name=as".to_owned(),
        "-print-prog-name=ld".to_owned(),
        format!("-print-file-name={runtime}"),
    ];
    let mut parts = Vec::new();
    for question in questions {
        // The answer is a full path, or the bare name of a program on the system's PATH.
        parts.push(Path::new("/usr/bin").join(memo.output(driver, &[question])?));
    }

    // Clang and GNU ld keep their code in shared libraries.
    let mut programs = vec![driver.to_owned()];
    programs.extend(parts.iter().filter(|part| part.is_file()).cloned());
    parts.extend(installed::libraries(memo, &driver.to_string_lossy(), &programs)?.into_values());
    Ok(parts)
}
