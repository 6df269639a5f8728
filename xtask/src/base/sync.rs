//! Locking between threads, and sharing work among them.

use anyhow::{Context, Result};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. A panic in one worker is reported there, and need not spread to the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` for each of `items`, in their order and up to `threads` at a time. After a failure no
/// more are begun.
pub fn in_parallel<T: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let threads = threads.min(items.len());
    let waiting = Mutex::new(items.into_iter());
    let next = || locked(&waiting).next();
    let worker = || -> Result<()> {
        while let Some(item) = next() {
            work(item).inspect_err(|_| *locked(&waiting) = Vec::new().into_iter())?;
        }
        Ok(())
    };

    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().ok().context("internal error")?)
    })
}
