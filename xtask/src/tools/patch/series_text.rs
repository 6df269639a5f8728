//! Edits the text of a series. Lines that are not concerned, comments included, keep their bytes.

use crate::model::project::queue::Queue;
use crate::model::project::series::{DROP, Entry};
use std::collections::HashMap;

/// A patch's line, with the comments that stand directly above it.
struct PatchLines {
    entry: Entry,
    comments: Vec<String>,
    line: String,
}

/// A part of a series.
enum Item {
    Patch(PatchLines),
    /// A blank line, or a comment that belongs to no patch.
    Other(String),
}

/// A patch that the new series lists.
pub struct Listed<'a> {
    pub entry: &'a Entry,
    /// Its name in the old series, if it is there.
    pub was: Option<&'a str>,
    /// For a new line, the comments above it and at its end.
    pub comments: &'a [String],
    pub remark: &'a str,
}

/// The lines of a series that lists `listed`, and also drops the lower root's patches `drops`.
pub fn revised(queue: &Queue, listed: &[Listed], drops: &[&str]) -> Vec<String> {
    // Each place of an old patch that stays is taken by the next of them in the new order.
    let mut old: HashMap<String, PatchLines> = HashMap::new();
    let mut places: Vec<Option<String>> = Vec::new();
    for item in items_of(queue) {
        match item {
            Item::Patch(patch) if listed.iter().any(|new| new.was == Some(&patch.entry.name)) => {
                places.push(None);
                old.insert(patch.entry.name.clone(), patch);
            }
            // The comments above a patch that goes may be about its neighbours too.
            Item::Patch(patch) => places.extend(patch.comments.into_iter().map(Some)),
            Item::Other(line) => places.push(Some(line)),
        }
    }

    let mut lines = Vec::new();
    let mut pending = listed.iter().peekable();
    for place in places {
        if let Some(line) = place {
            lines.push(line);
            continue;
        }
        for new in pending.by_ref() {
            lines.extend(lines_of(new, &mut old));
            if new.was.is_some() {
                break;
            }
        }
        // A new patch between old ones stands directly below the one that it follows.
        while !old.is_empty()
            && let Some(new) = pending.next_if(|new| new.was.is_none())
        {
            lines.extend(lines_of(new, &mut old));
        }
    }
    lines.extend(drops.iter().map(|name| format!("{DROP} {name}")));
    for new in pending {
        lines.extend(lines_of(new, &mut old));
    }
    lines
}

fn lines_of(new: &Listed, old: &mut HashMap<String, PatchLines>) -> Vec<String> {
    let Some(old) = new.was.and_then(|name| old.remove(name)) else {
        return [new.comments, &[line_for(new.entry, new.remark)]].concat();
    };
    let line = if line_for(&old.entry, "") == line_for(new.entry, "") {
        old.line
    } else {
        line_for(new.entry, &remark_of(&old.line))
    };
    [old.comments, vec![line]].concat()
}

fn line_for(entry: &Entry, remark: &str) -> String {
    let mut words = vec![entry.name.clone()];
    if entry.strip != 1 {
        words.push(format!("-p{}", entry.strip));
    }
    if entry.reverse {
        words.push("-R".to_owned());
    }
    words.extend(entry.guards.iter().map(|guard| format!("#+{guard}")));
    if entry.exclusive {
        words.push("#exclusive".to_owned());
    }
    words.push(remark.to_owned());
    words.join(" ").trim_end().to_owned()
}

/// The comment on a patch's line, without its guards.
pub fn remark_of(line: &str) -> String {
    let is_guard = |word: &&str| word.starts_with("#+") || word.eq_ignore_ascii_case("#exclusive");
    let comment = line
        .split_whitespace()
        .skip_while(|word| !word.starts_with('#'));
    let remark = Vec::from_iter(comment.filter(|word| !is_guard(word))).join(" ");
    if remark.is_empty() || remark.starts_with('#') {
        return remark;
    }
    format!("# {remark}")
}

/// Splits a series into patches, each with the comments above it, and the other lines.
fn items_of(queue: &Queue) -> Vec<Item> {
    let own = queue
        .patches
        .iter()
        .filter(|patch| patch.inherited.is_none());
    let entries: HashMap<usize, &Entry> =
        own.map(|patch| (patch.entry.line, &patch.entry)).collect();

    let mut items = Vec::new();
    let mut comments = Vec::new();
    for (line, number) in queue.series.text.split_inclusive('\n').zip(1..) {
        let line = line.to_owned();
        if let Some(&entry) = entries.get(&number) {
            items.push(Item::Patch(PatchLines {
                entry: entry.clone(),
                comments: std::mem::take(&mut comments),
                line,
            }));
        } else if line.trim().is_empty() {
            items.extend(comments.drain(..).chain([line]).map(Item::Other));
        } else if items.last().is_none_or(Item::is_comment) {
            // Comments at the very top are about the whole series, so no patch takes those.
            items.push(Item::Other(line));
        } else {
            comments.push(line);
        }
    }
    items.extend(comments.into_iter().map(Item::Other));
    items
}

impl Item {
    fn is_comment(&self) -> bool {
        matches!(self, Self::Other(line) if !line.trim().is_empty())
    }
}
