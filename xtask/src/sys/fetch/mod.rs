//! Gets pinned files into the cache. Nothing is handed out before its hash has been checked.

mod apt;
pub mod conda;
pub mod endpoint;
pub mod http;
pub mod mirror;
mod pip;
mod transfer;
mod unpinned;

use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Ui};
use crate::base::files;
use crate::base::location::Location;
use crate::base::pin::{Archive, Pin};
use crate::sys::cache::lock::Lock;
use crate::sys::cache::{Area, Cache};

use anyhow::{Result, bail};
use fs_err as fs;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const PARALLEL_DOWNLOADS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Patience {
    /// Another URL follows, so one that does not answer is left for later.
    Brief,
    Full,
}

enum Failure {
    /// This location will not do.
    Final(String),
    /// It may work later.
    Passing {
        reason: String,
        retry_after: Option<Duration>,
    },
    /// The transfer began and broke off.
    Cut(String),
    /// The trouble is on this machine, so no other location would help.
    Local(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Local(error.into())
    }
}

/// A checked archive, safe from clean-ups for as long as this value lives.
pub struct Download {
    pub archive: Archive,
    pub path: PathBuf,
    /// Where this run got it; `None` if it was in the cache.
    pub origin: Option<String>,
    _lock: Lock,
}

type Outcome = Option<Result<Arc<Download>, String>>;

