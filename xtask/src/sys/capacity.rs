//! The cores, memory and disk that this process may use.

use crate::base::size::GIB;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// What a compile is taken to need when choosing the default number of jobs.
const MEMORY_PER_JOB: u64 = GIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub total: u64,
    pub available: u64,
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        line.strip_prefix(name)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

impl Memory {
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
        for line in read(root.join("proc/self/cgroup")).lines() {
            let (mount, group, [limit, usage, reclaimable]) =
                match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                    [_, "", group] => (
                        "",
                        group,
                        ["memory.max", "memory.current", "inactive_file "],
                    ),
                    [_, "memory", group] => (
                        "memory",
                        group,
                        [
                            "memory.limit_in_bytes",
                            "memory.usage_in_bytes",
                            "total_inactive_file ",
                        ],
                    ),
                    _ => continue,
                };
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                let folder = root.join("sys/fs/cgroup").join(mount).join(group);
                let Some(limit) = field(&read(folder.join(limit)), "") else {
                    continue;
                };
                let reclaimable =
                    field(&read(folder.join("memory.stat")), reclaimable).unwrap_or(0);
                let used = field(&read(folder.join(usage)), "")
                    .unwrap_or(0)
                    .saturating_sub(reclaimable);
                memory.total = memory.total.min(limit);
                memory.available = memory.available.min(limit.saturating_sub(used));
            }
        }
        memory
    }
}

/// Counts CPU affinity and cgroup quotas.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn default_jobs() -> usize {
    cores()
        .min((Memory::now().available / MEMORY_PER_JOB) as usize)
        .max(1)
}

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
