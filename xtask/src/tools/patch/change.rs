//! What a command did to each patch of a queue.

use serde::Serialize;

/// What became of one patch.
#[derive(Clone, Serialize)]
pub struct PatchChange {
    pub name: String,
    pub action: Action,
}

impl PatchChange {
    pub(super) fn new(name: &str, action: Action) -> Self {
        Self {
            name: name.to_owned(),
            action,
        }
    }
}

/// The things that can become of a patch.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum Action {
    Unchanged,
    Updated,
    Added,
    Removed,
    /// Imported with a new diff, since its own needed fuzz.
    Refreshed,
    /// Not imported, since the source or the queue has its change.
    Present,
    /// Dropped by a rebase, since the new source has its change.
    Upstream,
    /// Dropped by `rebase --skip`.
    Skipped,
}

impl From<Action> for &'static str {
    fn from(action: Action) -> Self {
        match action {
            Action::Unchanged => "unchanged",
            Action::Updated => "updated",
            Action::Added => "added",
            Action::Removed => "removed",
            Action::Refreshed => "refreshed",
            Action::Present => "present",
            Action::Upstream => "upstream",
            Action::Skipped => "skipped",
        }
    }
}
