//! KFD's events, by which the GPU wakes the program. The rules are those of `kfd_events.c`.

use super::address_space::Buffer;
use crate::sys::{EINVAL, EIO, ENOSPC, Errno, locked};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// Signal events have the numbers below this, and each has a word in the event page.
const SIGNAL_LIMIT: u32 = 4096;
const FIRST_OTHER: u32 = 1 << 30;
const UNSIGNALLED: u64 = u64::MAX;

#[derive(Default)]
pub struct Events {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    events: HashMap<u32, Event>,
    page: Option<Arc<Buffer>>,
}

struct Event {
    auto_reset: bool,
    signalled: bool,
    /// One more than the number of times that it was set.
    age: u64,
    waiters: u32,
}

/// An event to wait for, and its age when it was last seen. An age of 0 is not compared.
pub struct Wait {
    pub id: u32,
    pub age: u64,
}

impl State {
    fn mailboxes(&self) -> &[AtomicU64] {
        match &self.page {
            // SAFETY: `use_page` checked the size, buffers are aligned, and `self` keeps this one.
            Some(page) => unsafe {
                std::slice::from_raw_parts(page.span.host as _, SIGNAL_LIMIT as usize)
            },
            None => &[],
        }
    }

    fn set(&mut self, id: u32) -> Result<(), Errno> {
        let event = self.events.get_mut(&id).ok_or(EINVAL)?;
        event.signalled = !event.auto_reset || event.waiters == 0;
        event.age += 1;
        Ok(())
    }
}

impl Events {
    pub fn use_page(&self, page: Arc<Buffer>) -> Result<(), Errno> {
        if page.span.size < u64::from(SIGNAL_LIMIT) * 8 || !page.span.host.is_multiple_of(8) {
            return Err(EINVAL);
        }
        let mut state = locked(&self.state);
        state.page = Some(page);
        for mailbox in state.mailboxes() {
            mailbox.store(UNSIGNALLED, SeqCst);
        }
        Ok(())
    }

    pub fn create(&self, is_signal: bool, auto_reset: bool) -> Result<u32, Errno> {
        let mut state = locked(&self.state);
        // Linux keeps number 0 for itself.
        let mut ids = if is_signal {
            1..SIGNAL_LIMIT
        } else {
            FIRST_OTHER..u32::MAX
        };
        let id = ids.find(|id| !state.events.contains_key(id));
        let id = id.ok_or(ENOSPC)?;
        let event = Event {
            auto_reset,
            signalled: false,
            age: 1,
            waiters: 0,
        };
        state.events.insert(id, event);
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        locked(&self.state).events.remove(&id).ok_or(EINVAL)?;
        self.changed.notify_all();
        Ok(())
    }

    pub fn set(&self, id: u32) -> Result<(), Errno> {
        locked(&self.state).set(id)?;
        self.changed.notify_all();
        Ok(())
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        let mut state = locked(&self.state);
        state.events.get_mut(&id).ok_or(EINVAL)?.signalled = false;
        Ok(())
    }

    /// A kernel has written to an event's mailbox, and asks for it to be noticed.
    pub fn interrupt(&self) {
        let mut state = locked(&self.state);
        let ids: Vec<u32> = state.events.keys().copied().collect();
        for id in ids {
            if let Some(mailbox) = state.mailboxes().get(id as usize)
                && mailbox.swap(UNSIGNALLED, SeqCst) != UNSIGNALLED
            {
                // The event exists, so this cannot fail.
                let _ = state.set(id);
            }
        }
        self.changed.notify_all();
    }

    /// Returns whether the events happened in time, and if so updates their ages.
    pub fn wait(&self, waits: &mut [Wait], all: bool, timeout: Duration) -> Result<bool, Errno> {
        let mut state = locked(&self.state);
        if !waits.iter().all(|wait| state.events.contains_key(&wait.id)) {
            return Err(EINVAL);
        }

        // An event has happened once its age differs from this. No event has the age 0.
        let mut baselines = Vec::new();
        for wait in waits.iter() {
            let event = state.events.get_mut(&wait.id).ok_or(EINVAL)?;
            let was_missed = wait.id < SIGNAL_LIMIT && wait.age != 0 && wait.age != event.age;
            let has_happened = event.signalled || was_missed;
            baselines.push((wait.id, if has_happened { 0 } else { event.age }));
            event.signalled &= !event.auto_reset;
            event.waiters += 1;
        }
        let is_waiting = |state: &mut State| {
            let mut happened = 0;
            for (id, baseline) in &baselines {
                match state.events.get(id) {
                    Some(event) => happened += usize::from(event.age != *baseline),
                    None => return false,
                }
            }
            happened < baselines.len() && (all || happened == 0)
        };
        let (mut state, result) = self
            .changed
            .wait_timeout_while(state, timeout, is_waiting)
            .unwrap_or_else(PoisonError::into_inner);

        let mut outcome = Ok(!result.timed_out());
        for wait in waits {
            let Some(event) = state.events.get_mut(&wait.id) else {
                outcome = Err(EIO);
                continue;
            };
            event.waiters = event.waiters.saturating_sub(1);
            if wait.id < SIGNAL_LIMIT && wait.age != 0 && !result.timed_out() {
                wait.age = event.age;
            }
        }
        outcome
    }
}
