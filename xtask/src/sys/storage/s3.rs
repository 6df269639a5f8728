//! Storage in a bucket of S3, or of any server that speaks its protocol.

use super::aws::{Account, encode};
use super::{Object, Sink, web};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::size::MIB;
use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Method, StatusCode, header, redirect};
use roxmltree::{Document, Node};
use std::io::Read;
use std::time::{Duration, SystemTime};
use url::Url;

const PART_BYTES: u64 = 16 * MIB;
const MAX_PARTS: u64 = 10_000;
const MAX_ANSWER_BYTES: u64 = 16 * MIB;
/// An upload slower than this counts as stalled.
const MIN_BYTES_A_SECOND: u64 = 32 * 1024;

pub struct Bucket {
    account: Account,
    url: Url,
    prefix: String,
    client: Client,
    stall: Duration,
}

type Query<'a> = &'a [(&'a str, &'a str)];

impl Bucket {
    pub fn new(name: &str, prefix: &str) -> Result<Self> {
        let account = Account::from_environment()?;
        // A signature holds for one host, and a session token must reach no other.
        let client = web::client(redirect::Policy::none())?;
        Ok(Self {
            url: account.bucket_url(name)?,
            account,
            prefix: prefix.into(),
            client,
            stall: crate::sys::fetch::http::stall()?,
        })
    }

    /// With no key, the request is about the bucket.
    fn request(
        &self,
        method: &Method,
        key: Option<&str>,
        query: Query,
        body: &[u8],
    ) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Some(key) = key {
            let parts: Vec<_> = format!("{}{key}", self.prefix)
                .split('/')
                .map(encode)
                .collect();
            url.set_path(&format!(
                "{}/{}",
                self.url.path().trim_end_matches('/'),
                parts.join("/")
            ));
        }
        let mut pairs: Vec<_> = query
            .iter()
            .map(|(name, value)| format!("{name}={}", encode(value)))
            .collect();
        pairs.sort();
        url.set_query((!pairs.is_empty()).then(|| pairs.join("&")).as_deref());
        let signature =
            self.account
                .sign(method.as_str(), &url, Digest::of(body), SystemTime::now());
        let request = self.client.request(method.clone(), url);
        let request = signature
            .into_iter()
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            });
        if !matches!(*method, Method::PUT | Method::POST) {
            return request;
        }
        let timeout = self.stall + Duration::from_secs(body.len() as u64 / MIN_BYTES_A_SECOND);
        request
            .header(header::CONTENT_LENGTH, body.len())
            .body(body.to_vec())
            .timeout(timeout)
    }

    fn call(&self, request: impl Fn() -> RequestBuilder) -> Result<Response> {
        let response = web::send(request)?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.refusal(response).1.into())
        }
    }

    /// Whether the answer only says that there is no such file, and the answer as an error.
    fn refusal(&self, response: Response) -> (bool, Problem) {
        let status = response.status();
        let region = web::text_of(
            &response,
            header::HeaderName::from_static("x-amz-bucket-region"),
        );
        let text = answer(response).unwrap_or_default();
        let field = |name| {
            Document::parse(&text)
                .ok()
                .and_then(|it| child(it.root_element(), name))
        };
        let code = field("Code");
        let details: String = [&code, &field("Message")]
            .into_iter()
            .flatten()
            .map(|it| format!(": {it}"))
            .collect();
        let problem = Problem::new(format!("HTTP {status}{details}"));
        let lacks_bucket = code.as_deref() == Some("NoSuchBucket");
        let problem = match (status.as_u16(), region) {
            _ if lacks_bucket => problem.help("create the bucket, or check its name and AWS_ENDPOINT_URL"),
            (301 | 307 | 400, Some(region)) => problem.help(format!("set AWS_REGION={region}")),
            (400 | 401 | 403, _) if !self.account.has_credentials() => {
                problem.help("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
            }
            (401 | 403, _) => problem.help(
                "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, and that the key may get, put, list and delete",
            ),
            _ => problem,
        };
        (status == StatusCode::NOT_FOUND && !lacks_bucket, problem)
    }

    fn absence(&self, response: Response) -> Result<()> {
        let (is_absent, problem) = self.refusal(response);
        if is_absent {
            Ok(())
        } else {
            Err(problem.into())
        }
    }

    pub fn get(&self, key: &str, sink: &mut Sink) -> Result<bool> {
        web::download(
            || self.request(&Method::GET, Some(key), &[], &[]),
            |it| self.absence(it),
            sink,
        )
    }

    /// False if there is no such file.
    fn ask(&self, method: &Method, key: &str) -> Result<bool> {
        let response = web::send(|| self.request(method, Some(key), &[], &[]))?;
        if response.status().is_success() {
            Ok(true)
        } else {
            self.absence(response).map(|()| false)
        }
    }

    pub fn exists(&self, key: &str) -> Result<bool> {
        self.ask(&Method::HEAD, key)
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.ask(&Method::DELETE, key).map(drop)
    }

    pub fn put(&self, key: &str, bytes: &mut dyn Read, size: u64) -> Result<()> {
        if size <= PART_BYTES {
            let body = read_part(bytes, size)?;
            return self
                .call(|| labelled(self.request(&Method::PUT, Some(key), &[], &body), key))
                .map(drop);
        }
        let begun = self.call(|| {
            labelled(
                self.request(&Method::POST, Some(key), &[("uploads", "")], &[]),
                key,
            )
        })?;
        let id = child(parse(&answer(begun)?)?.root_element(), "UploadId");
        let id = id.context("the server gave the upload no id")?;
        self.put_parts(key, &id, bytes, size).inspect_err(|_| {
            // Parts that are left behind are paid for.
            self.request(&Method::DELETE, Some(key), &[("uploadId", &id)], &[])
                .send()
                .ok();
        })
    }

    fn put_parts(&self, key: &str, id: &str, bytes: &mut dyn Read, size: u64) -> Result<()> {
        let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS));
        let mut parts = String::new();
        for index in 0..size.div_ceil(part_bytes) {
            let body = read_part(bytes, part_bytes.min(size - index * part_bytes))?;
            let number = (index + 1).to_string();
            let query = [("partNumber", number.as_str()), ("uploadId", id)];
            let response = self.call(|| self.request(&Method::PUT, Some(key), &query, &body))?;
            let tag =
                web::text_of(&response, header::ETAG).context("the server gave a part no ETag")?;
            let tag = tag.replace('&', "&amp;").replace('<', "&lt;");
            parts += &format!("<Part><PartNumber>{number}</PartNumber><ETag>{tag}</ETag></Part>");
        }
        let body = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>");
        let joining = self.stall + Duration::from_secs(size / MIB);
        let request = || {
            self.request(
                &Method::POST,
                Some(key),
                &[("uploadId", id)],
                body.as_bytes(),
            )
        };
        let text = answer(self.call(|| request().timeout(joining))?)?;
        // This one request can fail after its status has said 200.
        match child(parse(&text)?.root_element(), "Code") {
            Some(code) => bail!("the server could not join the parts: {code}"),
            None => Ok(()),
        }
    }

    pub fn list(&self, start: &str) -> Result<Vec<Object>> {
        let prefix = format!("{}{start}", self.prefix);
        let (mut objects, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut query = vec![("list-type", "2"), ("prefix", prefix.as_str())];
            query.extend(token.as_deref().map(|token| ("continuation-token", token)));
            let text = answer(self.call(|| self.request(&Method::GET, None, &query, &[]))?)?;
            let document = parse(&text)?;
            let page = document.root_element();
            ensure!(page.tag_name().name() == "ListBucketResult", NOT_S3);
            for node in page
                .children()
                .filter(|node| node.tag_name().name() == "Contents")
            {
                objects.push(self.object(node).context(NOT_S3)?);
            }
            if child(page, "IsTruncated").as_deref() != Some("true") {
                return Ok(objects);
            }
            let next = child(page, "NextContinuationToken");
            ensure!(next.is_some() && next != token, NOT_S3);
            token = next;
        }
    }

    fn object(&self, node: Node) -> Option<Object> {
        Some(Object {
            key: child(node, "Key")?.strip_prefix(&self.prefix)?.to_owned(),
            modified: humantime::parse_rfc3339_weak(&child(node, "LastModified")?).ok()?,
        })
    }
}

