//! Builds of the real sets, against the baseline's.

use crate::baseline::Baseline;
use crate::{Bench, GFX, measure, quarry, remove, row};
use anyhow::{Context, Result};
use std::path::Path;

/// Both sides start with these in place.
pub const COMPILER: &str = "llvm openmp sanitizers";

/// The components of `selection` that `in_place` lacks, in dependency order.
pub fn added(root: &Path, cache: &Path, in_place: &str, selection: &str) -> Result<Vec<String>> {
    let components = |selection: &str| -> Result<Vec<String>> {
        let line = format!("plan --json --gfx {GFX} {selection}");
        let plan = measure::run(&mut quarry(root, cache, &line))?;
        let plan: serde_json::Value = serde_json::from_str(&plan.stdout)?;
        let all = plan["components"].as_array().context("the plan is empty")?;
        let names = all.iter().filter_map(|step| step["name"].as_str());
        Ok(names.map(str::to_owned).collect())
    };
    let (old, mut all) = (components(in_place)?, components(selection)?);
    all.retain(|name| !old.contains(name));
    Ok(all)
}

/// The default set from nothing but the compiler.
pub fn cold(bench: &Bench) -> Result<()> {
    compare(bench, "default", COMPILER, 3)
}

/// What `llama` adds to the default set.
pub fn llama(bench: &Bench) -> Result<()> {
    compare(bench, "llama", "--set default", 1)
}

/// Builds what `set` has beyond `in_place`, `runs` times on each side in turn.
fn compare(bench: &Bench, set: &str, in_place: &str, runs: usize) -> Result<()> {
    let (root, cache) = (bench.checkout("root")?, bench.cache());
    let run = |line: String| measure::run(&mut quarry(&root, &cache, &line));
    run(format!("fetch --set {set}"))?;
    run(format!("build --no-sdk --gfx {GFX} {in_place}"))?;
    let names = added(&root, &cache, in_place, &format!("--set {set}"))?;
    let baseline = Baseline::open(bench)?;

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        remove(&root.join("out"))?;
        for area in ["store-v1", "actions-v1", "work-v1"] {
            for name in &names {
                remove(&cache.join(area).join(name))?;
            }
        }
        // The baseline takes its sources from the work folders, and `scaling` the order of the jobs.
        let mut build = quarry(&root, &cache, &format!("build --gfx {GFX} --set {set}"));
        let built = measure::run(build.env("QUARRY_KEEP_WORK", "1"))?;
        eprintln!("Quarry: {built}");
        ours.push(built);

        baseline.write(set, &names)?;
        let built = measure::run(&mut baseline.build(set)?)?;
        eprintln!("Baseline: {built}");
        theirs.push(built);
    }

    let [ours, theirs] = [ours, theirs].map(|mut runs| {
        runs.sort_by(|one, other| one.cpu_seconds.total_cmp(&other.cpu_seconds));
        runs.swap_remove(runs.len() / 2)
    });
    let share = ours.cpu_seconds / theirs.cpu_seconds;
    row(
        &format!("The set `{set}`, from `{in_place}`"),
        format!("{ours}; {share:.2}"),
        format!("Baseline: {theirs}"),
    );
    Ok(())
}

/// Builds of the default set that have nothing to do. It needs what `cold` leaves.
pub fn warm(bench: &Bench) -> Result<()> {
    let (root, cache) = (bench.checkout("root")?, bench.cache());
    let build = format!("build --gfx {GFX}");
    let baseline = Baseline::open(bench)?;
    let ours = measure::median(11, || Ok(quarry(&root, &cache, &build)))?;
    let entering = measure::median(3, || Ok(baseline.in_sandbox("true")))?;
    let theirs = measure::median(3, || baseline.build("default"))? - entering;
    row(
        "Nothing changed",
        format!("{ours:.3} s; {:.1}%", 100.0 * ours / theirs),
        format!("Baseline: {theirs:.3} s"),
    );

    let fresh = measure::median(3, || Ok(quarry(&bench.checkout("fresh")?, &cache, &build)))?;
    let fresh = format!("{fresh:.2} s");
    row("A fresh checkout, warm cache", fresh, String::new());
    Ok(())
}
