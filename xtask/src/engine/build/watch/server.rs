//! Answers the launchers of one build command, each on a thread of its own.

use super::compile::{Compile, Finished};
use super::hip;
use super::observer::Observer;
use super::states::States;
use crate::base::paths;
use crate::sys::process::Process;
use anyhow::{Context, Result};
use nix::sys::stat::Mode;
use nix::unistd::Pid;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Variables that differ from run to run. A compiler does not get them, so its key needs none.
const PASSING_VARIABLES: [&str; 9] = [
    "MAKEFLAGS",
    "MAKELEVEL",
    "MAKE_TERMERR",
    "MFLAGS",
    "OLDPWD",
    "PS1",
    "SHLVL",
    "TERM",
    "_",
];
/// The answer that has a launcher run its command by itself.
const RUN_IT_YOURSELF: &str = "exec \"$@\"\n";

struct Server {
    observer: Arc<Observer>,
    states: States,
}

/// Begins to answer launchers, until this process ends.
pub fn start(observer: Arc<Observer>) -> Result<()> {
    let path = observer.settings.layout.watch().join("requests");
    nix::unistd::mkfifo(&path, Mode::S_IRWXU)
        .with_context(|| format!("cannot make the fifo {}", path.display()))?;
    // With a writer of its own, the fifo does not end when a launcher closes it.
    let requests = File::options().read(true).write(true).open(&path)?;

    let server = Arc::new(Server {
        observer,
        states: States::default(),
    });
    std::thread::spawn(move || {
        for line in BufReader::new(requests).lines().map_while(Result::ok) {
            if let Ok(launcher) = line.parse() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(Pid::from_raw(launcher)));
            }
        }
    });
    Ok(())
}

impl Server {
    fn answer(&self, launcher: Pid) {
        let script = self.serve(launcher).unwrap_or_else(|error| {
            format!("{}exit 1\n", print(&format!("error: {error:#}\n"), 2))
        });

        let folder = self.observer.settings.layout.watch();
        let path = folder.join(launcher.to_string());
        // If this fails, the launcher is gone.
        if let Ok(mut reply) = File::options().write(true).open(&path) {
            std::fs::remove_file(&path).ok();
            reply.write_all(script.as_bytes()).ok();
        }
    }

    /// Does what the launcher was started for, and returns the shell code that ends it.
    fn serve(&self, launcher: Pid) -> Result<String> {
        let observer = &*self.observer;
        let (Ok(command), Some(settings)) = (
            Process::given_to_script(launcher, &PASSING_VARIABLES),
            &observer.settings.compiles,
        ) else {
            return Ok(RUN_IT_YOURSELF.to_owned());
        };
        if !self.is_plain_compile(&command) {
            return Ok(RUN_IT_YOURSELF.to_owned());
        }

        let output = output_of(&command);
        let name = self.name(&command, output.as_ref());
        let compile = Compile {
            settings,
            observer,
            states: &self.states,
            group: nix::unistd::getpgid(Some(launcher))?,
            reader: observer.reader(&name),
        };
        let finished = if output.is_some() && hip::is_hip(&command) {
            hip::run(&compile, command, &name)?
        } else {
            compile.cached(&command, Some(name))?
        };
        if !finished.status.success() {
            observer.note_failed();
            if let Some(output) = &output {
                self.remove_half_made(output)?;
            }
        }
        Ok(ending(&finished))
    }

    /// Removes the output of a failed compile, since make would take half an object for a whole
    /// one. `-o` can name anything, so only a file that really is in the work folder goes.
    fn remove_half_made(&self, output: &Path) -> Result<()> {
        let work = self.observer.settings.layout.root.canonicalize()?;
        let folder = paths::parent(output).canonicalize();
        if folder.is_ok_and(|folder| folder.starts_with(work)) && output.is_file() {
            fs_err::remove_file(output)?;
        }
        Ok(())
    }

    /// Whether `command` compiles, with no input or output that is not a file.
    fn is_plain_compile(&self, command: &Process) -> bool {
        let settings = &self.observer.settings;
        let is_not_file = |word: &str| {
            let is_stream = word.starts_with("/dev/") || word.starts_with("/proc/");
            // `-march=native` asks the processor.
            word == "-"
                || word.ends_with("=native")
                || (is_stream && !settings.is_own(word.as_ref()))
        };
        let arguments = command.arguments();
        arguments.iter().any(|word| word == "-c")
            && arguments
                .iter()
                .all(|word| word.to_str().is_some_and(|word| !is_not_file(word)))
    }

    /// What the log calls a compile: its output, or else its last argument, from the build folder.
    fn name(&self, command: &Process, output: Option<&PathBuf>) -> String {
        let last = command.arguments().last().cloned().unwrap_or_default();
        let path = output.cloned().unwrap_or_else(|| command.resolve(last));
        let path = paths::normalise(&path).unwrap_or(path);
        let build = self.observer.settings.layout.build();
        paths::relative(&build, &path).display().to_string()
    }
}

fn output_of(command: &Process) -> Option<PathBuf> {
    let mut pairs = command.arguments().windows(2);
    Some(command.resolve(&pairs.rfind(|pair| pair[0] == "-o")?[1]))
}

/// Shell code that says what the compiler said, and ends as it ended.
fn ending(finished: &Finished) -> String {
    let mut script = print(&finished.stdout, 1) + &print(&finished.stderr, 2);
    if let Some(signal) = finished.status.signal() {
        script += &format!("kill -{signal} $$\n");
    }
    script + &format!("exit {}\n", finished.status.code().unwrap_or(1))
}

/// Shell code that writes `text` to the descriptor `stream`.
fn print(text: &str, stream: u8) -> String {
    if text.is_empty() {
        return String::new();
    }
    // Only a zero byte cannot be quoted.
    let text = text.replace('\0', "");
    let quoted = shlex::try_quote(&text).unwrap_or_default();
    format!("printf %s {quoted} >&{stream}\n")
}
