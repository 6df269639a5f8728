//! Builds on more cores than this machine has, simulated from the jobs of real ones.

use crate::baseline::Baseline;
use crate::recording::{Job, Recording};
use crate::{Bench, real, row};
use anyhow::Result;

const CORES: [usize; 3] = [2, 16, 32];

/// Prints the time of each set on each number of cores, and its critical path.
pub fn simulate(bench: &Bench) -> Result<()> {
    let (root, cache) = (bench.checkout("root")?, bench.cache());
    let baseline = Baseline::open(bench)?;
    for set in ["default", "llama"] {
        if !baseline.folder.join(set).exists() {
            eprintln!("the baseline has not built `{set}`, so that is not simulated");
            break;
        }
        let components = real::added(&root, &cache, real::COMPILER, &format!("--set {set}"))?;
        let ours = Recording::read(&cache, None, &components)?;
        let theirs = Recording::read(&cache, Some(&baseline.folder), &components)?;

        for cores in CORES {
            let [ours, theirs] = [&ours, &theirs].map(|jobs| schedule(jobs, cores).0);
            row(
                &format!("`{set}`, simulated on {cores} cores"),
                format!("{ours:.0} s; {:.2}", ours / theirs),
                format!("Baseline: {theirs:.0} s"),
            );
        }
        let [ours, theirs] = [&ours, &theirs].map(|jobs| {
            let (seconds, ends) = schedule(jobs, usize::MAX);
            format!("{seconds:.0} s: {}", critical_path(jobs, &ends).join(" → "))
        });
        row("Its critical path", ours, format!("Baseline: {theirs}"));
    }
    Ok(())
}

/// Gives each free core the first job that is ready. Returns the whole time, and each job's end.
fn schedule(jobs: &[Job], cores: usize) -> (f64, Vec<f64>) {
    let mut unmet: Vec<usize> = jobs.iter().map(|job| job.after.len()).collect();
    let mut dependents = vec![Vec::new(); jobs.len()];
    for (place, job) in jobs.iter().enumerate() {
        for before in &job.after {
            dependents[*before].push(place);
        }
    }

    let places = (0..jobs.len()).filter(|place| unmet[*place] == 0);
    let mut ready = std::collections::BTreeSet::from_iter(places);
    let mut running: Vec<usize> = Vec::new();
    let mut ends = vec![0.0; jobs.len()];
    let mut now = 0.0;
    loop {
        while running.len() < cores
            && let Some(place) = ready.pop_first()
        {
            ends[place] = now + jobs[place].seconds;
            running.push(place);
        }
        running.sort_by(|one, other| ends[*other].total_cmp(&ends[*one]));
        let Some(ended) = running.pop() else {
            return (now, ends);
        };
        now = ends[ended];
        for place in &dependents[ended] {
            unmet[*place] -= 1;
            if unmet[*place] == 0 {
                ready.insert(*place);
            }
        }
    }
}

/// The jobs of at least a second in the chain that ends last.
fn critical_path(jobs: &[Job], ends: &[f64]) -> Vec<String> {
    let by_end = |one: &usize, other: &usize| ends[*one].total_cmp(&ends[*other]);
    let mut path = Vec::new();
    let mut last = (0..jobs.len()).max_by(by_end);
    while let Some(place) = last {
        let job = &jobs[place];
        if job.seconds >= 1.0 {
            let name = job.name.rsplit('/').next().unwrap_or_default();
            path.push(format!("{} {name} {:.0} s", job.component, job.seconds));
        }
        last = job.after.iter().copied().max_by(by_end);
    }
    path.reverse();
    path
}
