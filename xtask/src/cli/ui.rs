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
/// A download that ends sooner than this gets no line of progress there.
const LONG_DOWNLOAD: Duration = Duration::from_secs(3);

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
    /// One for all downloads, so that many at a time add no more lines than one does.
    last_download_line: Option<Instant>,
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

    fn show_download(&self, state: &mut State, source: &str, done: u64, total: Option<u64>) {
        let text = match (done, total) {
            (0, _) => "download".to_owned(),
            (_, None) => format!("download {}", HumanBytes(done)),
            (_, Some(total)) => format!("download {} of {}", HumanBytes(done), HumanBytes(total)),
        };
        let bar = state
            .downloads
            .entry(source.to_owned())
            .or_insert_with(|| self.bar(source));

        let is_due = |last: Instant| last.elapsed() >= PLAIN_INTERVAL;
        if bar.elapsed() >= LONG_DOWNLOAD && state.last_download_line.is_none_or(is_due) {
            state.last_download_line = Some(Instant::now());
            self.plain(format!("{source}: {text}"));
        }
        bar.set_message(text);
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
            } => self.show_download(&mut state, source, done, total),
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
