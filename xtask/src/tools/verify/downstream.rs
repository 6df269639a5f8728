//! Whether an SDK can compile and load what a downstream project needs. The needs are in `data/consumers.toml`.

use super::build_tools::BuildTools;
use super::consumers::run;
use super::package::Package;
use super::{Check, Finding, Status, loading, run_all};
use crate::base::error::Problem;
use crate::base::files;
use crate::base::paths::InnerPath;
use crate::base::text::{FormatVersion, TextFile};
use crate::engine::sdk::manifest::Manifest;
use crate::model::gfx::{GpuTable, Target};
use crate::sys::archive;
use crate::sys::process::SELF;
use crate::tools::emulator::Supplies;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const CONSUMERS: &str = include_str!("../../../data/consumers.toml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Consumers {
    #[serde(rename = "format")]
    _format: FormatVersion,
    consumers: BTreeMap<String, Needs>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Needs {
    source: String,
    packages: BTreeMap<String, String>,
    programs: Vec<InnerPath>,
    libraries: Vec<InnerPath>,
    compile: Vec<String>,
    code: String,
    own_llvm: bool,
    note: Option<String>,
}

/// How well an SDK suits one downstream project.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Report {
    pub consumer: String,
    pub passed: bool,
    pub checks: Vec<Finding>,
    /// The packages and files that are absent, too old or broken.
    pub missing: Vec<String>,
    /// The oldest LLVM that will do, for a consumer that brings its own.
    pub oldest_llvm: Option<u32>,
    pub notes: Vec<String>,
}

fn needs_of(typed: &str) -> Result<(String, Needs)> {
    let Consumers { mut consumers, .. } =
        TextFile::built_in("consumers.toml", CONSUMERS).parse_toml()?;
    let plain = |name: &str| {
        name.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let name = consumers
        .keys()
        .find(|name| plain(name) == plain(typed))
        .cloned();
    name.and_then(|name| consumers.remove_entry(&name))
        .ok_or_else(|| {
            Problem::new(format!("unknown consumer `{typed}`"))
                .suggest(typed, consumers.keys())
                .usage_error()
                .into()
        })
}

/// The SDK under test.
struct Sdk {
    root: PathBuf,
    manifest: Manifest,
    tools: BuildTools,
    /// For the files that the checks make.
    folder: PathBuf,
}

impl Sdk {
    fn link(&self, name: &str, oldest: &str) -> Result<()> {
        let mut packages = Package::all_in(&self.manifest.files);
        let package = packages.find(|package| package.name.eq_ignore_ascii_case(name));
        let package = package.with_context(|| format!("{name} is missing"))?;
        let folder = self.folder.join(name);
        package.link(&self.tools, &self.root, &self.manifest, oldest, &folder)
    }

    fn file(&self, path: &str) -> Result<PathBuf> {
        let file = self.root.join(path);
        ensure!(file.exists(), "{path} is missing");
        Ok(file)
    }

    fn start(&self, program: &str, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Result<()> {
        let process = self.tools.process(self.file(program)?)?;
        run(process.args(arguments), &self.folder)
    }

    fn load(&self, library: &str) -> Result<()> {
        let process = self.tools.process(SELF)?.arg(loading::COMMAND);
        run(process.arg(self.file(library)?), &self.folder)
    }
}

/// Checks the SDK folder or tarball at `path` against what `consumer` needs.
pub fn check(supplies: Supplies, gpus: &GpuTable, path: &Path, consumer: &str) -> Result<Report> {
    let Supplies {
        cache, fetcher, ui, ..
    } = supplies;
    let (consumer, needs) = needs_of(consumer)?;
    let scratch = cache.scratch()?;
    let mut root = fs_err::canonicalize(path)?;
    if !root.is_dir() {
        root = archive::unpack(&root, &scratch.path.join("unpacked"))
            .with_context(|| format!("cannot unpack {}", path.display()))?;
    }
    let manifest = Manifest::read(&root)?;
    let links = scratch.path.join("tools");
    let sdk = &Sdk {
        tools: BuildTools::find(cache, fetcher, ui, &manifest.files, &links)?,
        folder: scratch.path.join("checks"),
        root,
        manifest,
    };
    files::write(&sdk.folder.join("kernel.hip"), &needs.code, false)?;

    let finding =
        |title: String, result: Result<()>| vec![Finding::new(title, result.map(|()| Vec::new()))];
    let mut parts: Vec<(&str, Check)> = Vec::new();
    for (name, oldest) in &needs.packages {
        let bound = match oldest.as_str() {
            "" => String::new(),
            _ => format!(" {oldest} or later"),
        };
        let check = move || {
            finding(
                format!("the CMake package {name}{bound}"),
                sdk.link(name, oldest),
            )
        };
        parts.push((name, Box::new(check)));
    }
    for program in needs.programs.iter().map(InnerPath::as_str) {
        let check = move || finding(program.to_owned(), sdk.start(program, &["--version"]));
        parts.push((program, Box::new(check)));
    }
    for library in needs.libraries.iter().map(InnerPath::as_str) {
        let check = move || finding(library.to_owned(), sdk.load(library));
        parts.push((library, Box::new(check)));
    }
    let (names, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let mut checks = run_all(&parts, ui)?;
    let failed = names
        .iter()
        .zip(&checks)
        .filter(|(_, check)| check.status == Status::Failed);
    let missing: Vec<String> = failed.map(|(name, _)| name.to_string()).collect();

    if let Some((program, arguments)) = needs.compile.split_first() {
        let title = format!("`{}` works", needs.compile.join(" "));
        match missing.is_empty() {
            true => checks.extend(finding(title, sdk.start(program, arguments))),
            false => checks.push(Finding::skipped(title, "it needs what is lacking")),
        }
    }

    let mut notes = vec![format!(
        "these needs are from {consumer}'s {}",
        needs.source
    )];
    notes.extend(needs.note.clone());
    let floors = if needs.own_llvm {
        llvm_floors(gpus, &sdk.manifest.targets)
    } else {
        BTreeMap::new()
    };
    let oldest_llvm = floors.values().max().copied();
    if let Some(oldest) = oldest_llvm {
        let each: Vec<_> = floors
            .iter()
            .map(|(what, version)| format!("{what} needs LLVM {version}"))
            .collect();
        notes.push(format!(
            "{consumer}'s own LLVM must be {oldest} or later: {}",
            each.join(", ")
        ));
    }
    let passed = checks.iter().all(|check| check.status != Status::Failed);
    Ok(Report {
        consumer,
        passed,
        checks,
        missing,
        oldest_llvm,
        notes,
    })
}

/// The oldest LLVM that knows each target.
fn llvm_floors(gpus: &GpuTable, targets: &[Target]) -> BTreeMap<String, u32> {
    let mut floors = BTreeMap::new();
    for target in targets {
        if let Some(first) = gpus.known(&target.processor).and_then(|gpu| gpu.first_llvm) {
            floors.insert(target.processor.clone(), first);
        }
    }
    floors
}
