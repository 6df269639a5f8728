//! Changes to a queue, gathered in memory and then written together. Lines of the series that
//! are not concerned, comments included, keep their bytes.

use super::context::PatchContext;
use crate::base::error::Problem;
use crate::base::{files, paths};
use crate::model::project::queue::Queue;
use crate::model::project::{Component, series};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::path::PathBuf;

const BOM: &str = "\u{feff}";
const MOST_SLUG_BYTES: usize = 52;

/// A patch's line, with the comments that stand directly above it.
struct PatchLines {
    name: String,
    comments: Vec<String>,
    line: String,
}

/// A part of a series.
enum Item {
    Patch(PatchLines),
    /// A blank line, or a comment that belongs to no patch.
    Other(String),
}

/// A queue with changes that are not on disk yet.
pub struct QueueDraft {
    folder: PathBuf,
    old_series: String,
    items: Vec<Item>,
    /// The patch files to write, by name. `None` removes the file.
    files: BTreeMap<String, Option<Vec<u8>>>,
}

impl QueueDraft {
    /// Starts from the component's queue. Fails if its series has changed since it was read.
    pub fn new(context: &PatchContext, component: &Component) -> Result<Self> {
        let folder = context.queue_folder(component);
        let old_series = std::fs::read_to_string(folder.join("series")).unwrap_or_default();
        let series = &component.queue.series;
        if old_series.strip_prefix(BOM).unwrap_or(&old_series) != series.text {
            let problem = Problem::new(format!(
                "the series in {} has just changed",
                folder.display()
            ));
            bail!(problem.help("run the same command again"));
        }
        Ok(Self {
            folder,
            old_series,
            items: items_of(&component.queue),
            files: BTreeMap::new(),
        })
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.items.iter().position(|item| item.name() == Some(name))
    }

    /// Whether the series names this patch.
    pub fn lists(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// `wanted`, made fit for a series and distinct from every file there.
    pub fn free_name(&self, wanted: &str) -> String {
        let wanted = wanted.replace(|c: char| c.is_whitespace() || c == '#', "-");
        let (stem, suffix) = match wanted.strip_suffix(".patch") {
            Some(stem) => (stem, ".patch"),
            None => (wanted.as_str(), ""),
        };

        let mut name = wanted.clone();
        let mut count = 1;
        while self.is_taken(&name) {
            count += 1;
            name = format!("{stem}-{count}{suffix}");
        }
        name
    }

    fn is_taken(&self, name: &str) -> bool {
        name == "series"
            || self.files.contains_key(name)
            || self.folder.join(name).symlink_metadata().is_ok()
    }

    /// A name such as `0005-fix-the-thing.patch`, numbered after the others.
    pub fn name_for(&self, subject: &str) -> String {
        let number = |name: &str| name.split('-').next()?.parse::<u16>().ok();
        let last = self
            .items
            .iter()
            .filter_map(|item| number(item.name()?))
            .max()
            .unwrap_or(0);

        let words = subject
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        slug.truncate(MOST_SLUG_BYTES);
        let slug = if slug.is_empty() {
            "change"
        } else {
            slug.trim_end_matches('-')
        };

        self.free_name(&format!("{:04}-{slug}.patch", u32::from(last) + 1))
    }

    /// Adds a patch at the end. `rest` is what follows its name: options, guards, a comment.
    pub fn add(&mut self, name: &str, rest: &str, comments: Vec<String>, bytes: Vec<u8>) {
        let line = format!("{name} {}", rest.trim()).trim_end().to_owned();
        self.items.push(Item::Patch(PatchLines {
            name: name.to_owned(),
            comments,
            line,
        }));
        self.files.insert(name.to_owned(), Some(bytes));
    }

    /// Gives a patch new contents. If its diff is one of git's own, `-pN` and `-R` no longer hold.
    pub fn replace(&mut self, name: &str, bytes: Vec<u8>, has_new_diff: bool) {
        self.files.insert(name.to_owned(), Some(bytes));

        let Some(index) = self.position(name) else {
            return;
        };
        if has_new_diff
            && let Item::Patch(patch) = &mut self.items[index]
            && has_unusual_options(&patch.line)
        {
            let line = format!("{name} {}", comment_of(&patch.line));
            patch.line = line.trim_end().to_owned();
        }
    }

    /// Takes a patch out. The comments above it stay, since they may be about its neighbours too.
    pub fn remove(&mut self, name: &str) {
        let Some(index) = self.position(name) else {
            return;
        };
        if let Item::Patch(patch) = self.items.remove(index) {
            self.items
                .splice(index..index, patch.comments.into_iter().map(Item::Other));
        }
        self.files.insert(name.to_owned(), None);
    }

    /// Puts the patch `name` directly after `earlier`, or first.
    pub fn move_after(&mut self, name: &str, earlier: Option<&str>) {
        let Some(old_index) = self.position(name) else {
            return;
        };
        let item = self.items.remove(old_index);

        let first_patch = self.items.iter().position(|item| item.name().is_some());
        let new_index = match earlier.and_then(|earlier| self.position(earlier)) {
            Some(index) => index + 1,
            None => first_patch.unwrap_or(self.items.len()),
        };
        self.items.insert(new_index, item);
    }

    /// Puts these patches in this order, in the places that they hold between them.
    pub fn arrange(&mut self, names: &[&str]) {
        let mut places: Vec<usize> = names
            .iter()
            .filter_map(|name| self.position(name))
            .collect();
        places.sort();
        for (place, name) in places.into_iter().zip(names) {
            let now = self.position(name).unwrap_or(place);
            self.items.swap(place, now);
        }
    }

    /// The new series, with the old one's line ends and without a byte order mark.
    fn series_text(&self) -> String {
        let line_end = if self.old_series.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };

        let mut text = String::new();
        for line in self.items.iter().flat_map(Item::lines) {
            text += line;
            if !line.ends_with('\n') {
                text += line_end;
            }
        }
        text
    }