pub struct Fetcher<'a> {
    cache: &'a Cache,
    ui: &'a Ui,
    offline: bool,
    http: http::Http,
    apt: apt::Apt,
    /// Each source is fetched once a run, however many components use it.
    outcomes: Mutex<HashMap<String, Arc<Mutex<Outcome>>>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(cache: &'a Cache, ui: &'a Ui, offline: bool) -> Self {
        let (http, apt, outcomes) = Default::default();
        Self {
            cache,
            ui,
            offline,
            http,
            apt,
            outcomes,
        }
    }

    pub fn get(&self, pin: &Pin) -> Result<Arc<Download>> {
        let slot = crate::base::sync::locked(&self.outcomes)
            .entry(pin.name.clone())
            .or_default()
            .clone();
        let mut slot = crate::base::sync::locked(&slot);
        let outcome = slot.get_or_insert_with(|| {
            let outcome = self.find_or_download(pin);
            self.ui.send(Event::DownloadEnded { source: &pin.name });
            outcome
                .map(Arc::new)
                .map_err(|error| crate::base::error::describe(&error))
        });
        outcome.clone().map_err(anyhow::Error::msg)
    }

    /// Fetches several at a time, in the order given, until `is_wanted` says no.
    pub fn prefetch(&self, pins: &[&Pin], is_wanted: impl Fn() -> bool + Sync) {
        let waiting = Mutex::new(pins.iter());
        let next = || {
            crate::base::sync::locked(&waiting)
                .next()
                .filter(|_| is_wanted())
        };
        std::thread::scope(|scope| {
            for _ in 0..PARALLEL_DOWNLOADS.min(pins.len()) {
                scope.spawn(|| std::iter::from_fn(next).for_each(|pin| drop(self.get(pin))));
            }
        });
    }

    /// Fetches every pin, and reports all that failed at once.
    pub fn get_all(&self, pins: &[&Pin]) -> Result<BTreeMap<String, Arc<Download>>> {
        self.prefetch(pins, || true);
        let outcomes: BTreeMap<_, _> = pins.iter().map(|pin| (&pin.name, self.get(pin))).collect();
        let failures: Vec<String> = outcomes
            .values()
            .filter_map(|it| it.as_ref().err())
            .map(|it| it.to_string())
            .collect();
        if self.offline && !failures.is_empty() {
            let problem = Problem::new(format!(
                "sources are missing, and --offline forbids fetching them:{}",
                bullets(failures)
            ));
            bail!(problem.help("run `quarry fetch` with the same selection while online"));
        } else if !failures.is_empty() {
            bail!(failures.join("\n"));
        }
        outcomes
            .into_iter()
            .map(|(name, outcome)| Ok((name.clone(), outcome?)))
            .collect()
    }

    fn path(&self, archive: &Archive) -> PathBuf {
        self.cache
            .area(Area::Downloads)
            .join(archive.sha256.to_string())
    }

    fn find(&self, pin: &Pin, archive: &Archive) -> Result<Option<Download>> {
        let path = self.path(archive);
        let Some(lock) = Lock::shared(&path)? else {
            return Ok(None);
        };
        if Digest::of_file(&path).ok() != Some(archive.sha256) {
            self.ui.warn(format!(
                "the cached download of {} is damaged; fetching it again",
                pin.name
            ));
            self.cache.discard(&path)?;
            return Ok(None);
        }
        lock.touch();
        Ok(Some(Download {
            archive: archive.clone(),
            path,
            origin: None,
            _lock: lock,
        }))
    }

    /// Unlike `get`, this does not take two pins of one name for the same.
    pub fn find_or_download(&self, pin: &Pin) -> Result<Download> {
        for archive in &pin.archives {
            if let Some(download) = self.find(pin, archive)? {
                return Ok(download);
            }
        }
        let mut mirrored = Vec::new();
        for archive in &pin.archives {
            mirrored.extend(mirror::location(archive.sha256)?.map(|url| (archive, url)));
        }
        let all = pin
            .archives
            .iter()
            .flat_map(|archive| archive.urls.iter().map(move |url| (archive, url)));
        let all = mirrored
            .iter()
            .map(|(archive, url)| (*archive, url))
            .chain(all);
        let usable = all.filter(|(_, url)| !self.offline || is_local(url));
        let mut queue: Vec<_> = usable
            .enumerate()
            .map(|(index, place)| (index, place, Patience::Brief))
            .collect();
        if let Some((_, _, patience)) = queue.last_mut() {
            *patience = Patience::Full;
        }
        let mut reasons = BTreeMap::new();
        let mut next = 0;
        while let Some(&(index, (archive, url), patience)) = queue.get(next) {
            next += 1;
            let reason = match self.download(pin, archive, url, patience) {
                Ok(download) => return Ok(download),
                Err(Failure::Local(error)) => {
                    return Err(error.context(format!("cannot fetch {}", pin.name)));
                }
                Err(Failure::Final(reason)) => reason,
                Err(Failure::Passing { reason, .. } | Failure::Cut(reason)) => {
                    queue.extend((patience == Patience::Brief).then_some((
                        index,
                        (archive, url),
                        Patience::Full,
                    )));
                    reason
                }
            };
            if next < queue.len() {
                self.ui.note(format!(
                    "{}: {url}: {reason}; trying the next URL",
                    pin.name
                ));
            }
            reasons.insert(index, format!("{url}: {reason}"));
        }
        if self.offline {
            let reasons: String = reasons
                .values()
                .map(|reason| format!(" ({reason})"))
                .collect();
            bail!("{} {}{reasons}", pin.name, pin.version);
        }
        bail!(
            Problem::new(format!("cannot fetch {} {}:{}", pin.name, pin.version, bullets(reasons.values())))
                .help(format!(
                    "check the network and proxy settings, or add a mirror to `urls` under [sources.{}]",
                    pin.name
                ))
        )
    }

    fn download(
        &self,
        pin: &Pin,
        archive: &Archive,
        url: &Location,
        patience: Patience,
    ) -> Result<Download, Failure> {
        let path = self.path(archive);
        let workplace = path.with_extension("partial");
        let _only_writer = Lock::own_folder(&workplace, || {})?;
        let mut origin = None;
        if !path.exists() {
            let checked =
                self.receive(&pin.name, Some(archive.sha256), url, &workplace, patience)?;
            files::sync(&checked)?;
            let lock = Lock::shared(&checked)?;
            fs::rename(&checked, &path)?;
            // A toolchain is over a hundred packages, which its installer sums up in one line.
            let is_conda = |url| matches!(url, &Location::Conda { .. });
            if !archive.urls.iter().any(is_conda) {
                self.ui.send(Event::Fetched {
                    source: &pin.name,
                    origin: &url.to_string(),
                });
            }
            origin = lock.map(|lock| (url.to_string(), lock));
        }
        self.cache.discard(&workplace)?;
        match origin {
            Some((url, lock)) => Ok(Download {
                archive: archive.clone(),
                path,
                origin: Some(url),
                _lock: lock,
            }),
            None => self
                .find(pin, archive)?
                .ok_or_else(|| Failure::Cut("another run removed the file".into())),
        }
    }
}

/// Whether `url` can be tried without a connection.
fn is_local(url: &Location) -> bool {
    match url {
        Location::File(_) => true,
        // Settings that cannot be read are reported by the attempt.
        Location::Conda { .. } => conda::Channel::from_settings().map_or(true, |channel| {
            channel.mirrors.iter().any(endpoint::Endpoint::is_local)
        }),
        Location::Http(_) | Location::Apt(_) | Location::Pip { .. } => false,
    }
}
