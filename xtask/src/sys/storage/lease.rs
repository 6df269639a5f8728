//! One writer at a time in a bucket, without conditional writes, which some servers ignore.
//!
//! A writer stores a claim, then lists the claims, and goes on only if its own is the only live
//! one. Of two that claim at once, the later listing shows both, so they never both go on.

use super::Storage;
use crate::base::error::Problem;
use anyhow::{Context, Result, ensure};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, SystemTime};

const CLAIMS: &str = "locks-v1";
/// A claim that was not renewed for this long is a dead writer's.
const LIFETIME: Duration = Duration::from_secs(300);
const RENEWAL: Duration = Duration::from_secs(20);
const MAX_PAUSE_MILLISECONDS: u64 = 3000;

pub fn hold<T>(
    storage: &Storage,
    on_wait: impl Fn(),
    change: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>,
) -> Result<T> {
    let claim = format!("{CLAIMS}/{:032x}", u128::from_le_bytes(random()?));
    let result = acquire(storage, &claim, on_wait).and_then(|since| {
        // The wall clock, since it also counts the time that a machine sleeps.
        let renewed = Mutex::new(since);
        let check = || {
            // The other half is left for a write that is on its way.
            ensure!(
                crate::base::sync::locked(&renewed)
                    .elapsed()
                    .unwrap_or_default()
                    < LIFETIME / 2,
                Problem::new(format!(
                    "the lock on {} could not be renewed in time",
                    storage.address
                ))
                .help("run the same command again")
            );
            Ok(())
        };
        std::thread::scope(|scope| {
            let (_working, finished) = mpsc::channel::<()>();
            let (claim, renewed, check) = (&claim, &renewed, &check);
            scope.spawn(move || {
                while finished.recv_timeout(RENEWAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let now = SystemTime::now();
                    if check()
                        .and_then(|()| stake(storage, claim))
                        .and_then(|()| check())
                        .is_ok()
                    {
                        *crate::base::sync::locked(renewed) = now;
                    }
                }
            });
            change(check)
        })
    });
    // A claim that cannot be deleted runs out by itself.
    storage.delete(&claim).ok();
    result
}

fn random() -> Result<[u8; 16]> {
    let bytes = ring::rand::generate(&ring::rand::SystemRandom::new());
    Ok(bytes
        .ok()
        .context("the system gives no random numbers")?
        .expose())
}

fn stake(storage: &Storage, claim: &str) -> Result<()> {
    storage.write(claim, b"quarry is publishing here\n")
}

/// Returns a time at which the claim was not yet stored.
fn acquire(storage: &Storage, claim: &str, on_wait: impl Fn()) -> Result<SystemTime> {
    let mut longest_pause = 0;
    loop {
        let since = SystemTime::now();
        stake(storage, claim)?;
        let claims = storage.list(CLAIMS)?;
        let own = claims.iter().find(|it| it.key == claim).with_context(|| {
            format!(
                "{} does not list a file that it has just stored, so it cannot be locked",
                storage.address
            )
        })?;
        // Both times are the server's, so no two clocks are compared.
        let (dead, live): (Vec<_>, Vec<_>) = claims.iter().partition(|it| {
            own.modified
                .duration_since(it.modified)
                .is_ok_and(|age| age > LIFETIME)
        });
        if live.len() == 1 {
            dead.iter().try_for_each(|it| storage.delete(&it.key))?;
            return Ok(since);
        }
        storage.delete(claim)?;
        if longest_pause == 0 {
            on_wait();
        }
        longest_pause = (longest_pause * 2).clamp(200, MAX_PAUSE_MILLISECONDS);
        std::thread::sleep(Duration::from_millis(fastrand::u64(0..longest_pause)));
    }
}
