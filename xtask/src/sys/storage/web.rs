//! Storage behind a plain HTTP server, which can only be read.

use crate::sys::http::{self, Answer};
use crate::sys::retry::{Failure, RetryPolicy};
use crate::sys::sink::Sink;
use anyhow::{Result, bail};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Method, StatusCode};
use url::Url;

/// Files below one URL.
pub struct Site {
    base: Url,
    client: Client,
}

impl Site {
    /// Makes no connection.
    pub fn new(base: &Url) -> Result<Self> {
        Ok(Self {
            base: base.clone(),
            client: http::client_builder(RetryPolicy::Retry)?.build()?,
        })
    }

    fn request(&self, method: Method, key: &str) -> RequestBuilder {
        self.client
            .request(method, http::url_below(&self.base, key))
    }

    /// Reads a file into `sink`. False if it is not there.
    pub fn get(&self, key: &str, sink: &mut Sink) -> Result<bool> {
        let request = || self.request(Method::GET, key);
        match http::download(RetryPolicy::Retry, request, sink).map_err(Failure::into_error)? {
            Answer::Complete { .. } => Ok(true),
            Answer::Refused(response) => ensure_absent(&response).map(|()| false),
        }
    }

    /// Whether there is such a file.
    pub fn exists(&self, key: &str) -> Result<bool> {
        let request = || self.request(Method::HEAD, key);
        let response = http::send(RetryPolicy::Retry, request).map_err(Failure::into_error)?;
        if response.status().is_success() {
            return Ok(true);
        }
        ensure_absent(&response).map(|()| false)
    }
}

/// Fails unless `response` only says that there is no such file.
fn ensure_absent(response: &Response) -> Result<()> {
    match response.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => Ok(()),
        status => bail!("HTTP {status}"),
    }
}
