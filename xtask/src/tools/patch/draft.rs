//! Changes to a queue, gathered in memory and then written together. Lines of the series that
//! are not concerned, comments included, keep their bytes.

use super::Sources;
use crate::base::error::Problem;
use crate::base::{files, paths};
use crate::model::project::queue::Queue;
use crate::model::project::{Component, series};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::path::PathBuf;

const BOM: &str = "\u{feff}";
const MOST_SLUG_BYTES: usize = 52;

/// What became of one patch.
#[derive(Clone, serde::Serialize)]
pub struct Report {
    pub name: String,
    pub action: &'static str,
}

/// A patch's line, with the comments that stand directly above it.
struct Block {
    name: String,
    comments: Vec<String>,
    line: String,
}

enum Item {
    Patch(Block),
    Other(String),
}

pub struct Draft {
    folder: PathBuf,
    old_series: String,
    items: Vec<Item>,
    /// `None` removes the file.
    files: BTreeMap<String, Option<Vec<u8>>>,
}

impl Draft {
    pub fn new(sources: &Sources, component: &Component) -> Result<Self> {
        let folder = sources.queue_folder(component);
        let old_series = std::fs::read_to_string(folder.join("series")).unwrap_or_default();
        let Queue { series, patches } = &component.queue;
        if old_series.strip_prefix(BOM).unwrap_or(&old_series) != series.text {
            let problem = Problem::new(format!(
                "the series in {} has just changed",
                folder.display()
            ));
            bail!(problem.help("run the same command again"));
        }
        let mut items = Vec::new();
        for (line, number) in series.text.split_inclusive('\n').zip(1..) {
            let Some(patch) = patches.iter().find(|patch| patch.entry.line == number) else {
                items.push(Item::Other(line.to_owned()));
                continue;
            };
            let is_comment =
                |item: &&Item| matches!(item, Item::Other(line) if !line.trim().is_empty());
            let above = items.iter().rev().take_while(is_comment).count();
            // Comments at the very top are about the whole series.
            let own = items.split_off(if above == items.len() {
                above
            } else {
                items.len() - above
            });
            let comments = own.iter().flat_map(Item::lines).cloned().collect();
            items.push(Item::Patch(Block {
                name: patch.entry.name.clone(),
                comments,
                line: line.to_owned(),
            }));
        }
        Ok(Self {
            folder,
            old_series,
            items,
            files: BTreeMap::new(),
        })
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.items.iter().position(|item| item.name() == Some(name))
    }

    pub fn lists(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// `wanted`, made fit for a series and distinct from every file there.
    pub fn free_name(&self, wanted: &str) -> String {
        let fit = |c: char| {
            if c.is_whitespace() || c == '#' {
                '-'
            } else {
                c
            }
        };
        let wanted: String = wanted.chars().map(fit).collect();
        let (stem, suffix) = wanted
            .strip_suffix(".patch")
            .map_or((&*wanted, ""), |stem| (stem, ".patch"));
        let is_free = |name: &String| {
            name != "series"
                && !self.files.contains_key(name)
                && self.folder.join(name).symlink_metadata().is_err()
        };
        let others = (2..).map(|count| format!("{stem}-{count}{suffix}"));
        [wanted.clone()]
            .into_iter()
            .chain(others)
            .find(is_free)
            .unwrap_or_default()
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
        self.items.push(Item::Patch(Block {
            name: name.to_owned(),
            comments,
            line,
        }));
        self.files.insert(name.to_owned(), Some(bytes));
    }

    /// Gives a patch new contents. If its diff is one of git's own, `-pN` and `-R` no longer hold.
    pub fn replace(&mut self, name: &str, bytes: Vec<u8>, has_new_diff: bool) {
        self.files.insert(name.to_owned(), Some(bytes));
        let Some(Item::Patch(block)) = self.position(name).map(|index| &mut self.items[index])
        else {
            return;
        };
        let options = block
            .line
            .split_whitespace()
            .skip(1)
            .take_while(|word| !word.starts_with('#'));
        if has_new_diff && options.into_iter().any(|option| option != "-p1") {
            block.line = format!("{name} {}", comment_of(&block.line))
                .trim_end()
                .to_owned();
        }
    }

    /// Takes a patch out. The comments above it stay, since they may be about its neighbours too.
    pub fn remove(&mut self, name: &str) {
        let Some(index) = self.position(name) else {
            return;
        };
        if let Item::Patch(block) = self.items.remove(index) {
            self.items
                .splice(index..index, block.comments.into_iter().map(Item::Other));
        }
        self.files.insert(name.to_owned(), None);
    }

    /// Puts the patch `name` directly after `earlier`, or first.
    pub fn move_after(&mut self, name: &str, earlier: Option<&str>) {
        let Some(item) = self.position(name).map(|index| self.items.remove(index)) else {
            return;
        };
        let first = || self.items.iter().position(|item| item.name().is_some());
        let index = earlier
            .and_then(|it| self.position(it))
            .map(|index| index + 1)
            .or_else(first);
        self.items.insert(index.unwrap_or(self.items.len()), item);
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

    /// New files first and removals last, so that the series never names a missing file.
    pub fn write(self) -> Result<()> {
        let line_end = if self.old_series.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let lines: Vec<&String> = self.items.iter().flat_map(Item::lines).collect();
        let ended = |line: &&String| {
            if line.ends_with('\n') {
                line.to_string()
            } else {
                format!("{line}{line_end}")
            }
        };
        let text: String = lines.iter().map(ended).collect();
        if let Err(mistake) = series::parse(&text) {
            bail!(
                Problem::new(format!("the series would be wrong: {}", mistake.message))
                    .help(mistake.help)
            );
        }
        for (name, bytes) in &self.files {
            if let Some(bytes) = bytes {
                files::write_atomically(&self.folder.join(name), bytes)?;
            }
        }
        let text = format!(
            "{}{text}",
            if self.old_series.starts_with(BOM) {
                BOM
            } else {
                ""
            }
        );
        if text.trim_end() != self.old_series.trim_end() {
            files::write_atomically(&self.folder.join("series"), text)?;
        }
        for (name, _) in self.files.iter().filter(|(_, bytes)| bytes.is_none()) {
            let path = self.folder.join(name);
            files::remove(&path)?;
            std::fs::remove_dir(paths::parent(&path)).ok();
        }
        Ok(())
    }
}

impl Item {
    fn name(&self) -> Option<&str> {
        if let Self::Patch(block) = self {
            Some(&block.name)
        } else {
            None
        }
    }

    fn lines(&self) -> Vec<&String> {
        match self {
            Self::Patch(block) => block.comments.iter().chain([&block.line]).collect(),
            Self::Other(line) => vec![line],
        }
    }
}

/// The guards and the comment on a patch's line.
pub fn comment_of(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(index, _)| index);
    marks
        .find(|index| line[..*index].ends_with(char::is_whitespace))
        .map_or("", |index| line[index..].trim_end())
}

/// The guards for a list of targets and families, which is checked.
pub fn guards(sources: &Sources, list: &str, exclusive: bool) -> Result<String, Problem> {
    let mut words = Vec::new();
    for name in sources.project.gpus.resolve(list, &mut Vec::new())? {
        sources.project.gpus.expand(&name)?;
        words.push(format!("#+{name}"));
    }
    words.extend(exclusive.then(|| "#exclusive".to_owned()));
    Ok(words.join(" "))
}
