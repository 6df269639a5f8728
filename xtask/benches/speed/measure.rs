//! Times a command, and watches the machine while it runs.

use anyhow::{Context, Result, bail, ensure};
use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const COMPILERS_AND_LINKERS: [&str; 6] = ["cc1", "clang", "ld", "lld", "x86_64-linux-gn", "llc"];
const TICKS_A_SECOND: f64 = 100.0;

/// A command that has succeeded.
pub struct Run {
    pub seconds: f64,
    /// Of the whole machine, so that no process is missed.
    pub cpu_seconds: f64,
    pub stdout: String,
    pub stderr: String,
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:.0} s of CPU in {:.0} s",
            self.cpu_seconds, self.seconds
        )
    }
}

/// What a command made the machine do.
#[derive(Default)]
pub struct Load {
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
    let before = cpu_seconds()?;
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
    let after = cpu_seconds()?;
    drop(stop);
    let load = watcher.join().ok().context("the watcher failed")?;

    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{stderr}"
    );
    Ok((
        Run {
            seconds,
            cpu_seconds: after - before,
            stdout,
            stderr,
        },
        load,
    ))
}

/// How long all cores have worked since the machine started, without what a hypervisor took.
fn cpu_seconds() -> Result<f64> {
    let stat = fs_err::read_to_string("/proc/stat")?;
    let ticks = stat.split_whitespace().skip(1).take(7).map(str::parse);
    let [user, nice, system, _idle, _waiting, irq, soft_irq] =
        ticks.collect::<Result<Vec<f64>, _>>()?[..]
    else {
        bail!("/proc/stat has too few fields");
    };
    Ok((user + nice + system + irq + soft_irq) / TICKS_A_SECOND)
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
