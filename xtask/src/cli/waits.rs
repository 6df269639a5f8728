//! Tells the user what a command is waiting for, once that has taken a moment.

use crate::base::events::{Ui, duration};
use crate::base::waiting;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(250);
const FIRST_NOTICE: Duration = Duration::from_secs(2);
/// Each later reminder comes when the wait has doubled.
const FIRST_REMINDER: Duration = Duration::from_secs(30);

/// Runs `command`, and meanwhile reports its long waits.
pub fn reporting<T>(ui: &Ui, command: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut watch = Watch::default();
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                for notice in watch.notices(waiting::current(), Instant::now()) {
                    ui.note(notice);
                }
            }
        });

        let _running = running;
        command()
    })
}

/// The waits that were seen at the last tick. Many short ones in a row for one thing, such as the
/// requests to a slow server, count as one.
#[derive(Default)]
struct Watch(BTreeMap<String, Seen>);

struct Seen {
    since: Instant,
    /// How long it must have lasted for the next notice.
    next_notice: Duration,
}

impl Watch {
    /// What to tell the user, given the waits that are `current` at the time `now`.
    fn notices(&mut self, current: BTreeSet<String>, now: Instant) -> Vec<String> {
        self.0.retain(|what, _| current.contains(what));

        let mut notices = Vec::new();
        for what in current {
            let seen = self.0.entry(what.clone()).or_insert(Seen {
                since: now,
                next_notice: FIRST_NOTICE,
            });
            let waited = now - seen.since;
            if waited < seen.next_notice {
                continue;
            }

            if seen.next_notice == FIRST_NOTICE {
                notices.push(format!("waiting for {what}"));
            } else {
                notices.push(format!(
                    "after {}, still waiting for {what}",
                    duration(waited)
                ));
            }
            seen.next_notice = FIRST_REMINDER.max(waited * 2);
        }
        notices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_waits_are_reported_and_ever_more_rarely() {
        let start = Instant::now();
        let mut watch = Watch::default();
        let mut said = Vec::new();
        for second in 0..100 {
            let mut current = BTreeSet::from(["a lock".to_owned()]);
            if second % 3 > 0 {
                current.insert("a quick server".to_owned());
            }
            for notice in watch.notices(current, start + Duration::from_secs(second)) {
                said.push(format!("{second}: {notice}"));
            }
        }
        assert_eq!(
            said,
            [
                "2: waiting for a lock",
                "30: after 30 s, still waiting for a lock",
                "60: after 60 s, still waiting for a lock",
            ]
        );
    }
}
