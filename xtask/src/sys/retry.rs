//! When a transfer that failed is tried again. Downloads and storages share these rules.

use std::time::Duration;

/// The tries that one request gets, the first included.
const MAX_ATTEMPTS: u32 = 4;
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// A server that asks for a longer wait than this is not tried again.
const MAX_DELAY: Duration = Duration::from_secs(30);

/// How hard one URL is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    /// Another URL has the same bytes, so this one gets one try and little time to connect.
    TryNextUrl,
    /// A few tries, with growing waits between them.
    Retry,
}

/// Why a transfer failed, which decides what is worth trying next.
pub enum Failure {
    /// The location does not have the file, or will not give it.
    Final(String),
    /// No connection can be made: the host is unknown, or it refuses.
    Unreachable(String),
    /// The server was slow or busy, or the transfer broke off. It may well have the file.
    Transient(String),
    /// The trouble is on this machine, so no other location would help.
    Local(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Local(error.into())
    }
}

impl Failure {
    /// Whether another try at the same location could end differently.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Transient(_))
    }

    /// What is wrong with the location. Trouble on this machine is returned as the error.
    pub fn into_reason(self) -> anyhow::Result<String> {
        match self {
            Self::Final(reason) | Self::Unreachable(reason) | Self::Transient(reason) => Ok(reason),
            Self::Local(error) => Err(error),
        }
    }

    /// The failure as an error, for a caller that has nowhere else to try.
    pub fn into_error(self) -> anyhow::Error {
        self.into_reason()
            .map_or_else(|error| error, anyhow::Error::msg)
    }
}

/// Tries each of `places` until one works. If none does, the failure is the first transient one,
/// since that place may have the file, or else the first.
pub fn first_success<P, T>(
    places: impl IntoIterator<Item = P>,
    attempt: impl Fn(P) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut failures = Vec::new();
    for place in places {
        match attempt(place) {
            result @ (Ok(_) | Err(Failure::Local(_))) => return result,
            Err(failure) => failures.push(failure),
        }
    }

    let most_telling = failures
        .into_iter()
        .min_by_key(|failure| !matches!(failure, Failure::Transient(_)));
    Err(most_telling.unwrap_or_else(|| Failure::Final("the settings name no place for it".into())))
}

/// Counts the failed tries of one request, and waits between them.
pub struct Backoff {
    policy: RetryPolicy,
    failures: u32,
}

impl Backoff {
    /// The state before the first try.
    pub fn new(policy: RetryPolicy) -> Self {
        Self {
            policy,
            failures: 0,
        }
    }

    /// Records a failure and waits for the next try. False, at once, if there is to be none.
    pub fn wait(&mut self, asked_by_server: Option<Duration>) -> bool {
        let delay = asked_by_server.unwrap_or(FIRST_DELAY * (1 << self.failures));
        self.failures += 1;
        if self.policy == RetryPolicy::TryNextUrl
            || self.failures >= MAX_ATTEMPTS
            || delay > MAX_DELAY
        {
            return false;
        }

        std::thread::sleep(delay);
        true
    }
}
