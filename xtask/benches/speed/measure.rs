//! Times a command, and watches the machine while it runs.

use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const COMPILERS_AND_LINKERS: [&str; 6] = ["cc1", "clang", "ld", "lld", "x86_64-linux-gn", "llc"];

pub struct Run {
    pub seconds: f64,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Default)]
pub struct Load {
    /// The share of all cores that was busy, in percent.
    pub busy: f64,
    pub most_compilers: usize,
    /// The peak resident size of the command's own process.
    pub peak_megabytes: u64,
}

pub fn run(command: &mut Command) -> Result<Run> {
    Ok(watch(command, Duration::MAX)?.0)
}

/// The median time of `count` runs, each of the command that `prepare` gives.
pub fn median(count: usize, mut prepare: impl FnMut() -> Result<Command>) -> Result<f64> {
    let mut times = (0..count)
        .map(|_| Ok(run(&mut prepare()?)?.seconds))
        .collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[count / 2])
}

/// Runs `command`, and looks at its processes after each `interval`.
pub fn watch(command: &mut Command, interval: Duration) -> Result<(Run, Load)> {
    let (before, start) = (ticks()?, Instant::now());
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let child = child.with_context(|| format!("cannot run {command:?}"))?;
    let (id, (stop, stopped)) = (child.id(), mpsc::channel::<()>());
    let watcher = std::thread::spawn(move || {
        let mut load = Load::default();
        while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            load.most_compilers = load.most_compilers.max(compilers_below(id));
            load.peak_megabytes = load
                .peak_megabytes
                .max(peak_kilobytes(id).unwrap_or(0) * 1024 / 1_000_000);
        }
        load
    });
    let output = child.wait_with_output()?;
    let (seconds, after) = (start.elapsed().as_secs_f64(), ticks()?);
    drop(stop);
    let load = watcher.join().ok().context("the watcher failed")?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{stderr}"
    );
    let busy = 100.0 * (1.0 - (after.0 - before.0) / (after.1 - before.1));
    Ok((
        Run {
            seconds,
            stdout,
            stderr,
        },
        Load { busy, ..load },
    ))
}

/// The clock ticks of all cores: idle or waiting for the disk, and in all.
fn ticks() -> Result<(f64, f64)> {
    let stat = fs_err::read_to_string("/proc/stat")?;
    let fields = stat
        .split_whitespace()
        .skip(1)
        .take(8)
        .map(str::parse)
        .collect::<Result<Vec<f64>, _>>()?;
    Ok((fields[3] + fields[4], fields.iter().sum()))
}

fn peak_kilobytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// How many descendants of `top` compile or link. A driver that only waits for one is not counted.
fn compilers_below(top: u32) -> usize {
    let read = |entry: std::fs::DirEntry| {
        let id: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let is_compiler = COMPILERS_AND_LINKERS.iter().any(|it| name.starts_with(it));
        Some((
            id,
            (
                rest.split(' ').nth(1)?.parse::<u32>().ok()?,
                is_compiler && rest.starts_with('R'),
            ),
        ))
    };
    let all: HashMap<_, _> = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(read)
        .collect();
    let is_below =
        |id: u32| std::iter::successors(Some(id), |id| Some(all.get(id)?.0)).any(|it| it == top);
    let has_child = |id: u32| all.values().any(|(parent, _)| *parent == id);
    all.iter()
        .filter(|(id, (_, is_compiling))| *is_compiling && is_below(**id) && !has_child(**id))
        .count()
}
