//! Decides where an SDK's kernels run, and sums up where they did.

use super::{Finding, Status};
use crate::base::env;
use crate::base::error::{Problem, describe};
use crate::base::tree::Tree;
use crate::engine::sdk::manifest::Manifest;
use crate::model::gfx::topology;
use crate::tools::emulator::{self, Emulator, Supplies};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// An SDK without this has nothing that could talk to a virtual GPU.
const RUNTIME: &str = "lib/libhsa-runtime64.so";

/// Which GPUs may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GpuChoice {
    /// A real one that fits, else a virtual one, else none.
    Auto,
    Real,
    Virtual,
    None,
}

/// Where one target's kernels ran.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RanOn {
    Hardware,
    Virtual,
    /// A word from a later release promises nothing either.
    #[serde(other)]
    NotRun,
}

impl std::fmt::Display for RanOn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Hardware => "ran on hardware",
            Self::Virtual => "ran on the virtual GPU, not on hardware",
            Self::NotRun => "did not run",
        })
    }
}

/// The GPUs that the checks run on.
#[derive(Default)]
pub struct Gpus {
    /// The machine's own, as the runtime sees them.
    pub machine: Vec<String>,
    /// The first of those, which programs use by default, if it is to be used.
    pub real: Option<String>,
    pub emulated: Vec<String>,
    pub emulator: Option<Emulator>,
    /// Why some target has no GPU.
    pub shortage: String,
}

impl Gpus {
    pub fn find(
        choice: GpuChoice,
        manifest: &Manifest,
        tree: &Tree,
        supplies: Supplies,
    ) -> Result<Self> {
        let mut gpus = Self {
            machine: topology::processors(Path::new("/")),
            shortage: "`--gpu none` was given".to_owned(),
            ..Self::default()
        };
        let components = manifest
            .components
            .iter()
            .filter(|component| component.in_sdk);
        let mut checks = components.flat_map(|component| &component.checks);
        if choice == GpuChoice::None || checks.all(|check| check.run_on_gpu.is_empty()) {
            return Ok(gpus);
        }

        let targets = manifest.targets.iter();
        let mut waiting: Vec<String> = targets.map(|target| target.processor.clone()).collect();
        waiting.dedup();
        let mut reasons = Vec::new();
        if choice != GpuChoice::Virtual {
            reasons.push(gpus.use_real(&mut waiting));
        }
        let can_use_emulator =
            tree.contains_key(RUNTIME) || env::path(emulator::VARIABLE).is_some();
        if choice == GpuChoice::Virtual {
            reasons.push(gpus.use_virtual(&waiting, supplies)?);
        } else if choice == GpuChoice::Auto && can_use_emulator && !waiting.is_empty() {
            // Without Rust or a network, the other checks are still worth making.
            reasons.push(
                gpus.use_virtual(&waiting, supplies)
                    .unwrap_or_else(|error| {
                        supplies.ui.warn(describe(&error));
                        "the virtual GPU could not be built".to_owned()
                    }),
            );
        }
        gpus.shortage = reasons.join(", and ");

        if choice != GpuChoice::Auto && gpus.real.is_none() && gpus.emulated.is_empty() {
            let problem = Problem::new(format!("no kernel can be run: {}", gpus.shortage));
            bail!(problem.help("`--gpu auto` skips the checks that have no GPU"));
        }
        Ok(gpus)
    }

    /// Takes the machine's GPU out of `waiting`. Returns why the others cannot run on it.
    fn use_real(&mut self, waiting: &mut Vec<String>) -> String {
        let Some(first) = self.machine.first() else {
            return "this machine has no AMD GPU".to_owned();
        };
        if !waiting.contains(first) {
            return format!("the first GPU is {first}, which the SDK is not for");
        }
        waiting.retain(|processor| processor != first);
        self.real = Some(first.clone());
        format!("the first GPU is {first}")
    }

    /// Emulates those of `waiting` that can be. Returns why the others cannot.
    fn use_virtual(&mut self, waiting: &[String], supplies: Supplies) -> Result<String> {
        let known = emulator::processors()?;
        let (emulated, others): (Vec<_>, Vec<_>) = waiting
            .iter()
            .cloned()
            .partition(|processor| known.contains(processor));
        if !emulated.is_empty() {
            self.emulator = Some(Emulator::get(supplies)?);
            self.emulated = emulated;
        }
        if others.is_empty() {
            return Ok("there is no target to emulate".to_owned());
        }
        Ok(format!("{} cannot be emulated", others.join(", ")))
    }
}

/// For each of the SDK's targets, where `findings` say that its kernels ran.
pub fn summary(manifest: &Manifest, findings: &[Finding]) -> BTreeMap<String, RanOn> {
    let mut summary = BTreeMap::new();
    for target in &manifest.targets {
        let ran = findings
            .iter()
            .filter(|finding| finding.status != Status::Skipped);
        let mut gpus = ran.filter_map(|finding| finding.gpu.as_ref());
        let gpu = gpus.find(|gpu| gpu.processor == target.processor);
        summary.insert(
            target.to_string(),
            gpu.map_or(RanOn::NotRun, |gpu| gpu.kind),
        );
    }
    summary
}
