//! A commit in an open tree, as the patch that it stands for.

use super::git::{self, Git, ObjectId};
use super::header::Header;
use super::state::CommittedPatch;
use crate::base::digest::Digest;
use anyhow::{Context, Result};

/// Ties a commit to its file through any amending and reordering.
pub const NAME_TRAILER: &str = "Quarry-Patch:";
/// Gives a new patch its guards.
const GUARDS_TRAILER: &str = "Quarry-Guards:";

/// One commit of a work tree.
pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub is_merge: bool,
    /// The author and the author's time.
    pub stamp: String,
    pub header: Header,
    /// The value of the trailer that names its patch.
    pub name: Option<String>,
    /// The value of the trailer that gives its guards.
    pub guards: Option<String>,
}

impl Commit {
    /// The commits up to `HEAD`, from the first.
    pub fn all(git: &Git) -> Result<Vec<Self>> {
        let format = "--format=%H%n%T%n%P%n%an <%ae>%n%at%n%aD%n%B";
        let log = ["log", "-z", "--reverse", "--no-show-signature", format];
        let records = git.command(&log).arg("HEAD").read()?;
        records
            .split_terminator('\0')
            .map(|record| Self::parse(record).context("cannot read git's log"))
            .collect()
    }

    fn parse(record: &str) -> Option<Self> {
        let lines: Vec<&str> = record.lines().collect();
        let ([id, tree, parents, author, time, date], message) = lines.split_first_chunk()?;
        let trailer = |name| {
            let value = message.iter().find_map(|line| line.strip_prefix(name))?;
            Some(value.trim().to_owned())
        };

        let mut prose = message.to_vec();
        prose.retain(|line| !line.starts_with(NAME_TRAILER) && !line.starts_with(GUARDS_TRAILER));
        let prose = prose.join("\n");
        let prose = prose.trim();
        let (subject, body) = prose.split_once('\n').unwrap_or((prose, ""));

        Some(Self {
            id: id.to_string(),
            tree: tree.to_string(),
            is_merge: parents.contains(' '),
            stamp: format!("{author} {time}"),
            header: Header {
                author: (!author.contains(git::EMAIL)).then(|| author.to_string()),
                date: Some(date.to_string()),
                subject: subject.to_owned(),
                body: body.trim_matches('\n').to_owned(),
            },
            name: trailer(NAME_TRAILER),
            guards: trailer(GUARDS_TRAILER),
        })
    }

    /// The hash of the author and the message. It leaves out what git itself tidies when a commit
    /// is amended: spaces and `#` lines.
    pub fn wording(&self) -> Digest {
        let Header {
            author,
            subject,
            body,
            ..
        } = &self.header;
        let lines = author
            .iter()
            .chain([subject, body])
            .flat_map(|text| text.lines());
        let words = lines
            .filter(|line| !line.starts_with('#'))
            .flat_map(str::split_whitespace);
        Digest::of(words.collect::<Vec<_>>().join(" "))
    }

    /// The record that this commit stands for the patch file `name`, whose hash is `sha256`.
    pub fn as_patch(&self, name: &str, sha256: Digest) -> CommittedPatch {
        CommittedPatch {
            name: name.to_owned(),
            sha256,
            stamp: self.stamp.clone(),
            wording: self.wording(),
        }
    }
}
