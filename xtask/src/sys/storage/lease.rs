//! One writer at a time in a bucket, without conditional writes, which some servers ignore.
//!
//! A writer stores a claim, then lists the claims, and goes on only if its own is the only live
//! one. Of two that claim at once, the later listing shows both, so they never both go on.

use super::Storage;
use crate::base::error::Problem;
use crate::base::sync::locked;
use crate::base::waiting::Wait;
use anyhow::{Context, Result, ensure};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, SystemTime};

const CLAIMS: &str = "locks-v1";
/// A claim that was not renewed for this long is a dead writer's.
const LIFETIME: Duration = Duration::from_secs(300);
const RENEWAL: Duration = Duration::from_secs(20);
const MAX_PAUSE_MILLISECONDS: u64 = 3000;

/// Runs `change` while no other writer does. See `Storage::exclusively`.
pub fn hold<T>(
    storage: &Storage,
    on_wait: impl Fn(),
    change: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>,
) -> Result<T> {
    let claim = format!("{CLAIMS}/{:032x}", u128::from_le_bytes(random()?));
    let result = acquire(storage, &claim, on_wait).and_then(|since| {
        let lease = Lease {
            storage,
            claim: &claim,
            renewed: Mutex::new(since),
        };
        lease.renew_during(change)
    });

    // A claim that cannot be deleted runs out by itself.
    storage.delete(&claim).ok();
    result
}

/// A claim that has won.
struct Lease<'a> {
    storage: &'a Storage,
    claim: &'a str,
    /// By the wall clock, since that also counts the time that a machine sleeps.
    renewed: Mutex<SystemTime>,
}

impl Lease<'_> {
    fn renew_during<T>(
        &self,
        change: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>,
    ) -> Result<T> {
        std::thread::scope(|scope| {
            let (_working, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                while finished.recv_timeout(RENEWAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    // If no renewal works, `check` comes to fail.
                    self.renew().ok();
                }
            });
            change(&|| self.check())
        })
    }

    /// A lease that has run out, before or during the write, stays so: another may have begun.
    fn renew(&self) -> Result<()> {
        let now = SystemTime::now();
        self.check()?;
        write_claim(self.storage, self.claim)?;
        self.check()?;

        *locked(&self.renewed) = now;
        Ok(())
    }

    /// Fails once half the lifetime has passed. The other half is for a write that is on its way.
    fn check(&self) -> Result<()> {
        let age = locked(&self.renewed).elapsed().unwrap_or_default();
        ensure!(
            age < LIFETIME / 2,
            Problem::new(format!(
                "the lock on {} could not be renewed in time",
                self.storage.address
            ))
            .help("run the same command again")
        );
        Ok(())
    }
}

fn random() -> Result<[u8; 16]> {
    let bytes = ring::rand::generate(&ring::rand::SystemRandom::new());
    Ok(bytes
        .ok()
        .context("the system gives no random numbers")?
        .expose())
}

fn write_claim(storage: &Storage, claim: &str) -> Result<()> {
    storage.write(claim, b"quarry is publishing here\n")
}

/// Waits until `claim` is the only live one. Returns a time from just before it was stored.
fn acquire(storage: &Storage, claim: &str, on_wait: impl Fn()) -> Result<SystemTime> {
    let _wait = Wait::begin(format!(
        "another writer to unlock {}; the lock of one that died runs out after {} min",
        storage.address,
        LIFETIME.as_secs() / 60
    ));
    let mut longest_pause = 0;
    loop {
        let since = SystemTime::now();
        write_claim(storage, claim)?;
        let claims = storage.list(CLAIMS)?;
        let own = claims.iter().find(|listed| listed.key == claim);
        let own = own.with_context(|| {
            format!(
                "{} does not list a file that it has just stored, so it cannot be locked",
                storage.address
            )
        })?;

        // Both times are the server's, so no two clocks are compared.
        let (dead, live): (Vec<_>, Vec<_>) = claims.iter().partition(|other| {
            own.modified
                .duration_since(other.modified)
                .is_ok_and(|age| age > LIFETIME)
        });
        if live.len() == 1 {
            for expired in dead {
                storage.delete(&expired.key)?;
            }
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
