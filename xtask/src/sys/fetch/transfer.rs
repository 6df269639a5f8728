//! Gets one file from one location, and checks its hash.

use super::SpareIndex;
use super::apt::Apt;
use super::conda::Channel;
use super::debian_index::DebianIndexes;
use super::endpoint::Endpoint;
use super::git;
use super::pip_index;
use super::pip_settings::PipSettings;
use crate::base::digest::Digest;
use crate::base::events::{Event, Ui};
use crate::base::git::GitCommit;
use crate::base::location::{Location, Package};
use crate::base::size::Size;
use crate::base::{files, paths};
use crate::sys::archive::MAX_ARCHIVE_BYTES;
use crate::sys::cache::Cache;
use crate::sys::http::{self, Answer};
use crate::sys::retry::{Failure, RetryPolicy, first_success};
use crate::sys::sink::Sink;
use fs_err as fs;
use reqwest::blocking::Client;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use url::Url;

/// How the reason starts when a file arrives with another hash.
pub const WRONG_CONTENTS: &str = "wrong contents";
/// How often the size of what apt or git has downloaded is reported.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// The file that is wanted, wherever it comes from.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// What progress reports call it.
    pub name: &'a str,
    /// With `None`, any contents will do.
    pub sha256: Option<Digest>,
    /// Where the file is left. A partial download that is found there is resumed.
    pub folder: &'a Path,
    pub policy: RetryPolicy,
}

/// The means of reaching each kind of location.
pub struct Transport<'a> {
    cache: &'a Cache,
    ui: &'a Ui,
    offline: bool,
    // Clients are made on first use: loading the system's CAs takes longer than a cached build.
    impatient_client: OnceLock<Client>,
    patient_client: OnceLock<Client>,
    apt: Apt,
    debian_indexes: DebianIndexes,
    spare_index: SpareIndex,
}

impl<'a> Transport<'a> {
    /// Makes no connection and reads no settings.
    pub fn new(cache: &'a Cache, ui: &'a Ui, offline: bool, spare_index: SpareIndex) -> Self {
        Self {
            cache,
            ui,
            offline,
            impatient_client: OnceLock::new(),
            patient_client: OnceLock::new(),
            apt: Apt::default(),
            debian_indexes: DebianIndexes::default(),
            spare_index,
        }
    }

    /// Gets the file at `url`, and returns its path in the request's folder.
    pub fn receive(&self, url: &Location, request: Request) -> Result<PathBuf, Failure> {
        match url {
            Location::Http(url) => self.over_http(self.client(request.policy)?, url, request),
            Location::File(source) => copy_local(source, request),
            Location::Apt(package) => self.debian_package(package, request),
            Location::Conda { subdir, file } => self.conda_package(subdir, file, request),
            Location::Pip { name, version } => self.python_package(name, version, request),
            Location::Git(commit) => self.git_tree(commit, request),
        }
    }

    fn client(&self, policy: RetryPolicy) -> anyhow::Result<&Client> {
        let slot = match policy {
            RetryPolicy::TryNextUrl => &self.impatient_client,
            RetryPolicy::Retry => &self.patient_client,
        };
        if let Some(client) = slot.get() {
            return Ok(client);
        }

        let client = http::client_builder(policy)?.build()?;
        Ok(slot.get_or_init(|| client))
    }

    fn report(&self, request: Request, done: u64, total: Option<u64>) {
        self.ui.send(Event::Downloading {
            source: request.name,
            done,
            total,
        });
    }

    fn file_at(
        &self,
        client: &Client,
        endpoint: &Endpoint,
        request: Request,
    ) -> Result<PathBuf, Failure> {
        match endpoint {
            Endpoint::Http(url) => self.over_http(client, url, request),
            Endpoint::File(source) => copy_local(source, request),
        }
    }

    fn over_http(&self, client: &Client, url: &Url, request: Request) -> Result<PathBuf, Failure> {
        let partial = request.folder.join("http");
        let progress = |done, total| self.report(request, done, total);
        let complete = || {
            let mut file = fs::OpenOptions::new()
                .create(true)
                .append(true)
                .open(&partial)?;
            let written = file.metadata()?.len();
            let mut sink = Sink::new(&mut file, MAX_ARCHIVE_BYTES, &progress).resuming_at(written);
            match http::download(request.policy, || client.get(url.clone()), &mut sink)? {
                Answer::Complete { was_resumed, .. } => Ok(was_resumed),
                Answer::Refused(response) => Err(http::refusal(&response)),
            }
        };

        let was_resumed = complete()?;
        match check_hash(&partial, request) {
            // The bytes that we resumed from may have come from a bad mirror.
            Err(Failure::Final(_)) if was_resumed => {
                complete()?;
                check_hash(&partial, request)
            }
            checked => checked,
        }
    }

    fn conda_package(
        &self,
        subdir: &str,
        file: &str,
        request: Request,
    ) -> Result<PathBuf, Failure> {
        let mut mirrors = Channel::from_settings()?.mirrors;
        if self.offline {
            mirrors.retain(Endpoint::is_local);
        }

        first_success(mirrors, |mirror| {
            let endpoint = mirror.join(&format!("{subdir}/{file}"));
            self.receive(&endpoint.into(), request)
        })
    }

