//! Whether a GPU can load a file's device code, by the rules of the HIP runtime.

use crate::model::device_code::Bundle;
use crate::model::gfx::{GpuTable, Target, join, topology};
use serde::Serialize;
use std::collections::BTreeSet;

/// Clang's name for code that the runtime compiles for the GPU that it finds.
const PORTABLE: &str = "amdgcnspirv";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loads {
    No,
    /// It depends on what is not known, such as the GPU's xnack mode.
    Maybe,
    Yes,
}

#[derive(Serialize)]
pub struct Verdict {
    pub gpu: Target,
    pub loads: Loads,
    pub reason: String,
    pub fix: Option<String>,
}

/// Each bundle is loaded by itself, so the worst one decides.
pub fn judge(gpus: &GpuTable, gpu: &Target, bundles: &BTreeSet<Bundle>) -> Verdict {
    let verdicts: Vec<_> = bundles
        .iter()
        .map(|bundle| judge_bundle(gpus, gpu, bundle))
        .collect();
    let some_load = verdicts.iter().any(|verdict| verdict.loads == Loads::Yes);
    let Some(mut worst) = verdicts.into_iter().min_by_key(|verdict| verdict.loads) else {
        let reason = "the file holds no AMD GPU code".to_owned();
        return Verdict {
            gpu: gpu.clone(),
            loads: Loads::No,
            reason,
            fix: None,
        };
    };
    if some_load && worst.loads != Loads::Yes {
        worst.reason = format!(
            "its parts were built for different targets; in one, {}",
            worst.reason
        );
    }
    worst
}

/// `gpu` in every mode that it may be in.
fn modes(gpus: &GpuTable, gpu: &Target) -> Vec<Target> {
    let features = gpus
        .known(&gpu.processor)
        .map_or(&[][..], |gpu| &gpu.features);
    let mut modes = vec![gpu.clone()];
    for feature in features
        .iter()
        .filter(|name| !gpu.features.contains_key(*name))
        .take(8)
    {
        let set = |mut mode: Target, on| {
            mode.features.insert(feature.clone(), on);
            mode
        };
        modes = modes
            .into_iter()
            .flat_map(|mode| [set(mode.clone(), false), set(mode, true)])
            .collect();
    }
    modes
}

fn judge_bundle(gpus: &GpuTable, gpu: &Target, bundle: &Bundle) -> Verdict {
    let verdict = |loads, reason, fix| Verdict {
        gpu: gpu.clone(),
        loads,
        reason,
        fix,
    };
    let processor = &gpu.processor;
    let is_for_it = |code: &Target| {
        code.processor == *processor
            || gpus
                .known(&code.processor)
                .is_some_and(|generic| generic.runs_on.contains(processor))
    };
    let linked = bundle
        .iter()
        .filter(|object| object.version.is_some())
        .map(|object| &object.target);
    let candidates: BTreeSet<&Target> = linked.filter(|code| is_for_it(code)).collect();
    let fits = |code: &Target, mode: &Target| {
        code.features
            .iter()
            .all(|(it, on)| mode.features.get(it) == Some(on))
    };
    let modes = modes(gpus, gpu);
    let usable: Vec<_> = candidates
        .iter()
        .copied()
        .filter(|code| modes.iter().any(|it| fits(code, it)))
        .collect();
    let rebuild = format!("rebuild it with `--offload-arch={processor}`");
    let for_both_modes = format!("{rebuild}, which loads in every mode");

    if modes
        .iter()
        .all(|mode| usable.iter().any(|code| fits(code, mode)))
    {
        return verdict(
            Loads::Yes,
            format!("it holds code for {}", join(usable, ", ")),
            None,
        );
    }
    if !usable.is_empty() {
        let reason = format!("only in the mode of {}", join(usable, " or "));
        return verdict(Loads::Maybe, reason, Some(for_both_modes));
    }
    let clashes = |code: &Target| -> Vec<String> {
        let differs = |name: &&String| {
            gpu.features
                .get(*name)
                .is_some_and(|on| *on != code.features[*name])
        };
        code.features.keys().filter(differs).cloned().collect()
    };
    if let Some(nearest) = candidates.iter().min_by_key(|code| clashes(code).len()) {
        let names = clashes(nearest).join(" and ");
        let fix = match nearest.features.get("xnack") {
            Some(on) if names == "xnack" => {
                format!(
                    "run it with HSA_XNACK={}, or {for_both_modes}",
                    u8::from(*on)
                )
            }
            _ => for_both_modes,
        };
        let reason = format!("{names} mismatch: the code is for {nearest} and the GPU is {gpu}");
        return verdict(Loads::No, reason, Some(fix));
    }
    let targets: BTreeSet<&Target> = bundle.iter().map(|object| &object.target).collect();
    if targets.iter().any(|code| code.processor == PORTABLE) {
        let reason = "it holds SPIR-V, which only a runtime built with SPIR-V support can compile"
            .to_owned();
        return verdict(Loads::Maybe, reason, Some(rebuild));
    }
    if targets.iter().any(|code| is_for_it(code)) {
        let reason = format!("its code for {processor} is LLVM bitcode, not yet a code object");
        return verdict(
            Loads::No,
            reason,
            Some("link it with `hipcc -fgpu-rdc`".into()),
        );
    }
    let sibling = targets
        .iter()
        .find(|code| gpus.shares_instructions(&code.processor, processor));
    let fix = match sibling.and_then(|code| topology::override_for(&code.processor)) {
        Some(value) => {
            format!(
                "{rebuild}; or try {}={value}, which AMD does not support",
                topology::OVERRIDE_VARIABLE
            )
        }
        None => rebuild,
    };
    let reason = format!(
        "it holds no code for {processor}, only for {}",
        join(targets, ", ")
    );
    verdict(Loads::No, reason, Some(fix))
}
