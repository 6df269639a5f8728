//! Draws what the workers report, on stderr: live lines on a terminal, plain ones elsewhere.

use crate::base::events::{Ending, Event, Phase, Reporter, duration};
use crate::base::invocation;
use crate::base::sync::locked;
use crate::base::waiting;
use indicatif::{
    HumanBytes, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle,
};
use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How often a long phase adds a line where lines cannot be redrawn.
const PLAIN_INTERVAL: Duration = Duration::from_secs(30);
/// A download that ends sooner than this gets no line of progress there.
const LONG_DOWNLOAD: Duration = Duration::from_secs(3);
/// An earlier build that was quicker than this is not worth mentioning.
const LONG_BUILD: Duration = Duration::from_secs(10);

/// The [`Reporter`] of the command line.
pub struct Terminal {
    bars: MultiProgress,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    steps: usize,
    ended: usize,
    /// How long each component's last build from nothing took.
    earlier_builds: HashMap<String, Duration>,
    summary: Option<ProgressBar>,
    components: HashMap<String, Activity>,
    downloads: HashMap<String, ProgressBar>,
    /// One for all downloads, so that many at a time add no more lines than one does.
    last_download_line: Option<Instant>,
    /// Each with when it last got a plain line.
    tasks: HashMap<String, (ProgressBar, Instant)>,
}

/// A component that is being worked on.
struct Activity {
    bar: ProgressBar,
    phase: Option<Phase>,
    started: Instant,
    /// When it last got a plain line.
    last_line: Instant,
}

impl State {
    fn count(&self) -> String {
        format!("[{}/{}]", self.ended, self.steps)
    }

    /// The end of a line that says how long `component` took before, if that is worth saying.
    ///
    /// It stands in for the time left, which targets, jobs, load and caches put beyond guessing.
    fn earlier_build(&self, component: &str) -> String {
        match self.earlier_builds.get(component) {
            Some(took) if *took >= LONG_BUILD => {
                format!(" (its last whole build took {})", duration(*took))
            }
            _ => String::new(),
        }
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
    /// Prints a line above the live ones.
    fn note(&self, text: impl fmt::Display) {
        let text = invocation::complete(&text.to_string());
        self.bars
            .suspend(|| writeln!(std::io::stderr(), "{text}").ok());
    }

    /// Prints a line only where there are no live ones to show the same.
    fn plain(&self, text: impl fmt::Display) {
        if self.bars.is_hidden() {
            self.note(text);
        }
    }

    /// Adds a live line, which disappears when it is dropped.
    fn bar(&self, name: &str) -> ProgressBar {
        let style = ProgressStyle::with_template("{spinner} {prefix:24} {elapsed:>4} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_prefix(name.to_owned())
            .with_finish(ProgressFinish::AndClear);

        let bar = self.bars.add(bar);
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }

    fn show_phase(&self, state: &mut State, component: &str, phase: Phase) {
        let count = state.count();
        let now = Instant::now();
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

        // The time that it waited for its turn is not a part of its build time.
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

    fn show_progress(&self, state: &mut State, component: &str, fraction: &str) {
        let count = state.count();
        let earlier_build = state.earlier_build(component);
        let Some(activity) = state.components.get_mut(component) else {
            return;
        };

        let phase = activity.phase.unwrap_or(Phase::Compile);
        let text = format!("{phase} {fraction}{earlier_build}");
        if activity.last_line.elapsed() >= PLAIN_INTERVAL {
            activity.last_line = Instant::now();
            self.plain(format!("{count} {component}: {text}"));
        }
        activity.bar.set_message(text);
    }

    fn show_ending(&self, state: &mut State, component: &str, ending: Ending) {
        state.ended += 1;
        let count = state.count();
        let took = match state.components.remove(component) {
            Some(activity) => activity.started.elapsed(),
            None => Duration::ZERO,
        };

        match ending {
            Ending::Built => self.note(format!("{count} {component}: built in {}", duration(took))),
            Ending::Cached => self.note(format!("{count} {component}: cached")),
            Ending::Skipped => {}
            Ending::Failed(message) => self.note(format!("error: {component}: {message}")),
        }
    }

    fn show_download(&self, state: &mut State, source: &str, done: u64, total: Option<u64>) {
        waiting::progress_was_shown();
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

    fn show_task(&self, state: &mut State, task: &str, done: u64, total: u64) {
        let (bar, last_line) = state.tasks.entry(task.to_owned()).or_insert_with(|| {
            let template = "{spinner} {prefix:24} {elapsed:>4} {bar:30} {percent:>3}%";
            let style = ProgressStyle::with_template(template);
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar = self.bar(task).with_style(style);
            bar.set_length(total);
            (bar, Instant::now())
        });
        bar.set_position(done);
        if last_line.elapsed() >= PLAIN_INTERVAL {
            *last_line = Instant::now();
            self.plain(format!("{task}: {}%", 100 * done / total.max(1)));
        }
    }
}

impl Reporter for Terminal {
    fn say(&self, text: &str) {
        self.note(text);
    }

    fn send(&self, event: Event) {
        let state = &mut *locked(&self.state);
        match event {
            Event::Planned { steps: 0, cached } => {
                self.note(format!("nothing to build: {cached} cached"))
            }
            Event::Planned { steps, cached } => {
                self.note(format!("{steps} to build or check, {cached} cached"));
                state.steps = steps;
                state.ended = 0;
                state.summary = Some(self.bar("all components"));
            }
            Event::Phase { component, phase } => self.show_phase(state, component, phase),
            Event::Progress {
                component,
                done,
                total,
            } => self.show_progress(state, component, &format!("{done} of {total}")),
            Event::Ended { component, ending } => self.show_ending(state, component, ending),
            Event::BuiltBefore { component, took } => {
                state.earlier_builds.insert(component.to_owned(), took);
            }
            Event::Over => state.summary = None,
            Event::Downloading {
                source,
                done,
                total,
            } => self.show_download(state, source, done, total),
            Event::Fetched { source, origin } => {
                self.note(format!("fetched {source} from {origin}"))
            }
            Event::DownloadEnded { source } => {
                state.downloads.remove(source);
            }
            Event::Working { task, done, total } => self.show_task(state, task, done, total),
            Event::WorkEnded { task } => {
                state.tasks.remove(task);
            }
        }

        if let Some(summary) = &state.summary {
            let State { ended, steps, .. } = *state;
            summary.set_message(format!("{ended} of {steps} done"));
        }
    }
}