    fn python_package(
        &self,
        name: &str,
        version: &str,
        request: Request,
    ) -> Result<PathBuf, Failure> {
        let settings = PipSettings::read()?;
        let client = settings.client(request.policy)?;
        let wanted = pip_index::Wanted {
            name,
            version,
            sha256: request.sha256,
        };

        let pages = settings.pages(name, || (self.spare_index)(self.cache, self.ui));
        first_success(pages, |page| {
            let link = pip_index::find(&client, request.policy, &page?, &wanted)?;
            // A file that has no pin yet must at least be what the index says.
            let sha256 = request.sha256.or(link.sha256);
            self.file_at(&client, &link.file, Request { sha256, ..request })
        })
    }

    fn git_tree(&self, commit: &GitCommit, request: Request) -> Result<PathBuf, Failure> {
        let archive = self.watching(request.folder, request, || {
            git::archive(commit, request.folder, self.offline)
        })?;
        check_hash(&archive, request)
    }

    /// The machine's apt knows its mirror, proxy and credentials, so it is used where there is one.
    fn debian_package(&self, package: &Package, request: Request) -> Result<PathBuf, Failure> {
        let sha256 = match request.sha256 {
            Some(pinned) => pinned,
            None => self.apt.signed_hash(self.cache, package)?,
        };
        let request = Request {
            sha256: Some(sha256),
            ..request
        };
        if Apt::is_installed() {
            return self.through_apt(package, request);
        }

        let client = self.client(request.policy)?;
        let progress = |done, total| self.report(request, done, total);
        let read = |index: &Endpoint, limit| index.read(client, request.policy, limit, &progress);
        let file = self.debian_indexes.locate(package, sha256, read)?;
        self.file_at(client, &file, request)
    }

    /// apt fails when any of a package's files is not served, so only what arrives is judged.
    fn through_apt(&self, package: &Package, request: Request) -> Result<PathBuf, Failure> {
        let folder = request.folder.join("package");
        files::empty_folder(&folder)?;
        let complaints = self.watching(&folder, request, || {
            self.apt.download(self.cache, package, &folder)
        })?;

        let mut findings = Vec::new();
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            let sha256 = Digest::of_file(&path)?;
            if Some(sha256) == request.sha256 {
                // From a mirror on this machine, apt gives a link.
                return copy_local(&path, request);
            }
            findings.push(format!("{} has {sha256}", paths::file_name(&path)));
        }

        findings.extend(complaints.errors);
        let reason = format!(
            "no file with SHA-256 {} arrived: {}",
            request.sha256.unwrap_or_default(),
            findings.join("; ")
        );
        if complaints.is_transient {
            Err(Failure::Transient(reason))
        } else {
            Err(Failure::Final(reason))
        }
    }

    /// Runs `download`, and meanwhile reports the size of what is in `folder` as its progress.
    fn watching<T>(&self, folder: &Path, request: Request, download: impl FnOnce() -> T) -> T {
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let entries = walkdir::WalkDir::new(folder)
                        .min_depth(1)
                        .into_iter()
                        .flatten();
                    let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.len()));
                    self.report(request, sizes.sum(), None);
                }
            });

            let _running = running;
            download()
        })
    }
}

/// Whether `url` can be tried without a connection.
pub fn is_local(url: &Location) -> bool {
    match url {
        Location::File(_) | Location::Git(_) => url.is_local(),
        Location::Conda { .. } => match Channel::from_settings() {
            Ok(channel) => channel.mirrors.iter().any(Endpoint::is_local),
            // The attempt will say what is wrong with the settings.
            Err(_) => true,
        },
        Location::Http(_) | Location::Apt(_) | Location::Pip { .. } => false,
    }
}

fn copy_local(source: &Path, request: Request) -> Result<PathBuf, Failure> {
    let metadata = std::fs::File::open(source).and_then(|file| file.metadata());
    let metadata = metadata.map_err(|error| Failure::Final(error.to_string()))?;
    if !metadata.is_file() || metadata.len() > MAX_ARCHIVE_BYTES {
        return Err(Failure::Final(format!(
            "not a file within the limit of {}",
            Size(MAX_ARCHIVE_BYTES)
        )));
    }

    let copy = request.folder.join("copy");
    files::copy(source, &copy)?;
    check_hash(&copy, request)
}

/// Returns `path` if it holds the requested bytes, and deletes it if not.
fn check_hash(path: &Path, request: Request) -> Result<PathBuf, Failure> {
    let Some(pinned) = request.sha256 else {
        return Ok(path.to_owned());
    };
    let actual = Digest::of_file(path)?;
    if actual == pinned {
        return Ok(path.to_owned());
    }

    fs::remove_file(path)?;
    Err(Failure::Final(format!(
        "{WRONG_CONTENTS}: the pin says SHA-256 {pinned}, the file has {actual}"
    )))
}