const NOT_S3: &str = "the answer is not one of S3's; check AWS_ENDPOINT_URL";

fn read_part(bytes: &mut dyn Read, size: u64) -> Result<Vec<u8>> {
    let mut part = vec![0; size as usize];
    bytes.read_exact(&mut part)?;
    Ok(part)
}

/// Lets a browser show the pages, and keeps a CDN from serving an old index.
fn labelled(request: RequestBuilder, key: &str) -> RequestBuilder {
    let kind = match key.rsplit(['.', '/']).next() {
        Some("html") => "text/html; charset=utf-8",
        Some("json") => "application/json",
        Some("minisig" | "SHA256SUMS") => "text/plain; charset=utf-8",
        _ => return request.header(header::CONTENT_TYPE, "application/octet-stream"),
    };
    request
        .header(header::CONTENT_TYPE, kind)
        .header(header::CACHE_CONTROL, "no-cache")
}

fn answer(response: Response) -> Result<String> {
    let mut text = String::new();
    response
        .take(MAX_ANSWER_BYTES)
        .read_to_string(&mut text)
        .context("the answer broke off")?;
    Ok(text)
}

fn parse(text: &str) -> Result<Document<'_>> {
    Document::parse(text.trim_start()).ok().context(NOT_S3)
}

fn child(node: Node, name: &str) -> Option<String> {
    node.children()
        .find(|child| child.tag_name().name() == name)?
        .text()
        .map(str::to_owned)
}
