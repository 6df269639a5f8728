//! Reads the forms in which patches travel: a file, a mailbox, a URL or a quilt folder.

use super::git::Git;
use super::header::{self, Header};
use super::{Sources, draft};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::location::Location;
use crate::base::paths;
use crate::base::text::read_limited;
use crate::model::project::queue::{MAX_PATCH_BYTES, Patch, Queue};
use crate::model::project::series::Entry;
use anyhow::{Result, bail};
use fs_err as fs;
use std::path::Path;

pub struct Incoming {
    /// One that has no name yet has an empty one.
    pub patch: Patch,
    /// From its own series: the comments above its line, and the one on it.
    pub comments: Vec<String>,
    pub remark: String,
}

impl Incoming {
    fn new(name: &str, bytes: Vec<u8>) -> Self {
        let entry = Entry {
            line: 0,
            name: name.to_owned(),
            strip: 1,
            reverse: false,
            guards: Vec::new(),
            exclusive: false,
        };
        let patch = Patch {
            entry,
            targets: Vec::new(),
            sha256: Digest::of(&bytes),
            bytes: bytes.into(),
        };
        Self {
            patch,
            comments: Vec::new(),
            remark: String::new(),
        }
    }
}

pub fn read(sources: &Sources, git: &Git, location: &Location) -> Result<Vec<Incoming>> {
    let found = match location {
        Location::File(path) if path.is_dir() => folder(sources, git, path)?,
        Location::File(path) if path.ends_with("series") => {
            folder(sources, git, paths::parent(path))?
        }
        Location::File(path) => file(git, path, &paths::file_name(path))?,
        Location::Http(url) => {
            let download = sources.fetcher.unpinned("the patch", location)?;
            // A commit's or a pull request's number says nothing, so the subject names it.
            let name = paths::file_name(url.path());
            let is_number = name
                .split('.')
                .next()
                .is_some_and(|it| it.chars().all(|c| c.is_ascii_hexdigit()));
            file(git, &download.path, if is_number { "" } else { &name })?
        }
        Location::Apt(_) | Location::Conda { .. } | Location::Pip { .. } => {
            bail!(Problem::new("a package is not a patch").help("import its debian/patches folder"))
        }
    };
    if found.is_empty() {
        let problem = Problem::new(format!("{location} holds no unified diff"));
        bail!(problem.help("give the raw patch, as `git format-patch` or `diff -u` writes it"));
    }
    Ok(found)
}

fn folder(sources: &Sources, git: &Git, top: &Path) -> Result<Vec<Incoming>> {
    let places = ["", "patches", "debian/patches"].map(|inner| top.join(inner));
    let Some(folder) = places.iter().find(|folder| folder.join("series").is_file()) else {
        let mut paths: Vec<_> = fs::read_dir(top)?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<_>>()?;
        paths.retain(|path| {
            path.extension()
                .is_some_and(|it| it == "patch" || it == "diff")
        });
        paths.sort();
        let files: Vec<_> = paths
            .iter()
            .map(|path| file(git, path, &paths::file_name(path)))
            .collect::<Result<_>>()?;
        return Ok(files.into_iter().flatten().collect());
    };
    let Queue { series, patches } = Queue::load(folder, &sources.project.gpus)?;
    let lines: Vec<&str> = series.text.lines().collect();
    let mut first_unused = 0;
    let with_comments = |patch: Patch| {
        let above =
            &lines[std::mem::replace(&mut first_unused, patch.entry.line)..patch.entry.line - 1];
        let remark = draft::comment_of(lines[patch.entry.line - 1]).to_owned();
        Incoming {
            patch,
            comments: above.iter().map(|line| line.to_string()).collect(),
            remark,
        }
    };
    Ok(patches.into_iter().map(with_comments).collect())
}

fn file(git: &Git, path: &Path, name: &str) -> Result<Vec<Incoming>> {
    let bytes = read_limited(path, MAX_PATCH_BYTES)?;
    let lines: Vec<&[u8]> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
    let starts_mail = |line: &[u8]| {
        line.starts_with(b"From ") && header::starts_mail(&String::from_utf8_lossy(line))
    };
    let mut mails = Vec::new();
    for mail in lines.chunk_by(|_, next| !starts_mail(next)) {
        // A cover letter or a reply has no diff.
        mails.extend(
            Some(decoded(git, mail.concat())?).filter(|mail| !header::split(mail).1.is_empty()),
        );
    }
    let keeps_name = mails.len() == 1 && (name.ends_with(".patch") || name.ends_with(".diff"));
    Ok(mails
        .into_iter()
        .map(|mail| Incoming::new(if keeps_name { name } else { "" }, mail))
        .collect())
}

/// Undoes what a mail program did to a patch: base64, quoted-printable or an attachment.
fn decoded(git: &Git, mail: Vec<u8>) -> Result<Vec<u8>> {
    let text = String::from_utf8_lossy(&mail[..mail.len().min(1 << 16)]).to_ascii_lowercase();
    let is_encoded = text
        .lines()
        .take_while(|line| !line.is_empty())
        .any(|line| {
            line.starts_with("content-")
                && ["base64", "quoted-printable", "multipart/"]
                    .iter()
                    .any(|it| line.contains(it))
        });
    if !is_encoded {
        return Ok(mail);
    }
    let [message, diff] = ["message", "diff"].map(|name| git.folder.join(".git").join(name));
    let fields = git
        .command(&["mailinfo"])
        .args([&message, &diff])
        .input(git.file_with(&mail)?)
        .read()?;
    let field = |name| {
        fields
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .map(str::to_owned)
    };
    let header = Header {
        author: field("Author: ")
            .zip(field("Email: "))
            .map(|(name, email)| format!("{name} <{email}>")),
        date: field("Date: "),
        subject: field("Subject: ").unwrap_or_default(),
        body: String::from_utf8_lossy(&fs::read(message)?)
            .trim()
            .to_owned(),
    };
    Ok(header.above(header::split(&fs::read(diff)?).1))
}
