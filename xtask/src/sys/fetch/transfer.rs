//! Gets one file from one location, with retries, and checks its hash.

use super::conda::Channel;
use super::endpoint::Endpoint;
use super::{Failure, Fetcher, Patience, pip};
use crate::base::digest::Digest;
use crate::base::events::Event;
use crate::base::files;
use crate::base::location::Location;
use crate::base::size::Size;
use crate::sys::archive::MAX_ARCHIVE_BYTES;
use fs_err as fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

const PATIENT_ATTEMPTS: u32 = 4;
/// A download that is cut is resumed at once, for as long as each try gets further.
const MAX_RESUMES: u32 = 50;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);

impl Fetcher<'_> {
    /// Leaves the file in `workplace`. With nothing `pinned`, any contents will do.
    pub(super) fn receive(
        &self,
        name: &str,
        pinned: Option<Digest>,
        url: &Location,
        workplace: &Path,
        patience: Patience,
    ) -> Result<PathBuf, Failure> {
        match url {
            Location::Http(url) => self.over_http(name, pinned, url, workplace, patience),
            Location::File(source) => copy_local(pinned, source, workplace),
            Location::Apt(package) => self.through_tool(name, pinned, workplace, |into| {
                self.apt.download(self.cache, package, into)
            }),
            Location::Conda { subdir, file } => {
                let channel = Channel::from_settings()?;
                let mut result = Err(Failure::Final("the channel is not on this machine".into()));
                for mirror in &channel.mirrors {
                    result = match mirror.join(&format!("{subdir}/{file}")) {
                        Endpoint::File(source) => copy_local(pinned, &source, workplace),
                        Endpoint::Http(_) if self.offline => continue,
                        Endpoint::Http(url) => {
                            self.over_http(name, pinned, &url, workplace, patience)
                        }
                    };
                    if matches!(result, Ok(_) | Err(Failure::Local(_))) {
                        break;
                    }
                }
                result
            }
            Location::Pip {
                name: package,
                version,
            } => self.through_tool(name, pinned, workplace, |into| {
                pip::download(package, version, pinned, into)
            }),
        }
    }

    fn over_http(
        &self,
        name: &str,
        pinned: Option<Digest>,
        url: &url::Url,
        workplace: &Path,
        patience: Patience,
    ) -> Result<PathBuf, Failure> {
        let partial = workplace.join("http");
        let length = || partial.metadata().map_or(0, |it| it.len());
        let progress = |done, total| {
            self.ui.send(Event::Downloading {
                source: name,
                done,
                total,
            })
        };
        let (mut failures, mut resumes) = (0, 0);
        loop {
            let before = length();
            let failure = match self.http.download(url, &partial, patience, &progress) {
                Ok(()) => match check(pinned, &partial) {
                    // The bytes that we resumed from may have come from a bad mirror.
                    Err(Failure::Final(_)) if before > 0 && resumes < MAX_RESUMES => {
                        resumes = MAX_RESUMES;
                        continue;
                    }
                    checked => return checked,
                },
                Err(Failure::Cut(_)) if length() > before && resumes < MAX_RESUMES => {
                    resumes += 1;
                    continue;
                }
                Err(failure) => failure,
            };
            failures += 1;
            let asked_delay = match &failure {
                _ if patience == Patience::Brief || failures == PATIENT_ATTEMPTS => {
                    return Err(failure);
                }
                Failure::Passing { retry_after, .. } => *retry_after,
                Failure::Cut(_) => None,
                Failure::Final(_) | Failure::Local(_) => return Err(failure),
            };
            match asked_delay.unwrap_or(FIRST_RETRY_DELAY * (1 << failures)) {
                delay if delay > MAX_RETRY_DELAY => return Err(failure),
                delay => std::thread::sleep(delay),
            }
        }
    }

    /// `download` puts files in a folder and returns its complaints; only the hash is trusted.
    fn through_tool(
        &self,
        name: &str,
        pinned: Option<Digest>,
        workplace: &Path,
        download: impl FnOnce(&Path) -> Result<String, Failure>,
    ) -> Result<PathBuf, Failure> {
        let folder = workplace.join("package");
        files::empty_folder(&folder)?;
        self.ui.send(Event::Downloading {
            source: name,
            done: 0,
            total: None,
        });
        let complaints = download(&folder)?;
        let mut arrived = Vec::new();
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            let sha256 = Digest::of_file(&path)?;
            if Some(sha256) == pinned {
                // From a mirror on this machine, apt gives a link.
                return copy_local(pinned, &path, workplace);
            }
            arrived.push(format!(
                "{} has {sha256}",
                crate::base::paths::file_name(&path)
            ));
        }
        arrived.extend((!complaints.is_empty()).then_some(complaints));
        Err(Failure::Final(format!(
            "no file with SHA-256 {} arrived: {}",
            pinned.unwrap_or_default(),
            arrived.join("; ")
        )))
    }
}

fn copy_local(pinned: Option<Digest>, source: &Path, workplace: &Path) -> Result<PathBuf, Failure> {
    let metadata = std::fs::File::open(source).and_then(|file| file.metadata());
    let metadata = metadata.map_err(|error| Failure::Final(error.to_string()))?;
    if !metadata.is_file() || metadata.len() > MAX_ARCHIVE_BYTES {
        return Err(Failure::Final(format!(
            "not a file within the limit of {}",
            Size(MAX_ARCHIVE_BYTES)
        )));
    }
    let copy = workplace.join("copy");
    files::copy(source, &copy)?;
    check(pinned, &copy)
}

/// Returns `path` if it holds the pinned bytes, and deletes it if not.
fn check(pinned: Option<Digest>, path: &Path) -> Result<PathBuf, Failure> {
    let actual = Digest::of_file(path)?;
    let Some(pinned) = pinned.filter(|pinned| *pinned != actual) else {
        return Ok(path.to_owned());
    };
    fs::remove_file(path)?;
    Err(Failure::Final(format!(
        "wrong contents: the pin says SHA-256 {pinned}, the file has {actual}"
    )))
}
