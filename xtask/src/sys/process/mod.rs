//! The one place that starts programs. Each starts from an empty environment and dies with Quarry.

mod family;
pub mod sandbox;
mod signals;
pub mod supervisor;
pub mod trace;

pub use signals::{end_builds, stop_on_signals};

use crate::base::error::bullets;
use crate::base::sync::locked;
use std::fmt;

use crate::sys::cache::lock::Lock;
use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sandbox::Sandbox;
use signals::SUPERVISORS;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use supervisor::Job;

/// The `PATH` that every program starts with.
pub const SYSTEM_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";
/// This program, even after its file has been replaced by a newer build.
pub const SELF: &str = "/proc/self/exe";
const MAX_LINE_BYTES: u64 = 1 << 20;

/// A command to run, with its whole environment.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Process {
    program: OsString,
    args: Vec<OsString>,
    env: BTreeMap<String, OsString>,
    dir: Option<PathBuf>,
    input: Option<PathBuf>,
    reports_usage: bool,
    /// The settings of the watcher that a supervisor runs it under.
    watch: Option<serde_json::Value>,
}

impl Process {
    /// `program`, with no arguments and only `PATH` and `LC_ALL` set.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let process = Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            env: BTreeMap::new(),
            dir: None,
            input: None,
            reports_usage: false,
            watch: None,
        };
        process.env("PATH", SYSTEM_PATH).env("LC_ALL", "C.UTF-8")
    }

    /// For a program of the user's own, which expects the user's environment.
    pub fn with_our_environment(program: impl AsRef<OsStr>) -> Self {
        let variables = std::env::vars_os();
        let named = variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        Self {
            env: named.collect(),
            ..Self::new(program)
        }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.to_owned(), value.as_ref().into());
        self
    }

    /// Whether the variable `name` is set.
    pub fn has_env(&self, name: &str) -> bool {
        self.env.contains_key(name)
    }

    /// Passes on those of our own variables that are named and set.
    pub fn inherit(mut self, names: &[&str]) -> Self {
        for name in names {
            if let Some(value) = std::env::var_os(name) {
                self = self.env(name, value);
            }
        }
        self
    }

    /// Sets the folder that it runs in.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().into());
        self
    }

    /// A file for `output` and `read` to give the program as its stdin.
    pub fn input(mut self, file: impl AsRef<Path>) -> Self {
        self.input = Some(file.as_ref().into());
        self
    }

    /// Makes `supervised` end a successful run's output with the time and memory that it took.
    pub fn reporting_usage(self) -> Self {
        Self {
            reports_usage: true,
            ..self
        }
    }

    /// Makes a supervisor hand it to the watcher, with these `settings`.
    pub fn watched(self, settings: serde_json::Value) -> Self {
        Self {
            watch: Some(settings),
            ..self
        }
    }

    /// Whether it is to run under a watcher.
    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// Whether it is told of a jobserver to take its jobs from.
    pub fn joins_jobserver(&self) -> bool {
        let flags = self.env.get("MAKEFLAGS");
        flags.is_some_and(|flags| flags.to_string_lossy().contains("--jobserver-auth"))
    }

    /// The arguments, without the program.
    pub fn arguments(&self) -> &[OsString] {
        &self.args
    }

    /// `path` as the program would understand it, from its folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.clone().unwrap_or_default().join(path)
    }

    /// Another program, with no arguments, in the same environment.
    pub fn instead(self, program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            ..self
        }
    }

    fn command(&self, on_our_death: Signal) -> Command {
        #[expect(clippy::disallowed_methods, reason = "this is the one place")]
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env);
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }

        // The signal is sent when the starting thread ends, so that thread waits for the child.
        let prepare = move || {
            nix::sys::signal::SigSet::empty().thread_set_mask()?;
            Ok(nix::sys::prctl::set_pdeathsig(on_our_death)?)
        };
        // SAFETY: both calls are plain system calls, which are allowed between fork and exec.
        unsafe { command.pre_exec(prepare) };
        command
    }

    fn cannot_start(&self) -> String {
        format!("cannot run {}", self.program.display())
    }

    /// Runs the program to its end, and returns its status and all that it printed.
    pub fn output(&self) -> Result<Output> {
        let input = self.input.as_ref().map(std::fs::File::open).transpose()?;
        self.command(Signal::SIGKILL)
            .stdin(input.map_or(Stdio::null(), Stdio::from))
            .output()
            .with_context(|| self.cannot_start())
    }

    /// What the program prints, or an error that holds its complaints.
    pub fn read(&self) -> Result<String> {
        let output = self.output()?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let said = if stderr.trim().is_empty() {
                &stdout
            } else {
                &stderr
            };
            bail!(
                "`{self}` failed ({}):{}",
                output.status,
                bullets(said.trim().lines())
            );
        }
        Ok(stdout.into_owned())
    }

    /// Runs on the user's terminal. Its output goes to stderr, which keeps stdout for results.
    pub fn attached(&self) -> Result<ExitStatus> {
        self.command(Signal::SIGTERM)
            .stdout(std::io::stderr())
            .status()
            .with_context(|| self.cannot_start())
    }

    /// Runs with our own stdin, stdout and stderr.
    pub fn in_foreground(&self) -> Result<ExitStatus> {
        self.command(Signal::SIGTERM)
            .status()
            .with_context(|| self.cannot_start())
    }

    /// Runs as a build command does, but with our own stdin, stdout and stderr.
    pub fn interactive(&self, sandbox: Option<&Sandbox>, lock: &Lock) -> Result<ExitStatus> {
        // The supervisor's own stdin carries the job.
        let stdin = std::io::stdin().as_fd().try_clone_to_owned()?;
        let input = stdin.as_raw_fd();
        let lock = lock.as_raw_fd();
        let job = Job {
            process: self.clone(),
            sandbox: sandbox.cloned(),
            parent: std::process::id(),
            lock: Some(lock),
            input: Some(input),
        };
        let mut command = supervisor_command();
        let inherit = move || {
            supervisor::set_inherited(lock, true)?;
            supervisor::set_inherited(input, true)
        };
        // SAFETY: fcntl is allowed between fork and exec, and both files are open until we return.
        unsafe { command.pre_exec(inherit) };
        let mut child = command
            .stdin(Stdio::piped())
            .spawn()
            .with_context(|| self.cannot_start())?;
        let sent = serde_json::to_writer(
            child.stdin.take().context("the supervisor has no input")?,
            &job,
        );
        let status = child.wait()?;
        Ok(sent.map(|()| status)?)
    }

    /// Runs a build command, handing each line of its output to `on_line`. Nothing that it
    /// started outlives it or us, and `lock` stays held until the last of them is gone.
    pub fn supervised(
        &self,
        sandbox: Option<&Sandbox>,
        lock: Option<&Lock>,
        on_line: impl FnMut(&str) -> Result<()>,
    ) -> Result<ExitStatus> {
        let lock = lock.map(|lock| lock.as_raw_fd());
        let job = Job {
            process: self.clone(),
            sandbox: sandbox.cloned(),
            parent: std::process::id(),
            lock,
            input: None,
        };
        let (reader, writer) = std::io::pipe()?;
        let mut command = supervisor_command();

        // In a group of its own, it survives a signal to ours for long enough to clean up.
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        if let Some(lock) = lock {
            // SAFETY: fcntl is allowed between fork and exec, and `lock` is borrowed until we
            // return.
            unsafe { command.pre_exec(move || supervisor::set_inherited(lock, true)) };
        }

        let (mut child, pid) = {
            let mut supervisors = locked(&SUPERVISORS);
            let child = command.spawn().with_context(|| self.cannot_start())?;
            let pid = Pid::from_raw(child.id() as i32);
            supervisors.push(pid);
            (child, pid)
        };
        // It holds the pipe's other end, which must close for the reading to end.
        drop(command);

        let followed = send_job(&mut child, &job).and_then(|()| read_lines(&reader, on_line));
        if followed.is_err() {
            kill(pid, Signal::SIGTERM).ok();
        }
        locked(&SUPERVISORS).retain(|other| *other != pid);
        let status = child.wait()?;
        followed.map(|()| status)
    }
}

/// The command that starts this program as a supervisor.
fn supervisor_command() -> Command {
    Process::new(SELF)
        .arg(supervisor::COMMAND)
        .command(Signal::SIGTERM)
}

/// Writes `job` to a supervisor's stdin, and closes that.
fn send_job(supervisor: &mut Child, job: &Job) -> Result<()> {
    let mut stdin = supervisor
        .stdin
        .take()
        .context("the supervisor has no input")?;
    Ok(stdin.write_all(&serde_json::to_vec(job)?)?)
}

/// Hands each line of `output` to `on_line`. A very long one comes in pieces.
fn read_lines(output: impl Read, mut on_line: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut reader = BufReader::new(output);
    let mut line = Vec::new();
    loop {
        line.clear();
        let mut piece = reader.by_ref().take(MAX_LINE_BYTES);
        if piece.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        on_line(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']))?;
    }
}

/// The command as it would be typed in a shell.
impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = [&self.program]
            .into_iter()
            .chain(&self.args)
            .map(|word| word.to_string_lossy())
            .collect();
        let line = shlex::try_join(words.iter().map(AsRef::as_ref));
        f.write_str(&line.unwrap_or_else(|_| words.join(" ")))
    }
}
