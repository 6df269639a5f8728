//! HTTP requests that are retried and downloads that are resumed, for sources and storages alike.

use crate::base::env;
use crate::base::waiting::Wait;
use crate::sys::retry::{Backoff, Failure, RetryPolicy};
use crate::sys::sink::Sink;
use anyhow::{Context, Result, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::{StatusCode, header};
use std::time::{Duration, SystemTime};
use url::Url;

const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_secs(30);
const SHORT_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// A download that is cut is resumed at once if it got further, up to this many times.
const MAX_RESUMES: u32 = 50;

/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Escapes one part of a URL. `+` is escaped too, since S3 takes a bare one for a space.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Escapes each part of a relative path.
pub fn escape_path(path: &str) -> String {
    path.split('/').map(escape).collect::<Vec<_>>().join("/")
}

/// The URL of the relative `path` in the folder `base`. Credentials and the query are kept.
pub fn url_below(base: &Url, path: &str) -> Url {
    let folder = base.path().trim_end_matches('/');
    let mut url = base.clone();
    url.set_path(&format!("{folder}/{}", escape_path(path)));
    url
}

/// How long a server may stay silent.
pub fn stall_timeout() -> Result<Duration> {
    let Some(text) = env::text("QUARRY_HTTP_TIMEOUT") else {
        return Ok(DEFAULT_STALL_TIMEOUT);
    };

    let seconds: u16 = text
        .parse()
        .context("QUARRY_HTTP_TIMEOUT is not a number of seconds")?;
    Ok(Duration::from_secs(seconds.into()))
}

/// The settings of every client, with the time limits of `policy`.
pub fn client_builder(policy: RetryPolicy) -> Result<ClientBuilder> {
    let stall = stall_timeout()?;
    let connect = match policy {
        RetryPolicy::TryNextUrl => SHORT_CONNECT_TIMEOUT,
        RetryPolicy::Retry => (stall / 3).max(SHORT_CONNECT_TIMEOUT),
    };

    #[expect(clippy::disallowed_methods, reason = "this is the one place")]
    let builder = Client::builder();
    Ok(builder
        .user_agent(concat!("quarry/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(connect)
        // In the blocking client this bounds each wait for bytes, not the whole download.
        .timeout(stall)
        .referer(false))
}

/// Sends what `request` makes until the server is not busy, or `policy` allows no more tries.
pub fn send(
    policy: RetryPolicy,
    request: impl Fn() -> RequestBuilder,
) -> Result<Response, Failure> {
    let mut backoff = Backoff::new(policy);
    let mut wait = None;
    loop {
        let (client, request) = request().build_split();
        let request = request.map_err(request_failure)?;
        wait.get_or_insert_with(|| wait_for(request.url()));
        let result = client.execute(request).map_err(request_failure);
        let will_retry = match &result {
            Ok(response) => is_busy(response.status()) && backoff.wait(retry_after(response)),
            Err(failure) => failure.is_retryable() && backoff.wait(None),
        };
        if !will_retry {
            return result;
        }
    }
}

/// Where `url` leads, after any redirects. Its credentials are kept on the same server only.
pub fn destination(url: &Url) -> Result<Url> {
    let client = client_builder(RetryPolicy::Retry)?.build()?;
    let response = send(RetryPolicy::Retry, || client.get(url.clone()));
    let mut destination = response.map_err(Failure::into_error)?.url().clone();
    if destination.origin() == url.origin() {
        // These fail only for a URL without a host.
        destination.set_username(url.username()).ok();
        destination.set_password(url.password()).ok();
    }
    Ok(destination)
}

/// How a download ended, if the server answered.
pub enum Answer {
    /// The sink holds the whole file.
    Complete {
        /// Where the file was, after any redirects.
        url: Url,
        /// Whether its bytes came from more than one response.
        was_resumed: bool,
    },
    /// The server did not send the file.
    Refused(Response),
}

/// Completes `sink` from `request`, and resumes where the transfer breaks off.
pub fn download(
    policy: RetryPolicy,
    request: impl Fn() -> RequestBuilder,
    sink: &mut Sink,
) -> Result<Answer, Failure> {
    let mut backoff = Backoff::new(policy);
    let mut furthest = sink.written();
    // The ETag of the bytes in the sink. Unknown at first, even if the sink is not empty.
    let mut known_etag: Option<Option<String>> = None;

    for _ in 0..MAX_RESUMES {
        let start = sink.written();
        let mut response = send(policy, || from_offset(request(), start))?;
        let etag = header_text(&response, header::ETAG);
        let is_continuation =
            range_start(&response) == Some(start) && known_etag.iter().all(|known| *known == etag);
        match response.status() {
            StatusCode::OK => sink.restart()?,
            StatusCode::PARTIAL_CONTENT if is_continuation => {}
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if start > 0 => {
                sink.restart()?;
                continue;
            }
            _ => return Ok(Answer::Refused(response)),
        }
        known_etag = Some(etag);

        let _wait = wait_for(response.url());
        let was_resumed = sink.written() > 0;
        let length = response.content_length();
        let reason = match sink.append(&mut response, length) {
            Ok(()) => {
                let url = response.url().clone();
                return Ok(Answer::Complete { url, was_resumed });
            }
            Err(Failure::Transient(reason)) => reason,
            Err(failure) => return Err(failure),
        };

        if sink.written() > furthest {
            furthest = sink.written();
        } else if !backoff.wait(None) {
            return Err(Failure::Transient(format!(
                "the transfer broke off: {reason}"
            )));
        }
    }

    Err(Failure::Transient(format!(
        "the transfer broke off {MAX_RESUMES} times"
    )))
}

/// The failure that a response without the file stands for.
pub fn refusal(response: &Response) -> Failure {
    let reason = format!("HTTP {}", response.status());
    if is_busy(response.status()) {
        Failure::Transient(reason)
    } else {
        Failure::Final(reason)
    }
}

/// The value of a header, if it is there and is text.
pub fn header_text(response: &Response, name: header::HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// Names only the server, since the rest of a URL may hold a secret.
fn wait_for(url: &Url) -> Wait {
    Wait::begin(format!("the server {}", url.origin().ascii_serialization()))
}

fn from_offset(request: RequestBuilder, start: u64) -> RequestBuilder {
    // Hashes and ranges are those of the stored bytes.
    let request = request.header(header::ACCEPT_ENCODING, "identity");
    if start == 0 {
        return request;
    }
    request.header(header::RANGE, format!("bytes={start}-"))
}

/// A timeout, a rate limit, or any fault of the server's but "not implemented".
fn is_busy(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=599)
}

fn request_failure(error: reqwest::Error) -> Failure {
    if error.is_timeout() {
        return Failure::Transient("timed out".into());
    }

    let is_final = error.is_redirect() || error.is_builder();
    let is_connect = error.is_connect();
    // Only the innermost cause: the outer ones repeat the URL, secrets included.
    let reason = anyhow!(error.without_url()).root_cause().to_string();
    if reason.contains("certificate") {
        Failure::Final(format!("{reason} (SSL_CERT_FILE names the CAs to trust)"))
    } else if is_final {
        Failure::Final(reason)
    } else if is_connect {
        Failure::Unreachable(reason)
    } else {
        Failure::Transient(reason)
    }
}

fn range_start(response: &Response) -> Option<u64> {
    let range = header_text(response, header::CONTENT_RANGE)?;
    let (start, _) = range.strip_prefix("bytes ")?.split_once('-')?;
    start.parse().ok()
}

/// `Retry-After` holds either seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = header_text(response, header::RETRY_AFTER)?;
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }

    let date = httpdate::parse_http_date(&text).ok()?;
    date.duration_since(SystemTime::now()).ok()
}
