//! The services that all builds of a run share.

use super::source::{self, SourceTree};
use crate::base::events::{Event, Phase, Ui};
use crate::base::sync::locked;
use crate::engine::job::Job;
use crate::engine::slots::JobSlots;
use crate::engine::timeline::Timeline;
use crate::sys::cache::Cache;
use crate::sys::fetch::Fetcher;
use anyhow::Result;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// Why a step was skipped in a run that a failure ended.
pub const STOPPED: &str = "the build stopped at a failure; `--keep-going` builds all that it can";

/// Storage, downloads, the job budget and progress. None of it can change what a build produces.
pub struct Builder<'a> {
    pub cache: &'a Cache,
    pub fetcher: &'a Fetcher<'a>,
    pub ui: &'a Ui,
    pub slots: JobSlots,
    pub timeline: Mutex<Timeline>,
    /// Whether a build goes on with its other sources after one has failed.
    pub keeps_going: AtomicBool,
    stopped: AtomicBool,
}

impl<'a> Builder<'a> {
    /// Makes the services of a run that has at most `jobs` compilers and linkers at once.
    pub fn new(
        cache: &'a Cache,
        fetcher: &'a Fetcher<'a>,
        ui: &'a Ui,
        jobs: usize,
    ) -> Result<Self> {
        let slots = JobSlots::new(cache, jobs)?;
        Ok(Self {
            cache,
            fetcher,
            ui,
            slots,
            keeps_going: AtomicBool::new(false),
            timeline: Mutex::default(),
            stopped: AtomicBool::new(false),
        })
    }

    /// Reports an event, and records it for the timeline.
    pub fn send(&self, event: Event) {
        locked(&self.timeline).record(&event);
        self.ui.send(event);
    }

    /// Stops or resumes the run. While it is stopped, no command is started.
    pub fn set_stopped(&self, stopped: bool) {
        self.stopped.store(stopped, Ordering::Relaxed);
    }

    /// Whether the run has been stopped, by a failure or by its end.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// Reports that `job` has entered `phase`.
    pub(super) fn announce(&self, job: &Job, phase: Phase) {
        self.send(Event::Phase {
            component: job.name(),
            phase,
        });
    }

    /// Fetches, unpacks and patches the job's source.
    pub(super) fn source(&self, job: &Job) -> Result<SourceTree> {
        source::prepare(
            self.cache,
            self.fetcher,
            &job.toolbox,
            job.spec(),
            job.source(),
        )
    }
}
