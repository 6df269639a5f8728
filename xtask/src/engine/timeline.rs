//! What happened when during a run, and how busy the machine was.

use crate::base::events::{Event, Phase};
use crate::sys::capacity::Memory;
use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);

/// Times are in seconds from the start of the run.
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

#[derive(Default)]
pub struct Timeline {
    pub length: f64,
    pub spans: HashMap<String, Vec<Span>>,
    pub samples: Vec<Sample>,
    start: Option<Instant>,
    sampler: Option<(mpsc::Sender<()>, JoinHandle<Vec<Sample>>)>,
}

impl Timeline {
    pub fn record(&mut self, event: &Event) {
        let now = self
            .start
            .map_or(0.0, |start| start.elapsed().as_secs_f64());
        let mut close = |component: &str| {
            if let Some(span) = self
                .spans
                .get_mut(component)
                .and_then(|spans| spans.last_mut())
            {
                span.end = now;
            }
        };
        match *event {
            Event::Planned { steps, .. } => {
                let start = Instant::now();
                let (stop, stopped) = mpsc::channel();
                let sampler = (steps > 0)
                    .then(|| (stop, std::thread::spawn(move || sample(start, &stopped))));
                *self = Self {
                    start: Some(start),
                    sampler,
                    ..Self::default()
                };
            }
            Event::Phase { component, phase } => {
                close(component);
                self.spans
                    .entry(component.to_owned())
                    .or_default()
                    .push(Span {
                        phase,
                        start: now,
                        end: now,
                    });
            }
            Event::Ended { component, .. } => close(component),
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

    /// The share of all cores that was busy over the whole run.
    pub fn busy(&self) -> Option<f64> {
        let starts = [0.0]
            .into_iter()
            .chain(self.samples.iter().map(|sample| sample.time));
        let busy_time: f64 = self
            .samples
            .iter()
            .zip(starts)
            .map(|(it, start)| it.busy * (it.time - start))
            .sum();
        self.samples.last().map(|last| busy_time / last.time)
    }
}

/// The clock ticks that all cores have spent, idle and in all.
fn ticks() -> (u64, u64) {
    let stat = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let fields: Vec<u64> = stat
        .split_whitespace()
        .skip(1)
        .take(8)
        .filter_map(|it| it.parse().ok())
        .collect();
    (fields.iter().skip(3).take(2).sum(), fields.iter().sum())
}

fn sample(start: Instant, stopped: &mpsc::Receiver<()>) -> Vec<Sample> {
    let (available, mut before) = (Memory::now().available, ticks());
    let mut samples = Vec::new();
    loop {
        let is_last = stopped.recv_timeout(SAMPLE_INTERVAL) != Err(RecvTimeoutError::Timeout);
        let now = ticks();
        let (idle, all) = (
            now.0.saturating_sub(before.0),
            now.1.saturating_sub(before.1),
        );
        samples.extend((all > 0).then(|| Sample {
            time: start.elapsed().as_secs_f64(),
            busy: all.saturating_sub(idle) as f64 / all as f64,
            memory: available.saturating_sub(Memory::now().available),
        }));
        before = now;
        if is_last {
            return samples;
        }
    }
}
