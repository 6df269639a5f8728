//! What this process is waiting for, so that the user can be told of any wait that grows long.
//!
//! There is one list for the whole process, since locks and requests are made in places that have
//! no [`Ui`](super::events::Ui).

use super::sync::locked;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// A transfer that showed progress this recently is not held up.
const RECENT: Duration = Duration::from_secs(1);

static WAITING: Mutex<Vec<Waiter>> = Mutex::new(Vec::new());

struct Waiter {
    thread: ThreadId,
    what: String,
    last_progress: Option<Instant>,
}

/// Marks this thread as waiting, until the value is dropped.
#[must_use = "the wait ends when this is dropped"]
pub struct Wait {
    /// `None` inside another wait.
    thread: Option<ThreadId>,
}

impl Wait {
    /// `what` completes the words "waiting for". Of nested waits the outermost is shown, since it
    /// knows the purpose.
    pub fn begin(what: impl Into<String>) -> Self {
        let thread = thread::current().id();
        let mut waiting = locked(&WAITING);
        if waiting.iter().any(|waiter| waiter.thread == thread) {
            return Self { thread: None };
        }

        waiting.push(Waiter {
            thread,
            what: what.into(),
            last_progress: None,
        });
        Self {
            thread: Some(thread),
        }
    }

    /// A wait for the lock on a file or folder.
    pub fn for_lock(path: &Path) -> Self {
        Self::begin(format!("another run to unlock {}", path.display()))
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        locked(&WAITING).retain(|waiter| Some(waiter.thread) != self.thread);
    }
}

/// Records that the user has just been shown progress of what this thread waits for.
pub fn progress_was_shown() {
    let thread = thread::current().id();
    for waiter in locked(&WAITING).iter_mut() {
        if waiter.thread == thread {
            waiter.last_progress = Some(Instant::now());
        }
    }
}

/// All that is being waited for without progress at this moment.
pub fn current() -> BTreeSet<String> {
    let is_held_up = |waiter: &&Waiter| waiter.last_progress.is_none_or(|at| at.elapsed() > RECENT);
    locked(&WAITING)
        .iter()
        .filter(is_held_up)
        .map(|waiter| waiter.what.clone())
        .collect()
}
