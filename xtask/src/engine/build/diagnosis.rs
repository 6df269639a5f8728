//! Finds the first real error in a build's output, and what to try next.

use crate::base::error::DISK_FULL_HELP;
use crate::sys::exec::supervisor::KILLED;
use std::collections::VecDeque;

/// A proxy scheme that no client knows. Without a sandbox it stops those that honour proxies.
pub const NO_NETWORK: &str = "builds-have-no-network";

const EXCERPT_LINES: usize = 12;
/// A longer line is a command or data, and too costly to search for every cause.
const LONGEST_MESSAGE_BYTES: usize = 2000;
const ERROR_SIGNS: [&str; 7] = [
    "CMake Error",
    "error:",
    "Error:",
    "ERROR:",
    "undefined reference",
    ": *** ",
    "Traceback",
];

/// Why a command failed. An earlier one can bring about the signs of a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    DiskFull,
    OutOfMemory,
    Network,
    MissingDependency,
}

/// The words in a tool's own messages that point to each cause.
const CAUSES: [(Cause, &[&str]); 4] = [
    (
        Cause::DiskFull,
        &["No space left on device", "Disk quota exceeded"],
    ),
    (
        Cause::OutOfMemory,
        &[
            ": Killed signal terminated",
            ": Killed (program",
            "command: Killed",
            "terminated with signal 9 ",
            "FAILED: [code=137]",
            ": out of memory",
            ": memory exhausted",
            "virtual memory exhausted: ",
            "Subprocess killed",
        ],
    ),
    (
        Cause::Network,
        &[
            "resolve host",
            "name resolution",
            "Network is unreachable",
            "connect to server",
            "Failed to connect",
            "Connection refused",
            "error: downloading",
            "Each download failed",
            "Failed to clone",
            "file DOWNLOAD",
            "resolve proxy",
            "Unsupported proxy",
            NO_NETWORK,
        ],
    ),
    (
        Cause::MissingDependency,
        &[
            "Could not find a package configuration",
            "Could NOT find",
            "Could not find ",
            "cannot find -l",
            ".h: No such file",
            ".hpp: No such file",
            "' file not found",
            "' not found",
            "\" not found",
        ],
    ),
];

/// What has been learnt from a command's output so far.
#[derive(Default)]
pub struct Diagnosis {
    first_error: Vec<String>,
    last_lines: VecDeque<String>,
    /// Ninja has named the command that failed, so earlier errors were somebody's warnings.
    has_failed_command: bool,
    /// The next line is that command, as Ninja repeats it.
    expects_command: bool,
    has_real_error: bool,
    cause: Option<Cause>,
}

impl Diagnosis {
    /// Takes in the next line of output.
    pub fn read(&mut self, line: &str) {
        let shown: String = line.chars().take(300).collect();
        let is_status = line.starts_with("-- ") || line.starts_with("checking ");
        let is_quotation = self.expects_command || is_quoted_source(line);
        self.expects_command = line.starts_with("FAILED: ");
        if progress(line).is_some() && !self.has_failed_command {
            // All that has been printed came from commands that succeeded.
            self.cause = None;
        }
        if line.starts_with("FAILED: ") && !self.has_failed_command {
            self.has_failed_command = true;
            self.has_real_error = false;
            self.first_error.clear();
        }

        // GNU ld does not say "error"; only the driver's summary after it does.
        let is_linker_error = line.contains("bin/ld: ") && !line.contains("warning");
        let is_error = is_linker_error || ERROR_SIGNS.iter().any(|sign| line.contains(sign));
        if !self.has_real_error && !is_status && !is_quotation && is_error {
            self.has_real_error = true;
            self.first_error.clear();
        }

        let is_in_error = (self.has_real_error || self.has_failed_command)
            && self.first_error.len() < EXCERPT_LINES;
        if is_in_error && !line.trim().is_empty() && progress(line).is_none() {
            self.first_error.push(shown.clone());
        }

        for (cause, signs) in CAUSES {
            let has_sign = |text: &str| signs.iter().any(|sign| text.contains(sign));
            let is_indicated = match cause {
                _ if is_quotation || line.len() > LONGEST_MESSAGE_BYTES => false,
                // Optional packages are reported as missing all the time; only an error counts.
                Cause::MissingDependency => is_in_error && !is_status && has_sign(line),
                // GCC reports a failed write at the place in the source that it had reached.
                Cause::DiskFull if line.contains(": fatal error: ") => unquoted(line).any(has_sign),
                // The rest of a compiler's message can be the source's own words, as with `#error`.
                _ if is_about_source(line) => false,
                Cause::DiskFull | Cause::OutOfMemory => unquoted(line).any(has_sign),
                Cause::Network => has_sign(line),
            };
            if is_indicated {
                self.suspect(cause);
            }
        }

        if line.trim() == "Killed" && self.has_failed_command {
            self.suspect(Cause::OutOfMemory);
        }
        self.last_lines.push_back(shown);
        if self.last_lines.len() > EXCERPT_LINES {
            self.last_lines.pop_front();
        }
    }

    /// Keeps `cause` unless a more basic one is known.
    fn suspect(&mut self, cause: Cause) {
        if self.cause.is_none_or(|known| cause < known) {
            self.cause = Some(cause);
        }
    }

