//! Downloads that the cache cannot answer: a file with no pin yet, and a test of a pinned URL.

use super::{Download, Failure, Fetcher, Patience};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Event;
use crate::base::location::Location;
use crate::base::pin::Archive;
use crate::base::{files, paths};
use crate::sys::cache::lock::Lock;
use anyhow::{Context, Result, anyhow};
use fs_err as fs;

/// Tells a location that fails from trouble on this machine.
fn sort<T>(result: Result<T, Failure>) -> Result<Result<T, String>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Local(error)) => Err(error),
        Err(Failure::Final(reason) | Failure::Passing { reason, .. } | Failure::Cut(reason)) => {
            Ok(Err(reason))
        }
    }
}

impl Fetcher<'_> {
    /// Puts whatever is at `url` in the cache. A package must have Debian's signature.
    pub fn unpinned(&self, name: &str, url: &Location) -> Result<Download> {
        self.try_unpinned(name, url)?.map_err(|reason| {
            anyhow!(Problem::new(format!("cannot fetch {url}: {reason}")).help("check the address"))
        })
    }

    pub fn try_unpinned(&self, name: &str, url: &Location) -> Result<Result<Download, String>> {
        let scratch = self.cache.scratch()?;
        let receive = || {
            let signed = match url {
                Location::Apt(package) => Some(self.apt.signed_hash(self.cache, package)?),
                _ => None,
            };
            self.receive(name, signed, url, &scratch.path, Patience::Full)
        };
        let received = receive();
        self.ui.send(Event::DownloadEnded { source: name });
        let file = match sort(received)? {
            Ok(file) => file,
            Err(reason) => return Ok(Err(reason)),
        };
        let sha256 = Digest::of_file(&file)?;
        let archive = Archive {
            version: None,
            sha256,
            urls: vec![url.clone()],
            layout: Default::default(),
        };
        let path = self.path(&archive);
        files::sync(&file)?;
        let lock = Lock::shared(&file)?.context("the download has vanished")?;
        fs::create_dir_all(paths::parent(&path))?;
        fs::rename(&file, &path)?;
        Ok(Ok(Download {
            archive,
            path,
            origin: Some(url.to_string()),
            _lock: lock,
        }))
    }

    /// Why `url` does not give the pinned bytes, if it does not.
    pub fn fault_of(
        &self,
        name: &str,
        archive: &Archive,
        url: &Location,
    ) -> Result<Option<String>> {
        let scratch = self.cache.scratch()?;
        let received = self.receive(
            name,
            Some(archive.sha256),
            url,
            &scratch.path,
            Patience::Full,
        );
        self.ui.send(Event::DownloadEnded { source: name });
        Ok(sort(received)?.err())
    }
}
