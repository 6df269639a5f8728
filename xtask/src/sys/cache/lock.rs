//! Locks on the cache's own files and folders. The kernel drops them with their holder, so
//! none can go stale.

use crate::base::waiting::Wait;
use anyhow::{Context, Result};
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

/// A lock on a file or folder, held until this value is dropped.
pub struct Lock(File);

impl Lock {
    /// Keeps `path` from being cleaned up. `None` if it does not exist.
    pub fn shared(path: &Path) -> Result<Option<Self>> {
        Self::take(path, |file| file.lock_shared().map(|()| true))
    }

    /// Becomes the only user of `path`. `None` if it does not exist or is in use.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        Self::take(path, try_lock)
    }

    /// Makes `folder` if need be and waits to be its only user, calling `on_wait` if it must.
    pub fn own_folder(folder: &Path, on_wait: impl Fn()) -> Result<Self> {
        let wait = |file: &File| {
            if !try_lock(file)? {
                on_wait();
                file.lock()?;
            }
            Ok(true)
        };
        loop {
            fs_err::create_dir_all(folder)?;
            if let Some(lock) = Self::take(folder, wait)? {
                return Ok(lock);
            }
        }
    }

    /// Opens and locks `path`. `lock` says whether it got the lock.
    fn take(path: &Path, lock: impl Fn(&File) -> io::Result<bool>) -> Result<Option<Self>> {
        let _wait = Wait::for_lock(path);
        match Self::open_and_lock(path, lock) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    fn open_and_lock(
        path: &Path,
        lock: impl Fn(&File) -> io::Result<bool>,
    ) -> io::Result<Option<Self>> {
        loop {
            let file = File::open(path)?;
            if !lock(&file)? {
                return Ok(None);
            }
            // What we opened may have been moved away by the holder that we waited for.
            if file.metadata()?.ino() == path.metadata()?.ino() {
                return Ok(Some(Self(file)));
            }
        }
    }

    /// Records a use, for cleaning up by age. Another user's file keeps its time.
    pub fn touch(&self) {
        self.0.set_modified(SystemTime::now()).ok();
    }

    /// Lets others share a lock that was ours alone.
    pub fn into_shared(self) -> Result<Self> {
        self.0.lock_shared()?;
        Ok(self)
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl AsRawFd for Lock {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}
