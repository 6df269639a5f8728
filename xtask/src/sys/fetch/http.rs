//! One HTTP download into a partial file, resumed where it can be.

use super::{Failure, Patience};
use crate::base::size::Size;
use crate::sys::archive::MAX_ARCHIVE_BYTES;
use anyhow::{Context, anyhow};
use fs_err as fs;
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, header};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};
use url::Url;

const BRIEF_CONNECT: Duration = Duration::from_secs(1);
const DEFAULT_STALL: Duration = Duration::from_secs(30);

/// Clients are made on first use: loading the system's CAs takes longer than a cached build.
#[derive(Default)]
pub(super) struct Http {
    brief: OnceLock<Client>,
    patient: OnceLock<Client>,
}

impl Http {
    fn client(&self, patience: Patience) -> anyhow::Result<&Client> {
        let slot = if patience == Patience::Brief {
            &self.brief
        } else {
            &self.patient
        };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let stall = stall()?;
        let client = Client::builder()
            .user_agent(concat!("quarry/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(if patience == Patience::Brief {
                BRIEF_CONNECT
            } else {
                stall
            })
            // In the blocking client this bounds each wait for bytes, not the whole download.
            .timeout(stall)
            .referer(false)
            .build()?;
        Ok(slot.get_or_init(|| client))
    }

    /// Completes `partial` from `url`, telling `progress` the bytes so far and in all.
    pub(super) fn download(
        &self,
        url: &Url,
        partial: &Path,
        patience: Patience,
        progress: &dyn Fn(u64, Option<u64>),
    ) -> Result<(), Failure> {
        let have = partial.metadata().map_or(0, |it| it.len());
        let mut request = self
            .client(patience)?
            .get(url.clone())
            .header(header::ACCEPT_ENCODING, "identity");
        if have > 0 {
            request = request.header(header::RANGE, format!("bytes={have}-"));
        }
        let mut response = request.send().map_err(request_failure)?;
        let status = response.status();
        let mut done = match status {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if range_start(&response) == Some(have) => have,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if have > 0 => {
                fs::remove_file(partial)?;
                return self.download(url, partial, patience, progress);
            }
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                return Err(Failure::Passing {
                    reason: format!("HTTP {status}"),
                    retry_after: retry_after(&response),
                });
            }
            _ => return Err(Failure::Final(format!("HTTP {status}"))),
        };
        let total = response
            .content_length()
            .map(|rest| rest.saturating_add(done));
        let mut file = fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(partial)?;
        file.set_len(done)?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            if total.unwrap_or(0).max(done) > MAX_ARCHIVE_BYTES {
                fs::remove_file(partial)?;
                return Err(Failure::Final(format!(
                    "the file is over the limit of {}",
                    Size(MAX_ARCHIVE_BYTES)
                )));
            }
            let count = response
                .read(&mut buffer)
                .map_err(|error| Failure::Cut(root_cause(error)))?;
            if count == 0 {
                return Ok(());
            }
            file.write_all(&buffer[..count])?;
            done += count as u64;
            progress(done, total);
        }
    }
}

/// How long a server may stay silent.
pub fn stall() -> anyhow::Result<Duration> {
    let Ok(text) = std::env::var("QUARRY_HTTP_TIMEOUT") else {
        return Ok(DEFAULT_STALL);
    };
    let seconds: u16 = text
        .trim()
        .parse()
        .context("QUARRY_HTTP_TIMEOUT is not a number of seconds")?;
    Ok(Duration::from_secs(seconds.into()))
}

/// Only the innermost cause: the outer ones repeat the URL, secrets included.
pub fn root_cause(error: impl std::error::Error + Send + Sync + 'static) -> String {
    anyhow!(error).root_cause().to_string()
}

fn request_failure(error: reqwest::Error) -> Failure {
    let is_final = error.is_redirect() || error.is_builder();
    let reason = if error.is_timeout() {
        "timed out".to_owned()
    } else {
        root_cause(error.without_url())
    };
    if reason.contains("certificate") {
        Failure::Final(format!("{reason} (SSL_CERT_FILE names the CAs to trust)"))
    } else if is_final {
        Failure::Final(reason)
    } else {
        Failure::Passing {
            reason,
            retry_after: None,
        }
    }
}

fn range_start(response: &Response) -> Option<u64> {
    let range = response
        .headers()
        .get(header::CONTENT_RANGE)?
        .to_str()
        .ok()?;
    range
        .strip_prefix("bytes ")?
        .split_once('-')?
        .0
        .parse()
        .ok()
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        httpdate::parse_http_date(text)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    text.parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
}