    /// Writes the changes: new files first and removals last, so that the series never names a
    /// missing file.
    pub fn write(self) -> Result<()> {
        let mut text = self.series_text();
        if let Err(error) = series::parse(&text) {
            bail!(
                Problem::new(format!("the series would be wrong: {}", error.message))
                    .help(error.help)
            );
        }
        if self.old_series.starts_with(BOM) {
            text.insert_str(0, BOM);
        }

        for (name, bytes) in &self.files {
            if let Some(bytes) = bytes {
                files::write_atomically(&self.folder.join(name), bytes)?;
            }
        }
        if text.trim_end() != self.old_series.trim_end() {
            files::write_atomically(&self.folder.join("series"), text)?;
        }
        for (name, bytes) in &self.files {
            if bytes.is_none() {
                let path = self.folder.join(name);
                files::remove(&path)?;
                // This succeeds only if the patch was the last in its folder.
                std::fs::remove_dir(paths::parent(&path)).ok();
            }
        }
        Ok(())
    }
}

impl Item {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Patch(patch) => Some(&patch.name),
            Self::Other(_) => None,
        }
    }

    fn is_comment(&self) -> bool {
        matches!(self, Self::Other(line) if !line.trim().is_empty())
    }

    fn lines(&self) -> Vec<&String> {
        match self {
            Self::Patch(patch) => patch.comments.iter().chain([&patch.line]).collect(),
            Self::Other(line) => vec![line],
        }
    }
}

/// Splits a series into patches, each with the comments above it, and the other lines.
fn items_of(queue: &Queue) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for (line, number) in queue.series.text.split_inclusive('\n').zip(1..) {
        let Some(patch) = queue
            .patches
            .iter()
            .find(|patch| patch.entry.line == number)
        else {
            items.push(Item::Other(line.to_owned()));
            continue;
        };

        // Comments at the very top are about the whole series, so no patch takes those.
        let own_comments = match items.iter().rposition(|item| !item.is_comment()) {
            Some(last_other) => items.split_off(last_other + 1),
            None => Vec::new(),
        };
        items.push(Item::Patch(PatchLines {
            name: patch.entry.name.clone(),
            comments: own_comments.iter().flat_map(Item::lines).cloned().collect(),
            line: line.to_owned(),
        }));
    }
    items
}

/// Whether a patch's line has any option but `-p1`, which is the default.
fn has_unusual_options(line: &str) -> bool {
    line.split_whitespace()
        .skip(1)
        .take_while(|word| !word.starts_with('#'))
        .any(|option| option != "-p1")
}

/// The guards and the comment on a patch's line.
pub fn comment_of(line: &str) -> &str {
    for (index, _) in line.match_indices('#') {
        // A `#` inside a word is a part of the patch's name.
        if line[..index].ends_with(char::is_whitespace) {
            return line[index..].trim_end();
        }
    }
    ""
}

/// The guards for a list of targets and families, which is checked.
pub fn guards(context: &PatchContext, list: &str, exclusive: bool) -> Result<String, Problem> {
    let mut words = Vec::new();
    for name in context.project.gpus.resolve(list, &mut Vec::new())? {
        context.project.gpus.expand(&name)?;
        words.push(format!("#+{name}"));
    }
    if exclusive {
        words.push("#exclusive".to_owned());
    }
    Ok(words.join(" "))
}
