//! The default set on more cores than this machine has, simulated from the jobs of a real build.

use crate::recording::{Job, Recording};
use crate::{Bench, measure, quarry, real, row};
use anyhow::Result;

const CORES: [usize; 4] = [2, 16, 32, 64];

/// A cold build with the pinned toolchain, whose jobs `simulate` reads.
pub fn record(bench: &Bench) -> Result<()> {
    let root = bench.checkout("pinned")?;
    let cache = bench.fresh(crate::PINNED_CACHE)?;
    measure::run(&mut quarry(&root, &cache, "fetch"))?;
    let run = measure::run(&mut quarry(&root, &cache, "build --gfx gfx1151"))?;
    let time = format!("{:.0} s", run.seconds);
    row("Cold build, pinned toolchain", time, String::new());
    Ok(())
}

/// Prints the time on each number of cores, and the critical path.
pub fn simulate(bench: &Bench) -> Result<()> {
    let cache = bench.pinned_cache();
    let root = bench.checkout("pinned")?;
    let plan = measure::run(&mut quarry(&root, &cache, "plan --json --gfx gfx1151"))?;
    let components = real::other_than(&plan, &[])?;
    let jobs = Recording::read(&cache, &components, true)?;
    let unsplit = Recording::read(&cache, &components, false)?;

    for cores in CORES {
        row(
            &format!("Simulated on {cores} cores"),
            format!("{:.0} s", schedule(&jobs, cores).0),
            format!("One job a HIP file: {:.0} s", schedule(&unsplit, cores).0),
        );
    }
    let (seconds, ends) = schedule(&jobs, usize::MAX);
    let path = critical_path(&jobs, &ends).join(" → ");
    row("The critical path", format!("{seconds:.0} s"), path);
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
