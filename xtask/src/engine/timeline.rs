//! What happened when during a run, and how busy the machine was.

use crate::base::events::{Event, Phase};
use crate::sys::capacity::Memory;
use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);

/// One phase of one step. Times are in seconds from the start of the run.
#[derive(Clone, Copy)]
pub struct Span {
    pub phase: Phase,
    pub start: f64,
    pub end: f64,
}

/// The whole machine during the interval that ends at `time`.
#[derive(Clone, Copy)]
pub struct Sample {
    pub time: f64,
    /// The share of all cores that was busy, from 0 to 1.
    pub busy: f64,
    /// How much less memory was available than at the start.
    pub memory: u64,
}

/// The record of one run.
#[derive(Default)]
pub struct Timeline {
    pub length: f64,
    spans: HashMap<String, Vec<Span>>,
    pub samples: Vec<Sample>,
    start: Option<Instant>,
    sampler: Option<(mpsc::Sender<()>, JoinHandle<Vec<Sample>>)>,
}

impl Timeline {
    /// Adds what `event` says. The clock runs from `Planned` to `Over`.
    pub fn record(&mut self, event: &Event) {
        let now = self
            .start
            .map_or(0.0, |start| start.elapsed().as_secs_f64());
        match *event {
            Event::Planned { steps, .. } => self.restart(steps),
            Event::Phase { component, phase } => {
                self.end_span(component, now);
                let spans = self.spans.entry(component.to_owned()).or_default();
                spans.push(Span {
                    phase,
                    start: now,
                    end: now,
                });
            }
            Event::Ended { component, .. } => self.end_span(component, now),
            Event::Over => {
                self.length = now;
                if let Some((stop, sampler)) = self.sampler.take() {
                    drop(stop);
                    self.samples = sampler.join().unwrap_or_default();
                }
            }
            _ => {}
        }
    }

    /// Starts the clock anew, and samples the machine if there are `steps` to build.
    fn restart(&mut self, steps: usize) {
        let start = Instant::now();
        *self = Self {
            start: Some(start),
            ..Self::default()
        };
        if steps > 0 {
            let (stop, stopped) = mpsc::channel();
            let sampler = std::thread::spawn(move || sample(start, &stopped));
            self.sampler = Some((stop, sampler));
        }
    }

    fn end_span(&mut self, component: &str, now: f64) {
        if let Some(spans) = self.spans.get_mut(component)
            && let Some(span) = spans.last_mut()
        {
            span.end = now;
        }
    }

    /// The phases that `component` went through, in order.
    pub fn spans_of(&self, component: &str) -> &[Span] {
        self.spans.get(component).map_or(&[], Vec::as_slice)
    }

    /// The share of all cores that was busy over the whole run.
    pub fn busy(&self) -> Option<f64> {
        let mut busy_time = 0.0;
        let mut start = 0.0;
        for sample in &self.samples {
            busy_time += sample.busy * (sample.time - start);
            start = sample.time;
        }
        self.samples.last().map(|last| busy_time / last.time)
    }
}

/// The clock ticks that all cores have spent since the machine started.
struct Ticks {
    idle: u64,
    all: u64,
}

fn ticks() -> Ticks {
    let stat = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let fields: Vec<u64> = stat
        .split_whitespace()
        .skip(1)
        .take(8)
        .filter_map(|field| field.parse().ok())
        .collect();
    Ticks {
        // The fourth field is idle time, and the fifth is time spent waiting for a disk.
        idle: fields.iter().skip(3).take(2).sum(),
        all: fields.iter().sum(),
    }
}

/// Samples the machine at intervals, until the sender behind `stopped` is dropped.
fn sample(start: Instant, stopped: &mpsc::Receiver<()>) -> Vec<Sample> {
    let available = Memory::now().available;
    let mut before = ticks();
    let mut samples = Vec::new();
    loop {
        let is_last = stopped.recv_timeout(SAMPLE_INTERVAL) != Err(RecvTimeoutError::Timeout);
        let now = ticks();
        let idle = now.idle.saturating_sub(before.idle);
        let all = now.all.saturating_sub(before.all);
        if all > 0 {
            samples.push(Sample {
                time: start.elapsed().as_secs_f64(),
                busy: all.saturating_sub(idle) as f64 / all as f64,
                memory: available.saturating_sub(Memory::now().available),
            });
        }
        before = now;
        if is_last {
            return samples;
        }
    }
}
