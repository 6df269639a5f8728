//! Checks a copy of an SDK, in another place and with an empty environment.

mod build_tools;
mod consumers;
mod contents;
pub mod downstream;
pub mod kernels;
mod known_faults;
pub mod loading;
mod package;
mod recipe_checks;
mod support;

use crate::base::error::bullets;
use crate::base::events::Ui;
use crate::base::files;
use crate::base::sync::in_parallel;
use crate::base::task::Task;
use crate::base::tree::Tree;
use crate::engine::sdk::folder;
use crate::engine::sdk::manifest::Manifest;
use crate::model::gfx::{GpuTable, topology};
use crate::model::project::support::Checked;
use crate::sys::cache::Scratch;
use crate::sys::{archive, capacity};
use crate::tools::cxx_headers;
use crate::tools::emulator::Supplies;
use anyhow::{Context, Result};
use build_tools::BuildTools;
use kernels::{GpuChoice, Gpus, RanOn};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The space shows up paths that were not quoted.
const COPY_NAME: &str = "moved sdk";

#[derive(Serialize)]
pub struct Finding {
    pub name: String,
    pub status: Status,
    /// The faults, or why the check was skipped.
    pub details: Vec<String>,
    /// Where it ran kernels, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Gpu>,
    /// The name of the recipe's check that it comes from, if it does.
    #[serde(skip)]
    check: Option<String>,
    /// The component whose recipe that is.
    #[serde(skip)]
    component: Option<String>,
}

#[derive(Serialize)]
pub struct Gpu {
    pub processor: String,
    pub kind: RanOn,
}

/// What `verify` found.
#[derive(Default)]
pub struct Report {
    /// The SDK's release, and its version.
    release: (String, String),
    checked: BTreeMap<String, Checked>,
    pub findings: Vec<Finding>,
    /// Where each target's kernels ran.
    pub kernels: BTreeMap<String, RanOn>,
    /// What components that could not be patched get wrong, each as `component: symptom`.
    pub known_faults: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    /// It failed, as it must in an SDK that lacks a patch.
    KnownFault,
    Skipped,
}

/// The copy under test.
struct Sdk<'a> {
    root: PathBuf,
    original: PathBuf,
    manifest: Manifest,
    tree: Tree,
    gpus: &'a GpuTable,
    kernel_gpus: Gpus,
    /// Holds a broken file under the name of each of the SDK's libraries.
    decoys: PathBuf,
    build_tools: BuildTools,
    scratch: Scratch,
}

type Check<'a> = Box<dyn Fn() -> Vec<Finding> + Sync + 'a>;

impl Finding {
    fn new(name: impl Into<String>, faults: Result<Vec<String>>) -> Self {
        let details = faults.unwrap_or_else(|error| vec![crate::base::error::describe(&error)]);
        Self {
            name: name.into(),
            status: if details.is_empty() {
                Status::Passed
            } else {
                Status::Failed
            },
            details,
            gpu: None,
            check: None,
            component: None,
        }
    }

    fn skipped(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status: Status::Skipped,
            details: vec![reason.into()],
            gpu: None,
            check: None,
            component: None,
        }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            Status::Passed => write!(f, "ok       {}", self.name),
            Status::Skipped => write!(f, "skipped  {}: {}", self.name, self.details.join("; ")),
            Status::KnownFault => write!(f, "KNOWN    {}{}", self.name, bullets(&self.details)),
            Status::Failed => write!(f, "FAILED   {}{}", self.name, bullets(&self.details)),
        }
    }
}

/// The findings are in the order of the checks.
fn run_all(checks: &[Check], ui: &Ui) -> Result<Vec<Finding>> {
    let task = Task::begin(ui, "checking", checks.len() as u64);
    let mut results: Vec<Vec<Finding>> = checks.iter().map(|_| Vec::new()).collect();
    let work = checks.iter().zip(&mut results).collect();
    in_parallel(work, capacity::default_jobs(), |(check, findings)| {
        *findings = check();
        task.advance(1);
        Ok(())
    })?;
    Ok(results.into_iter().flatten().collect())
}

/// Runs every check on the SDK folder or tarball at `path`.
pub fn verify(
    supplies: Supplies,
    gpus: &GpuTable,
    choice: GpuChoice,
    path: &Path,
) -> Result<Report> {
    let Supplies {
        cache, fetcher, ui, ..
    } = supplies;
    let original = fs_err::canonicalize(path)?;
    let scratch = cache.scratch()?;
    let root = scratch.path.join(COPY_NAME);
    if original.is_dir() {
        Manifest::read(&original)?;
        files::copy_all(&original, &root)?;
    } else {
        let top = archive::unpack(&original, &scratch.path.join("unpacked"));
        fs_err::rename(
            top.with_context(|| format!("cannot unpack {}", path.display()))?,
            &root,
        )?;
    }
    let manifest = Manifest::read(&root).with_context(|| path.display().to_string())?;
    let tree = folder::scan(&root, &manifest)?;
    let sdk = Sdk {
        build_tools: BuildTools::find(cache, fetcher, ui, &tree, &scratch.path.join("tools"))?,
        kernel_gpus: Gpus::find(choice, &manifest, &tree, supplies)?,
        tree,
        decoys: scratch.path.join("decoys"),
        root,
        original,
        manifest,
        gpus,
        scratch,
    };
    let binaries = contents::binaries(&sdk)?;
    loading::write_decoys(&sdk, &binaries)?;

    let mut checks: Vec<Check> = vec![
        Box::new(|| contents::check(&sdk, &binaries)),
        Box::new(|| loading::check(&sdk, &binaries)),
    ];
    checks.extend(consumers::checks(&sdk));
    ui.note(format!("checking a copy of {}", path.display()));
    let mut findings = run_all(&checks, ui)?;
    let known_faults = known_faults::settle(&sdk.manifest, &mut findings);

    let has_failed = |finding: &Finding| finding.status == Status::Failed;
    if findings.iter().any(has_failed)
        && let Err(missing) = cxx_headers::find(&topology::sysroot())
    {
        ui.warn(format!("{}\nhelp: {}", missing.message, missing.fix));
    }
    Ok(Report {
        kernels: kernels::summary(&sdk.manifest, &findings),
        known_faults,
        release: (sdk.manifest.release.clone(), sdk.manifest.version.clone()),
        checked: support::by_processor(&sdk.manifest, &findings),
        findings,
    })
}