    /// The likeliest cause of the failure, if it is a known one.
    pub fn cause(&self, exit_code: Option<i32>) -> Option<Cause> {
        if exit_code == Some(KILLED) {
            Some(Cause::OutOfMemory)
        } else {
            self.cause
        }
    }

    /// The lines to show: the first error, or else the end of the output.
    pub fn excerpt(&self) -> Vec<&String> {
        if self.first_error.is_empty() {
            self.last_lines.iter().collect()
        } else {
            self.first_error.iter().collect()
        }
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<u64>().is_ok()
}

/// Whether a compiler is showing a line of the source, as in `   12 | return x;`.
fn is_quoted_source(line: &str) -> bool {
    line.split_once(" | ")
        .is_some_and(|(margin, _)| margin.trim().is_empty() || is_number(margin.trim()))
}

/// Whether this is a compiler's message about a place in a source, as in `a.c:12:3: error: …`.
fn is_about_source(line: &str) -> bool {
    let mut parts = line.split(": ");
    let place = parts.next().unwrap_or_default();
    let kind = parts.next().unwrap_or_default().to_lowercase();
    place.rsplit(':').next().is_some_and(is_number)
        && ["error", "fatal error", "warning", "note"].contains(&kind.as_str())
}

/// The parts of `line` that are outside double quotes.
fn unquoted(line: &str) -> impl Iterator<Item = &str> {
    line.split('"').step_by(2)
}

/// What to try after a failure with this cause.
pub fn advice(cause: Option<Cause>) -> &'static str {
    match cause {
        Some(Cause::DiskFull) => DISK_FULL_HELP,
        Some(Cause::OutOfMemory) => {
            "a command was killed, most likely for lack of memory: close other programs or \
             add swap, then run the same command again; compiled objects are kept"
        }
        Some(Cause::Network) => {
            "builds have no network: pin what this component downloads as a \
             component of its own, and list that under `build-depends`"
        }
        Some(Cause::MissingDependency) => {
            "a build sees only its declared dependencies: if what is missing is \
             a component, list it under `depends` or `build-depends`; if it \
             comes from the machine, under `needs`"
        }
        None => {
            "fix it with a patch or in the recipe, then run the same \
             command again; compiled objects are kept"
        }
    }
}

/// The numbers in one of Ninja's `[3/120] …` lines.
pub fn progress(line: &str) -> Option<(u64, u64)> {
    let (done, total) = line
        .strip_prefix('[')?
        .split_once("] ")?
        .0
        .split_once('/')?;
    Some((done.parse().ok()?, total.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause_of(output: &str) -> Option<Cause> {
        let mut diagnosis = Diagnosis::default();
        output.lines().for_each(|line| diagnosis.read(line));
        diagnosis.cause(Some(1))
    }

    #[test]
    fn what_tools_say_of_themselves_is_a_cause() {
        for output in [
            "cc1plus: out of memory allocating 65536 bytes after a total of 131072 bytes",
            "virtual memory exhausted: Cannot allocate memory",
            "g++: fatal error: Killed signal terminated program cc1plus",
            "c++: internal compiler error: Killed (program cc1plus)",
            "collect2: fatal error: ld terminated with signal 9 [Killed]",
            "clang++: error: unable to execute command: Killed",
            "/usr/bin/ld: final link failed: memory exhausted",
            "FAILED: a.o\nclang -c a.c\nLLVM ERROR: out of memory\n[2/9] Building b.o",
            "FAILED: [code=137] a.o",
        ] {
            assert_eq!(cause_of(output), Some(Cause::OutOfMemory), "{output}");
        }
        for output in [
            "a.c:9:1: fatal error: error writing to /tmp/a.s: No space left on device",
            r#"  file INSTALL cannot copy file "a" to "b": No space left on device."#,
        ] {
            assert_eq!(cause_of(output), Some(Cause::DiskFull), "{output}");
        }
    }

    #[test]
    fn a_banner_of_stars_is_not_shown_in_place_of_the_error() {
        for error in [
            "CMake Error at a.cmake:1 (b):",
            "Makefile:3: *** missing separator.  Stop.",
        ] {
            let mut diagnosis = Diagnosis::default();
            for line in ["***** ROCm version *****", "*** Options ***", error] {
                diagnosis.read(line);
            }
            assert_eq!(diagnosis.excerpt(), [error]);
        }
    }

    #[test]
    fn the_same_words_from_a_source_are_not() {
        for (_, signs) in &CAUSES[..3] {
            for sign in *signs {
                for output in [
                    format!("    3 |   return missing; // {sign}"),
                    format!("my folder/a.c:3:2: error: #error {sign}"),
                    format!("a.c:3:2: warning: 'f' is deprecated: {sign}"),
                    format!("FAILED: a.o\ncc -DTEXT='{sign}' -c a.c"),
                    format!("[1/2] Testing\nit prints {sign}\n[2/2] Building\nFAILED: a.o"),
                ] {
                    assert_eq!(cause_of(&output), None, "{output}");
                }
            }
        }
        assert_eq!(cause_of(r#"  puts("error: out of memory");"#), None);
        assert_eq!(cause_of("testing what happens when out of memory"), None);
    }
}
