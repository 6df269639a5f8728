//! Locks on the cache's own files and folders. The kernel drops them with their holder, so
//! none can go stale.

use anyhow::{Context, Result};
use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub struct Lock(File);

impl Lock {
    /// Keeps `path` from being cleaned up. `None` if it does not exist.
    pub fn shared(path: &Path) -> Result<Option<Self>> {
        Self::take(path, |file| file.lock_shared().map(|()| true))
    }

    /// `None` if `path` does not exist or is in use.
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

    fn take(path: &Path, lock: impl Fn(&File) -> std::io::Result<bool>) -> Result<Option<Self>> {
        let attempt = || loop {
            let file = File::open(path)?;
            if !lock(&file)? {
                return Ok(None);
            }
            // What we opened may have been moved away by the holder that we waited for.
            if file.metadata()?.ino() == path.metadata()?.ino() {
                return Ok::<_, std::io::Error>(Some(Self(file)));
            }
        };
        match attempt() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Records a use, for cleaning up by age. Another user's file keeps its time.
    pub fn touch(&self) {
        self.0.set_modified(std::time::SystemTime::now()).ok();
    }

    pub fn into_shared(self) -> Result<Self> {
        self.0.lock_shared()?;
        Ok(self)
    }
}

fn try_lock(file: &File) -> std::io::Result<bool> {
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
