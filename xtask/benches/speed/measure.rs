//! Times a command, and watches the machine while it runs.

use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const COMPILERS_AND_LINKERS: [&str; 6] = ["cc1", "clang", "ld", "lld", "x86_64-linux-gn", "llc"];

/// A command that has succeeded.
pub struct Run {
    pub seconds: f64,
    pub stdout: String,
    pub stderr: String,
}

/// What a command made the machine do.
#[derive(Default)]
pub struct Load {
    /// The share of all cores that was busy, in percent.
    pub busy: f64,
    pub most_compilers: usize,
    /// The peak resident size of the command's own process.
    pub peak_megabytes: u64,
}

/// Runs `command` and times it.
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
    let before = ticks()?;
    let start = Instant::now();
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let child = child.with_context(|| format!("cannot run {command:?}"))?;

    let id = child.id();
    let (stop, stopped) = mpsc::channel::<()>();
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
    let seconds = start.elapsed().as_secs_f64();
    let after = ticks()?;
    drop(stop);
    let load = watcher.join().ok().context("the watcher failed")?;

    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{stderr}"
    );
    let idle = (after.idle - before.idle) / (after.all - before.all);
    let busy = 100.0 * (1.0 - idle);
    Ok((
        Run {
            seconds,
            stdout,
            stderr,
        },
        Load { busy, ..load },
    ))
}

/// The clock ticks of all cores since the machine started.
struct Ticks {
    /// With the time spent waiting for the disk.
    idle: f64,
    all: f64,
}

fn ticks() -> Result<Ticks> {
    let stat = fs_err::read_to_string("/proc/stat")?;
    let fields = stat
        .split_whitespace()
        .skip(1)
        .take(8)
        .map(str::parse)
        .collect::<Result<Vec<f64>, _>>()?;
    Ok(Ticks {
        idle: fields[3] + fields[4],
        all: fields.iter().sum(),
    })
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

struct Process {
    parent: u32,
    is_compiling: bool,
}

/// A process and its ID, from its folder in `/proc`.
fn read_process(entry: std::fs::DirEntry) -> Option<(u32, Process)> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    // The line is `ID (NAME) STATE PARENT …`.
    let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let is_compiler = COMPILERS_AND_LINKERS
        .iter()
        .any(|start| name.starts_with(start));

    let process = Process {
        parent: rest.split(' ').nth(1)?.parse().ok()?,
        is_compiling: is_compiler && rest.starts_with('R'),
    };
    Some((id, process))
}

/// How many descendants of `top` compile or link. A driver that only waits for one is not counted.
fn compilers_below(top: u32) -> usize {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all: HashMap<u32, Process> = entries.filter_map(read_process).collect();

    let is_below = |id: u32| {
        let mut ancestors = std::iter::successors(Some(id), |id| Some(all.get(id)?.parent));
        ancestors.any(|ancestor| ancestor == top)
    };
    let has_child = |id: u32| all.values().any(|process| process.parent == id);
    all.iter()
        .filter(|(id, process)| process.is_compiling && is_below(**id) && !has_child(**id))
        .count()
}
