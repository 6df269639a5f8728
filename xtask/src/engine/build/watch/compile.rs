//! Runs one compiler command, or replays an earlier run that met the same files.
//!
//! Nothing here knows a compiler's options or trusts its dependency file. A run's inputs are all
//! the paths that it touched, the ones that it did not find included, and its outputs are all that
//! it wrote in the work folder.

use super::Compiles;
use super::misses::Misses;
use super::observer::Observer;
use super::record::{Made, Record, Records};
use super::states::{Depth, States};
use super::usage::Reader;
use crate::base::digest::Digest;
use crate::base::files;
use crate::sys::process::Process;
use crate::sys::process::trace::{Access, Tracer, Use};
use anyhow::Result;
use nix::unistd::Pid;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Instant;

/// How a precompiled header of Clang's begins.
const CLANG_PCH_MAGIC: &[u8] = b"CPCH";

/// How a command ended, and what it said.
#[derive(Default)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Adds what a later job of the same compile said. The first failure stands.
    pub fn add(&mut self, later: Self) {
        if self.status.success() {
            self.status = later.status;
        }
        self.stdout += &later.stdout;
        self.stderr += &later.stderr;
    }
}

/// One request of a launcher, which may take several commands.
pub struct Compile<'a> {
    pub settings: &'a Compiles,
    pub observer: &'a Observer,
    pub states: &'a States,
    /// The launcher's process group, which a build tool signals to stop a compile.
    pub group: Pid,
    pub reader: Reader,
}

/// The paths that a running command has touched.
#[derive(Default)]
struct Touched {
    /// By the path's bytes, which hash much faster than its components.
    inputs: HashMap<OsString, (Use, String)>,
    /// With whether each was there before.
    written: BTreeMap<PathBuf, bool>,
    /// It did what copying files cannot repeat, such as append to one.
    is_unrepeatable: bool,
}

