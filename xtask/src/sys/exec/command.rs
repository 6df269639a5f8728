//! Runs a command that was taken over, or replays an earlier run that met the same files.

use super::cache::{Made, Record, Records};
use super::observer::Observer;
use super::runner::Runner;
use super::trace::{Placeholder, Session, Start};
use super::{Caching, hip};
use crate::base::digest::Digest;
use crate::base::size::MIB;
use crate::base::sync::locked;
use crate::base::{files, paths};
use crate::sys::process::Process;
use anyhow::{Result, ensure};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::time::Instant;

/// They say how many jobs may run, and where make prints. Neither is in any key.
const UNKEYED_VARIABLES: [&str; 4] = ["MAKEFLAGS", "MFLAGS", "MAKE_TERMERR", "MAKE_TERMOUT"];
/// A command that prints more is not recorded. The warnings of one file of templates can take megabytes.
const MOST_PRINTED: usize = 32 * MIB as usize;
/// How a precompiled header of Clang's begins.
const CLANG_PCH_MAGIC: &[u8] = b"CPCH";

/// A command that is ours to run. The process that was started for it waits to be told how it ended.
pub struct Command {
    pub runner: &'static Runner,
    pub caching: &'static Caching,
    pub process: Process,
    pub is_compile: bool,
    /// Its process group, which a build tool signals to stop it.
    pub group: Pid,
    /// Its stdout and, if that is elsewhere, its stderr. The build tool waits for them to close.
    pub streams: Mutex<Vec<File>>,
    pub placeholder: Placeholder,
}

impl Command {
    /// Does what it was started for, and has the process that waits end in the same way.
    pub fn answer(self) {
        let status = match self.is_compile {
            true => self.compile(),
            false => self.cached(&self.process, None),
        };
        self.end(status.unwrap_or_else(|error| {
            self.complain(&format!("error: {error:#}\n"));
            ExitStatus::from_raw(1 << 8)
        }));
    }

    fn end(&self, status: ExitStatus) {
        locked(&self.streams).clear();
        self.placeholder.end(status);
    }

    /// Writes `text` to the command's stderr.
    pub fn complain(&self, text: &str) {
        if let Some(mut stderr) = locked(&self.streams).last() {
            stderr.write_all(text.as_bytes()).ok();
        }
    }

    fn compile(&self) -> Result<ExitStatus> {
        // Only hipcc reads it, and has by now turned it into arguments.
        let process = self.process.clone().without_env(&[hip::HIPCC_TARGETS]);
        let words = process.arguments();
        let option = words.iter().rposition(|word| word == "-o");
        let output = option.and_then(|place| words.get(place + 1));
        let source = (words.iter()).rfind(|word| !word.as_encoded_bytes().starts_with(b"-"));
        let path = process.resolve(output.or(source).cloned().unwrap_or_default());
        let path = paths::normalise(&path).unwrap_or(path);
        let name = paths::relative(&self.runner.folder, &path);
        let name = name.to_string_lossy();

        if output.is_some() && hip::is_hip(&process) {
            return hip::run(self, process, &name);
        }
        self.cached(&process, Some(&name))
    }

    /// Gives the result of `process`, from the cache if it can. A compile has a `name` for the log.
    pub fn cached(&self, process: &Process, name: Option<&str>) -> Result<ExitStatus> {
        let runner = self.runner;
        let streams = locked(&self.streams).len();
        let keyed = process.clone().without_env(&UNKEYED_VARIABLES);
        let records = Records {
            cache: &runner.cache,
            command: Digest::of_json(&(self.caching.context, streams, keyed))?,
        };
        if !self.caching.replays {
            records.forget();
        } else if self.replay(&records, name)? {
            return Ok(ExitStatus::default());
        }
        ensure!(name.is_none() || self.caching.compiles, "left to compile");

        let started = Instant::now();
        let mut observer = Observer::new(runner, true, !self.is_compile);
        let streams: io::Result<_> = locked(&self.streams).iter().map(File::try_clone).collect();
        let (status, printed) = self.trace(process, &mut observer, streams?)?;
        if !status.success() {
            return Ok(status);
        }

        if let Some(name) = name {
            let seconds = started.elapsed().as_secs_f32();
            let compiled = &mut locked(&runner.observed).compiled;
            compiled.push((name.to_owned(), seconds));
        }
        // A cache that is full or read-only only costs time.
        if let Some(record) = self.record(process, observer, printed)
            && let Ok(name) = records.add(&record, &runner.bounds.work)
        {
            locked(&runner.observed).records.insert(name);
        }
        Ok(status)
    }

