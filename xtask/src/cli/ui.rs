//! Draws what the workers report, on stderr: live lines on a terminal, plain ones elsewhere.

use crate::base::events::{Ending, Event, Phase, Reporter, duration};
use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How often a long phase adds a line where lines cannot be redrawn.
const PLAIN_INTERVAL: Duration = Duration::from_secs(30);

pub struct Terminal {
    bars: MultiProgress,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    steps: usize,
    ended: usize,
    due: Option<Instant>,
    summary: Option<ProgressBar>,
    components: HashMap<String, Activity>,
    downloads: HashMap<String, ProgressBar>,
}

struct Activity {
    bar: ProgressBar,
    phase: Option<Phase>,
    started: Instant,
    last_line: Instant,
}

impl State {
    fn count(&self) -> String {
        format!("[{}/{}]", self.ended, self.steps)
    }

    fn time_left(&self) -> String {
        let left = self
            .due
            .and_then(|due| due.checked_duration_since(Instant::now()));
        left.filter(|left| left.as_secs() >= 10)
            .map(|left| format!(", about {} left", duration(left)))
            .unwrap_or_default()
    }
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            bars: MultiProgress::with_draw_target(ProgressDrawTarget::stderr()),
            state: Mutex::default(),
        }
    }
}

impl Terminal {
    fn note(&self, text: impl fmt::Display) {
        self.bars
            .suspend(|| writeln!(std::io::stderr(), "{text}").ok());
    }

    fn plain(&self, text: impl fmt::Display) {
        if self.bars.is_hidden() {
            self.note(text);
        }
    }

    fn bar(&self, name: &str) -> ProgressBar {
        let style = ProgressStyle::with_template("{spinner} {prefix:24} {elapsed:>4} {wide_msg}");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let bar = self.bars.add(
            bar.with_prefix(name.to_owned())
                .with_finish(indicatif::ProgressFinish::AndClear),
        );
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }

    fn enter(&self, state: &mut State, component: &str, phase: Phase) {
        let (count, now) = (state.count(), Instant::now());
        let begin = || Activity {
            bar: self.bar(component),
            phase: None,
            started: now,
            last_line: now,
        };
        let activity = state
            .components
            .entry(component.to_owned())
            .or_insert_with(begin);
        if activity.phase == Some(Phase::Queued) {
            activity.started = now;
        }
        let is_new = activity.phase.replace(phase) != Some(phase);
        activity.last_line = now;
        activity.bar.set_message(phase.to_string());
        if is_new && matches!(phase, Phase::Locked | Phase::Configure | Phase::Compile) {
            self.plain(format!("{count} {component}: {phase}"));
        }
    }
}

impl Reporter for Terminal {
    fn say(&self, text: &str) {
        self.note(text);
    }

    fn send(&self, event: Event) {
        let mut state = crate::base::sync::locked(&self.state);
        match event {
            Event::Planned { steps: 0, cached } => {
                self.note(format!("nothing to build: {cached} cached"))
            }
            Event::Planned { steps, cached } => {
                self.note(format!("{steps} to build or check, {cached} cached"));
                (state.steps, state.ended, state.summary) =
                    (steps, 0, Some(self.bar("all components")));
            }
            Event::Phase { component, phase } => self.enter(&mut state, component, phase),
            Event::Progress {
                component,
                done,
                total,
            } => {
                let (count, time_left) = (state.count(), state.time_left());
                let Some(activity) = state.components.get_mut(component) else {
                    return;
                };
                let text = format!(
                    "{} {done} of {total}",
                    activity.phase.unwrap_or(Phase::Compile)
                );
                if activity.last_line.elapsed() >= PLAIN_INTERVAL {
                    activity.last_line = Instant::now();
                    self.plain(format!("{count} {component}: {text}{time_left}"));
                }
                activity.bar.set_message(text);
            }
            Event::Ended { component, ending } => {
                state.ended += 1;
                let took = state
                    .components
                    .remove(component)
                    .map(|it| it.started.elapsed())
                    .unwrap_or_default();
                match ending {
                    Ending::Built => self.note(format!(
                        "{} {component}: built in {}",
                        state.count(),
                        duration(took)
                    )),
                    Ending::Cached => self.note(format!("{} {component}: cached", state.count())),
                    Ending::Skipped => {}
                    Ending::Failed(message) => self.note(format!("error: {component}: {message}")),
                }
            }
            Event::TimeLeft(left) => state.due = Instant::now().checked_add(left),
            Event::Over => state.summary = None,
            Event::Downloading {
                source,
                done,
                total,
            } => {
                let of_total = total
                    .map(|total| format!(" of {}", HumanBytes(total)))
                    .unwrap_or_default();
                let bar = state
                    .downloads
                    .entry(source.to_owned())
                    .or_insert_with(|| self.bar(source));
                bar.set_message(if done == 0 {
                    "download".to_owned()
                } else {
                    format!("download {}{of_total}", HumanBytes(done))
                });
            }
            Event::Fetched { source, origin } => {
                self.note(format!("fetched {source} from {origin}"))
            }
            Event::DownloadEnded { source } => drop(state.downloads.remove(source)),
        }
        if let Some(summary) = &state.summary {
            summary.set_message(format!(
                "{} of {} done{}",
                state.ended,
                state.steps,
                state.time_left()
            ));
        }
    }
}
