//! What an open work tree records about itself, in `.git/quarry.json`.
//!
//! This is a released format: the names of fields and variants must stay as they are on disk.

use super::change::Action;
use super::git::ObjectId;
use crate::base::digest::Digest;
use crate::base::text::FormatVersion;
use crate::model::gfx::Target;
use serde::{Deserialize, Serialize};

/// What a work tree was made from, and how far its queue has been saved or rebased.
#[derive(Default, Serialize, Deserialize)]
pub struct TreeState {
    pub format: FormatVersion,
    /// The release that it was opened for. Older trees do not say.
    pub manifest: Option<String>,
    /// The hash of the archive that the tree was made from.
    pub archive: Digest,
    /// The git tree of that archive's files.
    pub base: ObjectId,
    /// Empty when the tree was opened for every target.
    pub targets: Vec<Target>,
    /// The last commit that the queue is known to hold.
    pub saved: ObjectId,
    #[serde(rename = "held")]
    pub patches: Vec<CommittedPatch>,
    /// Present while a rebase has stopped at a conflict.
    pub rebase: Option<RebaseProgress>,
}

/// A patch that has a commit in the tree, with what that commit can be recognised by.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommittedPatch {
    pub name: String,
    /// The hash of the patch's file when the tree was opened or last saved.
    pub sha256: Digest,
    /// The commit's author and time, which survive even `git commit --amend -m`.
    pub stamp: String,
    /// The hash of the commit's author and message.
    pub wording: Digest,
    /// The guards that the commit showed. In older trees, commits show none.
    pub guards: Option<Vec<String>>,
}

/// How far a rebase has come.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RebaseProgress {
    /// The source that the queue was written for, if it was found.
    pub old_base: Option<ObjectId>,
    /// The hash of the queue when the rebase began.
    pub queue: Digest,
    /// One for each patch that is done, in the queue's order.
    #[serde(rename = "fates")]
    pub results: Vec<MoveResult>,
    /// The files that were left with conflict markers.
    pub marked: Vec<String>,
    /// The git tree of the files as Quarry left them. Older trees do not say.
    pub left_as: Option<ObjectId>,
    /// While Quarry is moving on, the files as the user left them. All in them is in `results`.
    pub moving_from: Option<ObjectId>,
    /// The patches that the user has resolved.
    pub resolved: Vec<String>,
    /// The queue has been written, and only the tree is left.
    pub is_written: bool,
}

/// What a rebase made of one patch.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MoveResult {
    Unchanged,
    Upstream,
    Skipped,
    /// The patch is now the difference between these two git trees.
    Changed {
        from: ObjectId,
        to: ObjectId,
    },
}

impl MoveResult {
    /// What the user is told of it.
    pub fn action(&self) -> Action {
        match self {
            Self::Unchanged => Action::Unchanged,
            Self::Upstream => Action::Upstream,
            Self::Skipped => Action::Skipped,
            Self::Changed { .. } => Action::Updated,
        }
    }
}