    /// Runs a command that is too quick to be worth a record, and returns what it printed.
    pub fn ask(&self, process: &Process) -> Result<(ExitStatus, String)> {
        let mut observer = Observer::new(self.runner, false, false);
        let (status, printed) =
            self.trace(process, &mut observer, vec![File::create("/dev/null")?])?;
        Ok((status, String::from_utf8_lossy(&printed.concat()).into()))
    }

    /// Returns whether there was a record to replay.
    fn replay(&self, records: &Records, name: Option<&str>) -> Result<bool> {
        let runner = self.runner;
        let fits = |record: &Record| {
            let mut inputs = record.inputs.iter();
            inputs.all(|(path, input)| runner.still_holds(path, input))
        };
        let Some((file, record, bytes)) = records.find(fits) else {
            return Ok(false);
        };
        record.restore(&bytes, &runner.bounds)?;
        for (mut stream, text) in locked(&self.streams).iter().zip(&record.printed) {
            stream.write_all(text.as_bytes()).ok();
        }

        for (path, input) in &record.inputs {
            runner.note_input(path, input.need);
        }
        let mut observed = locked(&runner.observed);
        observed.records.insert(file);
        match name {
            Some(_) => observed.replayed_compiles += 1,
            None => observed.replayed_others += 1,
        }
        Ok(true)
    }

    /// Runs `process`, and returns what it printed into each of `streams`.
    fn trace(
        &self,
        process: &Process,
        observer: &mut Observer,
        streams: Vec<File>,
    ) -> Result<(ExitStatus, Vec<Vec<u8>>)> {
        let mut writers = Vec::new();
        let mut copiers = Vec::new();
        for stream in streams {
            let (reader, writer) = io::pipe()?;
            writers.push(writer);
            // The messages of a compile's jobs would be mixed up if each came as it was written.
            let is_live = !self.is_compile;
            copiers.push(std::thread::spawn(move || copy(reader, stream, is_live)));
        }

        let start = Start {
            output: writers,
            group: Some(self.group),
            landlock: self.runner.landlock.as_ref(),
            skips_looks: false,
        };
        let mut session = Session::start(process, start)?;
        let status = session.follow(observer)?;
        if session.has_others() && !self.is_compile {
            // It left something running, which later commands may need.
            observer.is_repeatable = false;
            self.end(status);
        }
        session.follow_others(observer)?;

        let printed = copiers.into_iter().filter_map(|copier| copier.join().ok());
        Ok((status, printed.collect()))
    }

    /// `None` if a replay might not equal another run.
    fn record(&self, process: &Process, run: Observer, printed: Vec<Vec<u8>>) -> Option<Record> {
        let (inputs, outputs) = run.finish()?;
        // Such a header holds its inputs' times, and is refused once those differ.
        let holds_times = |(path, made): (_, &Made)| {
            let bytes = || files::map(&self.runner.bounds.work.join(path));
            matches!(made, Made::File { .. })
                && bytes().is_ok_and(|bytes| bytes.starts_with(CLANG_PCH_MAGIC))
                && !process.to_string().contains("-fno-pch-timestamp")
        };
        if outputs.iter().any(holds_times) || printed.iter().any(|all| all.len() > MOST_PRINTED) {
            return None;
        }
        let printed = printed.into_iter().map(String::from_utf8);
        Some(Record {
            inputs,
            outputs,
            printed: printed.collect::<Result<_, _>>().ok()?,
        })
    }
}

/// Passes what a command prints on to `stream`, and returns it, or enough to show that it is too much.
fn copy(mut reader: PipeReader, mut stream: File, is_live: bool) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = reader.read(&mut buffer) {
        if !is_live || kept.len() <= MOST_PRINTED {
            kept.extend(&buffer[..count]);
        }
        // When its reader has gone, the command is to notice.
        if is_live && stream.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    if !is_live {
        stream.write_all(&kept).ok();
    }
    kept
}
