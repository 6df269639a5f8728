//! Downloads that the cache cannot answer: a file with no pin yet, and a test of a pinned URL.

use super::transfer::Request;
use super::{Download, Fetcher};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Event;
use crate::base::location::Location;
use crate::base::pin::Archive;
use crate::base::{files, paths};
use crate::sys::cache::lock::Lock;
use crate::sys::retry::RetryPolicy;
use anyhow::{Context, Result, anyhow};
use fs_err as fs;
use std::path::{Path, PathBuf};

impl Fetcher<'_> {
    /// Puts whatever is at `url` in the cache. A Debian package must have Debian's signature.
    pub fn unpinned(&self, name: &str, url: &Location) -> Result<Download> {
        self.try_unpinned(name, url)?.map_err(|reason| {
            anyhow!(Problem::new(format!("cannot fetch {url}: {reason}")).help("check the address"))
        })
    }

    /// Like `unpinned`. The inner error is the URL's fault, and the outer one this machine's.
    pub fn try_unpinned(&self, name: &str, url: &Location) -> Result<Result<Download, String>> {
        let scratch = self.cache.scratch()?;
        let file = match self.receive_into(&scratch.path, name, None, url)? {
            Ok(file) => file,
            Err(reason) => return Ok(Err(reason)),
        };

        let archive = Archive::new(Digest::of_file(&file)?, url.clone());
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
        let received = self.receive_into(&scratch.path, name, Some(archive.sha256), url)?;
        Ok(received.err())
    }

    fn receive_into(
        &self,
        folder: &Path,
        name: &str,
        sha256: Option<Digest>,
        url: &Location,
    ) -> Result<Result<PathBuf, String>> {
        let request = Request {
            name,
            sha256,
            folder,
            policy: RetryPolicy::Retry,
        };
        let received = self.transport.receive(url, request);
        self.ui.send(Event::DownloadEnded { source: name });

        match received {
            Ok(file) => Ok(Ok(file)),
            Err(failure) => Ok(Err(failure.into_reason()?)),
        }
    }
}
