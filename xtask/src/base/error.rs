//! Errors that say what went wrong, where, and what to do next.

use crate::base::invocation;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

/// How much of a long line is quoted.
const MAX_QUOTED_CHARS: usize = 200;

/// A line of a file that the user wrote, and the part of it that is meant.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
    pub text: String,
    /// Bytes of `text`, on the boundaries of characters.
    underlined: Range<usize>,
}

impl Place {
    /// All of `text`, which is line number `line` of `file`.
    pub fn new(file: PathBuf, line: usize, text: &str) -> Self {
        let text: String = text.chars().take(MAX_QUOTED_CHARS).collect();
        let end = text.trim_end().len();
        let start = end - text.trim().len();
        Self {
            file,
            line,
            text,
            underlined: start..end,
        }
    }

    /// Narrows the place to these bytes of its line, as far as they are in the part that is quoted.
    pub fn narrowed(mut self, bytes: Range<usize>) -> Self {
        let bytes = bytes.start..bytes.end.min(self.text.len());
        if self.text.get(bytes.clone()).is_some() {
            self.underlined = bytes;
        }
        self
    }
}

/// `--> FILE:LINE`, then the line with the place underlined.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippet = Snippet::source(&self.text)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.underlined.clone()));
        let quote = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);

        // The library's own heading would add a column, which a whole line does not have.
        let margin = " ".repeat(self.line.to_string().len());
        write!(
            f,
            "{margin}--> {}:{}\n{quote}",
            self.file.display(),
            self.line
        )
    }
}

/// An error for the user: what is wrong, perhaps where, and perhaps what to do.
#[derive(Debug)]
pub struct Problem {
    message: String,
    place: Option<Box<Place>>,
    help: Option<String>,
    is_usage_error: bool,
}

impl Problem {
    /// A problem with no place and no advice yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            place: None,
            help: None,
            is_usage_error: false,
        }
    }

    /// Points at the line that caused it.
    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(Box::new(place));
        self
    }

    /// Says what to do about it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the nearest of `known`, or lists them when none is near.
    pub fn suggest<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MOST_LISTED: usize = 30;
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();

        match nearest(typed, &known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None if known.is_empty() => self.help("none is defined"),
            None if known.len() > MOST_LISTED => self.help(format!(
                "use one of: {}, …",
                known[..MOST_LISTED].join(", ")
            )),
            None => self.help(format!("use one of: {}", known.join(", "))),
        }
    }

    /// Marks a mistake on the command line, which exits with 2.
    pub fn usage_error(mut self) -> Self {
        self.is_usage_error = true;
        self
    }
}

/// The known name that `typed` is most likely a misspelling of, if any is close enough.
fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed: String = typed.trim().to_lowercase().chars().take(100).collect();
    // `l` and `o` are typed for the digits that they look like.
    let digits = typed.replace('l', "1").replace('o', "0");
    let distance = |name: &str| {
        let name = name.to_lowercase();
        if name == digits {
            0
        } else {
            strsim::osa_distance(&typed, &name)
        }
    };

    known
        .iter()
        .map(|name| (distance(name), *name))
        .min_by_key(|(distance, _)| *distance)
        .filter(|(distance, _)| *distance <= (typed.len() / 3).max(1))
        .map(|(_, name)| name)
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.message)?;
        if let Some(place) = &self.place {
            write!(f, "\n{place}")?;
        }
        if let Some(help) = &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}

/// 2 for a mistake on the command line, and 1 for any other error.
pub fn exit_code(error: &anyhow::Error) -> u8 {
    let is_usage_error = |cause: &(dyn std::error::Error + 'static)| {
        cause
            .downcast_ref::<Problem>()
            .is_some_and(|problem| problem.is_usage_error)
    };
    if error.chain().any(is_usage_error) {
        2
    } else {
        1
    }
}

/// The advice that goes with any error that a full disk caused.
pub const DISK_FULL_HELP: &str = "the disk is full: free some space (`quarry cache gc`) or move the \
    cache (`--cache DIR`), then run the same command again; compiled objects are kept";

fn is_disk_full(error: &anyhow::Error) -> bool {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
}

/// The whole error as it is shown to the user.
pub fn describe(error: &anyhow::Error) -> String {
    if is_disk_full(error) {
        format!("{error:#}\nhelp: {DISK_FULL_HELP}")
    } else {
        format!("{error:#}")
    }
}

/// An error as data, for `--json`.
#[derive(serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Summary {
    /// What went wrong, without the place and the advice.
    pub message: String,
    pub help: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub exit_code: u8,
}

impl Summary {
    /// The parts of what [`describe`] shows.
    pub fn of(error: &anyhow::Error) -> Self {
        let mut messages = Vec::new();
        let mut help = is_disk_full(error).then(|| DISK_FULL_HELP.to_owned());
        let mut place = None;
        for cause in error.chain() {
            let Some(problem) = cause.downcast_ref::<Problem>() else {
                messages.push(cause.to_string());
                continue;
            };
            messages.push(problem.message.clone());
            help = help.or(problem.help.clone());
            place = place.or(problem.place.as_deref());
        }

        Self {
            message: messages.join(": "),
            help: help.as_deref().map(invocation::complete),
            file: place.map(|place| place.file.display().to_string()),
            line: place.map(|place| place.line),
            exit_code: exit_code(error),
        }
    }
}

/// One indented line for each item, cut short when there are very many.
pub fn bullets<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 40;
    let mut items = items.into_iter();
    let mut text: String = items
        .by_ref()
        .take(MOST)
        .map(|item| format!("\n  {item}"))
        .collect();

    if let more @ 1.. = items.count() {
        text += &format!("\n  … and {more} more");
    }
    text
}
