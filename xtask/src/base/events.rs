//! What the lower layers report while they work. Only `cli` decides how it is shown.

use std::fmt;
use std::time::Duration;

/// Receives progress, notes and warnings, from any thread.
pub trait Reporter: Sync {
    fn send(&self, event: Event);

    /// One message for the user, on stderr.
    fn say(&self, text: &str);
}

impl dyn Reporter + '_ {
    pub fn note(&self, text: impl fmt::Display) {
        self.say(&text.to_string());
    }

    pub fn warn(&self, text: impl fmt::Display) {
        self.say(&format!("warning: {text}"));
    }
}

/// The user interface, as all but `cli` see it.
pub type Ui = dyn Reporter;

/// The stages that one component goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Locked,
    Source,
    Queued,
    Configure,
    Compile,
    Test,
    Install,
    Audit,
    Store,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Locked => "waiting for another run that is building it",
            Self::Source => "fetch and patch",
            Self::Queued => "waiting for a job slot",
            Self::Configure => "configure",
            Self::Compile => "compile",
            Self::Test => "test",
            Self::Install => "install",
            Self::Audit => "audit",
            Self::Store => "store",
        })
    }
}

pub enum Ending<'a> {
    Built,
    Cached,
    Skipped,
    Failed(&'a str),
}

pub enum Event<'a> {
    Planned {
        steps: usize,
        cached: usize,
    },
    Phase {
        component: &'a str,
        phase: Phase,
    },
    Progress {
        component: &'a str,
        done: u64,
        total: u64,
    },
    Ended {
        component: &'a str,
        ending: Ending<'a>,
    },
    TimeLeft(Duration),
    Over,
    Downloading {
        source: &'a str,
        done: u64,
        total: Option<u64>,
    },
    Fetched {
        source: &'a str,
        origin: &'a str,
    },
    DownloadEnded {
        source: &'a str,
    },
}

/// A duration as people say it, such as `3.5 min`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 10..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{:.1} min", seconds as f64 / 60.0),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
