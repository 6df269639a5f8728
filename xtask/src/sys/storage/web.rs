//! Requests that are retried and downloads that are resumed, for plain HTTP and for S3.

use super::Sink;
use crate::sys::fetch::http::{root_cause, stall};
use anyhow::{Result, anyhow, bail};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Method, StatusCode, header, redirect};
use std::time::Duration;
use url::Url;

const ATTEMPTS: u32 = 4;
const MAX_RESUMES: u32 = 50;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
const MAX_CONNECT: Duration = Duration::from_secs(10);

pub fn client(redirects: redirect::Policy) -> Result<Client> {
    let builder = Client::builder().user_agent(concat!("quarry/", env!("CARGO_PKG_VERSION")));
    let builder = builder
        .connect_timeout(stall()?.min(MAX_CONNECT))
        .timeout(stall()?);
    Ok(builder.redirect(redirects).referer(false).build()?)
}

/// Sends what `request` makes until the answer is not a passing fault, or the tries are used up.
pub fn send(request: impl Fn() -> RequestBuilder) -> Result<Response> {
    let mut attempt = 0;
    loop {
        attempt += 1;
        let mut delay = FIRST_RETRY_DELAY * (1 << (attempt - 1));
        match request().send() {
            Ok(response) => {
                let asked =
                    text_of(&response, header::RETRY_AFTER).and_then(|text| text.parse().ok());
                delay = asked.map_or(delay, Duration::from_secs);
                let is_passing = matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=504);
                if !is_passing || attempt == ATTEMPTS || delay > MAX_RETRY_DELAY {
                    return Ok(response);
                }
            }
            Err(error) => {
                let is_final = error.is_redirect() || error.is_builder() || attempt == ATTEMPTS;
                let reason = if error.is_timeout() {
                    "timed out".into()
                } else {
                    root_cause(error.without_url())
                };
                if reason.contains("certificate") {
                    bail!("{reason} (SSL_CERT_FILE names the CAs to trust)");
                } else if is_final {
                    bail!(reason);
                }
            }
        }
        std::thread::sleep(delay);
    }
}

pub fn text_of(response: &Response, name: header::HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// Fills `sink` from `request`. `refusal` reads any other answer: `Ok` means that there is no such file.
pub fn download(
    request: impl Fn() -> RequestBuilder,
    refusal: impl Fn(Response) -> Result<()>,
    sink: &mut Sink,
) -> Result<bool> {
    let (mut version, mut furthest, mut setbacks) = (None, 0, 0);
    for _ in 0..MAX_RESUMES {
        let have = sink.written;
        let mut response = send(|| {
            let request = request().header(header::ACCEPT_ENCODING, "identity");
            if have > 0 {
                request.header(header::RANGE, format!("bytes={have}-"))
            } else {
                request
            }
        })?;
        let continues = text_of(&response, header::ETAG) == version
            && text_of(&response, header::CONTENT_RANGE)
                .is_some_and(|it| it.starts_with(&format!("bytes {have}-")));
        match response.status() {
            StatusCode::OK => sink.restart()?,
            StatusCode::PARTIAL_CONTENT if continues => {}
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if have > 0 => {
                sink.restart()?;
                continue;
            }
            _ => return refusal(response).map(|()| false),
        }
        version = text_of(&response, header::ETAG);
        let Err(cut) = sink.drain(&mut response)? else {
            return Ok(true);
        };
        setbacks += u32::from(sink.written <= furthest);
        furthest = furthest.max(sink.written);
        if setbacks == ATTEMPTS {
            bail!("the transfer broke off: {}", root_cause(cut));
        }
    }
    bail!("the transfer broke off {MAX_RESUMES} times")
}

/// Files below one URL.
pub struct Site {
    base: Url,
    client: Client,
}

impl Site {
    pub fn new(base: &Url) -> Result<Self> {
        Ok(Self {
            base: base.clone(),
            client: client(redirect::Policy::default())?,
        })
    }

    fn request(&self, method: Method, key: &str) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(key.split('/'));
        }
        self.client.request(method, url)
    }

    pub fn get(&self, key: &str, sink: &mut Sink) -> Result<bool> {
        download(|| self.request(Method::GET, key), absence, sink)
    }

    pub fn exists(&self, key: &str) -> Result<bool> {
        let response = send(|| self.request(Method::HEAD, key))?;
        if response.status().is_success() {
            Ok(true)
        } else {
            absence(response).map(|()| false)
        }
    }
}

fn absence(response: Response) -> Result<()> {
    match response.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => Ok(()),
        status => Err(anyhow!("HTTP {status}")),
    }
}