impl Compile<'_> {
    /// Gives the result of `command`, from the cache if it can. `name` is for the log.
    pub fn cached(&self, command: &Process, name: Option<String>) -> Result<Finished> {
        let key = Digest::of_json(&(self.settings.context, command))?;
        let records = Records {
            folder: self.settings.cache.join(key.to_string()),
        };
        if let Some(record) = records.replay(|record| self.fits(record)) {
            self.report(&record);
            if name.is_some() {
                self.observer.note_reused();
            }
            return Ok(Finished {
                status: ExitStatus::default(),
                stdout: record.stdout,
                stderr: record.stderr,
            });
        }

        let started = Instant::now();
        let (finished, touched) = self.trace(command)?;
        if finished.status.success() {
            if let Some(record) = self.record(command, touched, &finished) {
                // A cache that is full or read-only only costs time.
                records.add(&record).ok();
            }
            if let Some(name) = name {
                self.observer.note_compiled(name, started.elapsed());
            }
        }
        Ok(finished)
    }

    /// Runs a command that is too quick to be worth a record.
    pub fn uncached(&self, command: &Process) -> Result<Finished> {
        Ok(self.trace(command)?.0)
    }

    fn state(&self, path: &Path, kind: Use) -> String {
        self.states.of(path, || match kind {
            Use::Look => Depth::Kind,
            _ if self.observer.settings.is_own(path) => Depth::Content,
            _ => Depth::Stamp,
        })
    }

    fn fits(&self, record: &Record) -> bool {
        let mut inputs = record.inputs.iter();
        inputs.all(|(path, kind, state)| self.state(path, *kind) == *state)
    }

    /// Tells the observer of a replayed run's accesses.
    fn report(&self, record: &Record) {
        for (path, kind, state) in &record.inputs {
            // Of files that are not there, only programs matter to it.
            if !state.is_empty() || *kind != Use::Read {
                self.observer.saw_compile(path, *kind, self.reader);
            }
        }
        for (path, _) in &record.outputs {
            self.observer.saw_compile(path, Use::Write, self.reader);
        }
    }

    fn trace(&self, command: &Process) -> Result<(Finished, Touched)> {
        let folder = self.observer.settings.layout.watch();
        let stdout = tempfile::tempfile_in(&folder)?;
        let stderr = tempfile::tempfile_in(&folder)?;
        let tracer = Tracer {
            with_looks: true,
            output: Some([stdout.try_clone()?, stderr.try_clone()?]),
            group: Some(self.group),
        };

        let mut touched = Touched::default();
        let misses = Misses::new(&folder)?;
        let traced = tracer.run(&misses.fill_from(command), &mut |access| {
            if !misses.owns(access.path) {
                self.note(&mut touched, access);
            }
        })?;
        for path in misses.paths()? {
            self.note_miss(&mut touched, &path);
        }
        if !traced.is_complete {
            touched.is_unrepeatable = true;
            self.observer.note_gap();
        }
        for path in touched.written.keys() {
            self.observer.saw_compile(path, Use::Write, self.reader);
        }

        let finished = Finished {
            status: traced.status,
            stdout: read_back(stdout)?,
            stderr: read_back(stderr)?,
        };
        Ok((finished, touched))
    }

    /// Takes a path's state while the command waits to use it.
    fn note(&self, touched: &mut Touched, access: &Access) {
        let settings = &self.observer.settings;
        let kind = access.kind;
        if settings.ignores(access.path) {
            return;
        }
        let path = tidy(access.path);
        if touched.written.contains_key(&path) {
            return;
        }

        if matches!(kind, Use::Write | Use::Update) {
            touched.is_unrepeatable |= kind == Use::Update && settings.is_own(&path);
            // To look before writing is no use of what was there.
            if let Some((Use::Look, _)) = touched.inputs.get(path.as_os_str()) {
                touched.inputs.remove(path.as_os_str());
            }
            let was_there = path.symlink_metadata().is_ok();
            touched.written.insert(path, was_there);
            return;
        }

        let is_known = match touched.inputs.get(path.as_os_str()) {
            Some((known, _)) => *known != Use::Look || kind == Use::Look,
            None => false,
        };
        if !is_known {
            let state = self.state(&path, kind);
            if !state.is_empty() || kind != Use::Read {
                self.observer.saw_compile(&path, kind, self.reader);
            }
            touched.inputs.insert(path.into(), (kind, state));
        }
    }

    /// Notes a path at which the command found nothing, at some time during its run.
    fn note_miss(&self, touched: &mut Touched, path: &Path) {
        if self.observer.settings.ignores(path) {
            return;
        }
        let nothing = (Use::Read, String::new());
        if let Some((_, state)) = touched.inputs.insert(tidy(path).into(), nothing) {
            // At another time it found something there.
            touched.is_unrepeatable |= !state.is_empty();
        }
    }

    /// The record of a run that has just ended. `None` if a replay might not equal another run.
    fn record(&self, command: &Process, touched: Touched, finished: &Finished) -> Option<Record> {
        if touched.is_unrepeatable {
            return None;
        }

        let mut outputs = Vec::new();
        for (path, was_there) in touched.written {
            if !self.observer.settings.is_own(&path) {
                continue;
            }
            match path.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => outputs.push((path, Made::Folder)),
                Ok(metadata) if metadata.is_file() && !holds_times(command, &path) => {
                    let file = Made::File {
                        size: metadata.len(),
                        executable: files::is_executable(&metadata),
                    };
                    outputs.push((path, file));
                }
                // It was a temporary file.
                Err(_) if !was_there => {}
                _ => return None,
            }
        }

        let mut inputs = Vec::new();
        for (path, (kind, state)) in touched.inputs {
            inputs.push((PathBuf::from(path), kind, state));
        }
        inputs.sort_unstable_by(|one, other| one.0.as_os_str().cmp(other.0.as_os_str()));
        let record = Record {
            inputs,
            outputs,
            stdout: finished.stdout.clone(),
            stderr: finished.stderr.clone(),
        };
        // Another job may have been writing one of the inputs meanwhile.
        (!record.outputs.is_empty() && self.fits(&record)).then_some(record)
    }
}

/// `path` without `.` and doubled slashes. A `..` stays, since it may follow a link.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::with_capacity(path.as_os_str().len());
    tidy.extend(path.components());
    tidy
}

/// Whether `output` holds its inputs' modification times, and is refused once those differ.
fn holds_times(command: &Process, output: &Path) -> bool {
    let mut arguments = command.arguments().iter();
    !arguments.any(|argument| argument == "-fno-pch-timestamp")
        && files::map(output).is_ok_and(|bytes| bytes.starts_with(CLANG_PCH_MAGIC))
}

fn read_back(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
