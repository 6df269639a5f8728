//! Other processes, as `/proc` shows them.

use super::Process;
use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Every process, with its parent.
fn with_parents() -> Vec<(Pid, Pid)> {
    let describe = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
        Some((Pid::from_raw(pid), Pid::from_raw(parent.parse().ok()?)))
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(describe).collect()
}

/// The children of any of `parents`.
pub(super) fn children(parents: &[Pid]) -> Vec<Pid> {
    let mut children = Vec::new();
    for (pid, parent) in with_parents() {
        if parents.contains(&parent) {
            children.push(pid);
        }
    }
    children
}

/// Stops `first` and all their descendants, and returns them.
///
/// A parent is stopped before its children are listed, so that it can start no more.
pub(super) fn stop_with_descendants(first: &[Pid]) -> Vec<Pid> {
    let mut stopped = Vec::new();
    let mut generation = first.to_vec();
    while !generation.is_empty() {
        for pid in &generation {
            kill(*pid, Signal::SIGSTOP).ok();
        }
        stopped.append(&mut generation);
        generation = children(&stopped);
        generation.retain(|pid| !stopped.contains(pid));
    }
    stopped
}

/// The entries of one of a process's lists, in which each ends with a zero byte.
fn read_list(pid: Pid, name: &str) -> Result<Vec<OsString>> {
    let bytes = fs_err::read(format!("/proc/{pid}/{name}"))?;
    let entries = bytes.split_inclusive(|byte| *byte == 0);
    Ok(entries
        .map(|entry| OsStr::from_bytes(&entry[..entry.len() - 1]).to_owned())
        .collect())
}

impl Process {
    /// The command in the arguments of the running shell script `pid`, with that script's folder
    /// and environment, less the variables in `dropped`.
    pub fn given_to_script(pid: Pid, dropped: &[&str]) -> Result<Self> {
        let words = read_list(pid, "cmdline")?;
        let [_shell, _script, program, arguments @ ..] = &words[..] else {
            anyhow::bail!("process {pid} was given no command");
        };

        let folder = fs_err::read_link(format!("/proc/{pid}/cwd"))?;
        let mut process = Self::new(program).args(arguments).dir(folder);
        process.env.clear();
        for variable in read_list(pid, "environ")? {
            let bytes = variable.as_bytes();
            let equals = memchr::memchr(b'=', bytes).context("a variable has no value")?;
            let name = str::from_utf8(&bytes[..equals])?;
            if !dropped.contains(&name) {
                process = process.env(name, OsStr::from_bytes(&bytes[equals + 1..]));
            }
        }
        Ok(process)
    }
}
