//! What the lower layers report while they work. Only `cli` decides how it is shown.

use std::fmt;
use std::time::Duration;

/// Receives progress, notes and warnings, from any thread.
pub trait Reporter: Sync {
    /// Reports progress, which need not be shown.
    fn send(&self, event: Event);

    /// One message for the user, on stderr.
    fn say(&self, text: &str);
}

impl dyn Reporter + '_ {
    /// Tells the user something.
    pub fn note(&self, text: impl fmt::Display) {
        self.say(&text.to_string());
    }

    /// Tells the user of something that is wrong, but does not stop the command.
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

/// How the work on one component ended.
pub enum Ending<'a> {
    Built,
    Cached,
    Skipped,
    Failed(&'a str),
}

/// One piece of progress.
pub enum Event<'a> {
    /// A run begins, with so many steps to do and so many cached.
    Planned { steps: usize, cached: usize },
    /// A component has entered a phase.
    Phase { component: &'a str, phase: Phase },
    /// How many of its actions a build tool has done.
    Progress {
        component: &'a str,
        done: u64,
        total: u64,
    },
    /// A component is finished.
    Ended {
        component: &'a str,
        ending: Ending<'a>,
    },
    /// How long a component that is about to start took when it was last built from nothing.
    BuiltBefore { component: &'a str, took: Duration },
    /// The run has ended.
    Over,
    /// How many bytes of a download have arrived.
    Downloading {
        source: &'a str,
        done: u64,
        total: Option<u64>,
    },
    /// A source has come into the cache from the URL `origin`.
    Fetched { source: &'a str, origin: &'a str },
    /// A download has stopped, whether or not it worked.
    DownloadEnded { source: &'a str },
    /// How far a [`Task`](super::task::Task) has come.
    Working {
        task: &'a str,
        done: u64,
        total: u64,
    },
    /// It has stopped, whether or not it worked.
    WorkEnded { task: &'a str },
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
