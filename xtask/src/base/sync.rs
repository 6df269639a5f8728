//! Locking between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. A panic in one worker is reported there, and need not spread to the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
