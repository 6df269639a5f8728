//! The cores, memory and disk that this process may use.

use crate::base::size::GIB;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// What a compile is taken to need when choosing the default number of jobs.
const MEMORY_PER_JOB: u64 = GIB;

/// Bytes of memory: in all, and those that could be used now without swapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub total: u64,
    pub available: u64,
}

/// The number after `name` on the first line that has one.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        line.strip_prefix(name)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

/// Where one version of cgroups keeps its figures for memory.
struct CgroupFiles {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The line of `memory.stat` for the page cache that counts as used, but can be dropped.
    reclaimable: &'static str,
}

const CGROUP_V1: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: "total_inactive_file ",
};

const CGROUP_V2: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: "inactive_file ",
};

impl Memory {
    /// The figures for this process at this moment.
    pub fn now() -> Self {
        Self::below(Path::new("/"))
    }

    /// The machine's memory, or less where a cgroup that we are in sets a limit.
    fn below(root: &Path) -> Self {
        let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
        let info = read(root.join("proc/meminfo"));
        let bytes = |name| field(&info, name).map_or(u64::MAX, |kib| kib.saturating_mul(1024));
        let mut memory = Self {
            total: bytes("MemTotal:"),
            available: bytes("MemAvailable:"),
        };

        // Each line is `ID:CONTROLLERS:PATH`, and version 2 names no controllers.
        for line in read(root.join("proc/self/cgroup")).lines() {
            let (files, own_group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", group] => (CGROUP_V2, group),
                [_, "memory", group] => (CGROUP_V1, group),
                _ => continue,
            };

            for group in Path::new(own_group.trim_start_matches('/')).ancestors() {
                let folder = root.join(files.mount).join(group);
                let number = |file, name| field(&read(folder.join(file)), name);
                let Some(limit) = number(files.limit, "") else {
                    continue;
                };
                let usage = number(files.usage, "").unwrap_or(0);
                let reclaimable = number("memory.stat", files.reclaimable).unwrap_or(0);
                let used = usage.saturating_sub(reclaimable);

                memory.total = memory.total.min(limit);
                memory.available = memory.available.min(limit.saturating_sub(used));
            }
        }
        memory
    }
}

/// The cores that this process may use, given its CPU affinity and cgroup quota.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The jobs that keep this machine's cores busy, or fewer if memory is short.
pub fn default_jobs() -> usize {
    jobs_for(cores(), Memory::now().available)
}

/// One job more than the cores. Ninja 1.13 takes a freed token only when one of its own commands
/// ends, so without a spare job a core would idle beside each long compile.
fn jobs_for(cores: usize, memory: u64) -> usize {
    let affordable = (memory / MEMORY_PER_JOB) as usize;
    (cores + 1).min(affordable).max(1)
}

/// The bytes that an ordinary user can still write to the file system of `path`.
pub fn free_disk(path: &Path) -> Result<u64> {
    let stats = nix::sys::statvfs::statvfs(path)?;
    Ok(stats
        .blocks_available()
        .saturating_mul(stats.fragment_size()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_has_a_spare_job_if_memory_allows() {
        assert_eq!(jobs_for(16, 64 * GIB), 17);
        assert_eq!(jobs_for(16, 8 * GIB), 8);
        assert_eq!(jobs_for(16, GIB / 2), 1);
    }

    #[test]
    fn the_tightest_enclosing_cgroup_bounds_memory() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 900 kB\n"),
            ("proc/self/cgroup", "0::/outer/inner\n"),
            ("sys/fs/cgroup/outer/inner/memory.max", "max\n"),
            ("sys/fs/cgroup/outer/memory.max", "5000\n"),
            ("sys/fs/cgroup/outer/memory.current", "3000\n"),
            (
                "sys/fs/cgroup/outer/memory.stat",
                "anon 1\ninactive_file 1000\n",
            ),
        ] {
            crate::base::files::write(&root.path().join(path), text, false).unwrap();
        }
        assert_eq!(
            Memory::below(root.path()),
            Memory {
                total: 5000,
                available: 3000
            }
        );
    }
}
