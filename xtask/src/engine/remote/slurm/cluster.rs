//! Slurm's own commands: `sinfo`, `sbatch`, `squeue` and `scancel`.

use crate::base::error::Problem;
use crate::base::size::MIB;
use crate::model::project::recipe::Resources;
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

/// Few components keep more cores busy, and a larger job waits longer in the queue.
const USUAL_CORES: u64 = 16;
/// What a compile is taken to need when its recipe says less, and what Quarry itself needs.
const LEAST_MEMORY: u64 = 512 * MIB;

/// The names of the jobs that may still be in the queue. A job is listed before it is
/// submitted, since Ctrl-C can end `sbatch` before it has printed the job's id.
static OURS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub type JobId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub cores: u64,
    /// `None` where the cluster does not count memory.
    pub mebibytes: Option<u64>,
}

pub struct Job<'a> {
    pub name: &'a str,
    pub command: &'a Process,
    /// The value of `QUARRY_REMOTE_CACHE`. It may hold a password, and all can read the command.
    pub remote_cache: Option<&'a str>,
    pub allocation: Allocation,
    pub after: &'a [JobId],
    pub stdout: &'a Path,
    pub stderr: &'a Path,
}

/// Slurm reads its settings from the environment and hands it on to the job, so it gets all of ours.
fn slurm(program: &str) -> Result<Process> {
    let path = programs::find(program).ok_or_else(|| {
        Problem::new(format!(
            "`--on slurm` needs `{program}`, which is not on PATH"
        ))
        .help("run on one of the cluster's login nodes")
    })?;
    let names: Vec<String> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .collect();
    // These would filter what is listed or cancelled.
    let is_filter = |name: &&str| name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_");
    Ok(Process::new(path).inherit(
        &names
            .iter()
            .map(String::as_str)
            .filter(|it| !is_filter(it))
            .collect::<Vec<_>>(),
    ))
}

/// The node with the most memory, which bounds what a job can ask for.
pub fn largest_node() -> Result<Allocation> {
    let nodes = slurm("sinfo")?
        .args(["--noheader", "--exact", "--format=%m %c"])
        .read()?;
    let sizes = nodes.lines().filter_map(|line| {
        let (mebibytes, cores) = line.trim().split_once(' ')?;
        Some((mebibytes.parse::<u64>().ok()?, cores.parse().ok()?))
    });
    let (mebibytes, cores) = sizes.max().context("`sinfo` lists no node")?;
    // A node whose memory is not configured reports 1.
    Ok(Allocation {
        cores,
        mebibytes: (mebibytes > 1).then_some(mebibytes),
    })
}

impl Allocation {
    /// The share of this node for a build that needs `resources` and may use `cores`.
    pub fn share(self, resources: Resources, cores: Option<u64>) -> Self {
        let in_mebibytes = |bytes: u64| bytes.div_ceil(MIB);
        let (own, compile) = (
            in_mebibytes(LEAST_MEMORY),
            in_mebibytes(resources.compile_memory.0.max(LEAST_MEMORY)),
        );
        let affordable = self
            .mebibytes
            .map_or(u64::MAX, |all| all.saturating_sub(own) / compile);
        let cores = cores
            .unwrap_or(USUAL_CORES)
            .min(self.cores)
            .min(affordable)
            .max(1);
        let wanted = own + (cores * compile).max(in_mebibytes(resources.link_memory.0));
        Self {
            cores,
            mebibytes: self.mebibytes.map(|all| wanted.min(all)),
        }
    }
}

/// `extra` comes last, so the user's choices win.
pub fn submit(job: &Job, extra: &[String]) -> Result<JobId> {
    let pattern = |path: &Path| path.to_string_lossy().replace('%', "%%");
    let after: Vec<_> = job.after.iter().map(JobId::to_string).collect();
    let sbatch = job
        .remote_cache
        .into_iter()
        .fold(slurm("sbatch")?, |sbatch, it| {
            sbatch.env("QUARRY_REMOTE_CACHE", it)
        })
        .args([
            "--parsable",
            "--nodes=1",
            "--ntasks=1",
            "--kill-on-invalid-dep=yes",
        ])
        .arg(format!("--cpus-per-task={}", job.allocation.cores))
        .args(
            job.allocation
                .mebibytes
                .map(|size| format!("--mem={size}M")),
        )
        .args((!after.is_empty()).then(|| format!("--dependency=afterok:{}", after.join(":"))))
        .args(extra)
        .arg(format!("--job-name={}", job.name))
        .arg(format!("--output={}", pattern(job.stdout)))
        .arg(format!("--error={}", pattern(job.stderr)))
        .arg(format!("--wrap=exec {}", job.command));
    let mut ours = crate::base::sync::locked(&OURS);
    ours.insert(job.name.to_owned());
    let printed = sbatch.read()?;
    let id = printed
        .lines()
        .last()
        .and_then(|line| line.split(';').next()?.trim().parse().ok());
    id.with_context(|| {
        format!(
            "`sbatch` printed `{}`, which is not a job's id",
            printed.trim()
        )
    })
}

/// The state of each of the user's jobs. Slurm forgets a job some minutes after its end.
pub fn states() -> Result<BTreeMap<JobId, String>> {
    let _not_cancelling = crate::base::sync::locked(&OURS);
    let listed = slurm("squeue")?
        .args([
            "--noheader",
            "--all",
            "--me",
            "--states=all",
            "--format=%i %T",
        ])
        .read()?;
    let pairs = listed
        .lines()
        .filter_map(|line| line.trim().split_once(' '));
    Ok(pairs
        .filter_map(|(id, state)| Some((id.parse().ok()?, state.to_owned())))
        .collect())
}

pub fn has_ended(state: &str) -> bool {
    let ends =
        "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT";
    ends.split(' ').any(|end| end == state)
}

pub fn forget(name: &str) {
    crate::base::sync::locked(&OURS).remove(name);
}

/// Cancels what is left of our jobs. None is submitted or looked at while the result lives.
pub fn cancel_all() -> MutexGuard<'static, BTreeSet<String>> {
    let mut ours = crate::base::sync::locked(&OURS);
    for name in std::mem::take(&mut *ours) {
        let scancel = |it: Process| {
            it.arg(format!("--user={}", nix::unistd::getuid()))
                .arg(format!("--name={name}"))
                .read()
        };
        if let Err(error) = slurm("scancel").and_then(scancel) {
            eprintln!("warning: the Slurm job {name} may still be in the queue: {error:#}");
        }
    }
    ours
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::size::{GIB, Size};

    #[test]
    fn a_job_never_asks_for_more_than_a_node_has() {
        let node = Allocation {
            cores: 64,
            mebibytes: Some(16 * 1024),
        };
        let needs = |compile, link| Resources {
            compile_memory: Size(compile),
            link_memory: Size(link),
            disk: Size(0),
        };
        assert_eq!(
            node.share(needs(0, 0), None),
            Allocation {
                cores: 16,
                mebibytes: Some(8704)
            }
        );
        assert_eq!(
            node.share(needs(4 * GIB, 0), Some(32)),
            Allocation {
                cores: 3,
                mebibytes: Some(12800)
            }
        );
        assert_eq!(
            node.share(needs(0, 99 * GIB), Some(1)),
            Allocation { cores: 1, ..node }
        );
        let uncounted = Allocation {
            cores: 2,
            mebibytes: None,
        };
        assert_eq!(uncounted.share(needs(GIB, 0), None), uncounted);
    }
}
