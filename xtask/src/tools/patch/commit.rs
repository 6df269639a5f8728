//! A commit in an open tree, as the patch that it stands for.

use super::git::{self, Git, Id};
use super::header::Header;
use super::tree::Held;
use crate::base::digest::Digest;
use anyhow::{Context, Result};

/// Ties a commit to its file through any amending and reordering.
pub const NAME_TRAILER: &str = "Quarry-Patch:";
/// Gives a new patch its guards.
const GUARDS_TRAILER: &str = "Quarry-Guards:";

pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub is_merge: bool,
    pub stamp: String,
    pub header: Header,
    pub name: Option<String>,
    pub guards: Option<String>,
}

impl Commit {
    /// The commits up to `HEAD`, from the first.
    pub fn all(git: &Git) -> Result<Vec<Self>> {
        let format = "--format=%H%n%T%n%P%n%an <%ae>%n%at%n%aD%n%B";
        let records = git
            .command(&[
                "log",
                "-z",
                "--reverse",
                "--no-show-signature",
                format,
                "HEAD",
            ])
            .read()?;
        records
            .split_terminator('\0')
            .map(|it| Self::parse(it).context("cannot read git's log"))
            .collect()
    }

    fn parse(record: &str) -> Option<Self> {
        let lines: Vec<&str> = record.lines().collect();
        let ([id, tree, parents, author, time, date], message) = lines.split_first_chunk()?;
        let trailer = |name| {
            message
                .iter()
                .find_map(|line| line.strip_prefix(name))
                .map(|it| it.trim().to_owned())
        };
        let is_ours =
            |line: &&&str| line.starts_with(NAME_TRAILER) || line.starts_with(GUARDS_TRAILER);
        let text = message
            .iter()
            .filter(|line| !is_ours(line))
            .copied()
            .collect::<Vec<_>>()
            .join("\n");
        let (subject, body) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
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

    /// Leaves out what git itself tidies when a commit is amended: spaces and `#` lines.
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

    pub fn held_as(&self, name: &str, sha256: Digest) -> Held {
        Held {
            name: name.to_owned(),
            sha256,
            stamp: self.stamp.clone(),
            wording: self.wording(),
        }
    }
}
