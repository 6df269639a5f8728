//! The AWS_* variables, and version 4 of AWS's request signatures. Credentials come from the
//! environment alone: no file is read and no metadata service is asked.

use crate::base::digest::Digest;
use crate::base::env;
use crate::base::error::Problem;
use anyhow::{Result, bail, ensure};
use ring::hmac;
use std::time::SystemTime;
use url::{Position, Url};

/// Where buckets are, and who asks for them.
pub struct Account {
    region: String,
    endpoint: Option<Url>,
    /// Without them requests are unsigned, which a public bucket answers.
    credentials: Option<Credentials>,
}

struct Credentials {
    id: String,
    secret: String,
    token: Option<String>,
}

impl Credentials {
    /// A blank variable counts as unset: CI systems set a secret that they withhold to that.
    fn from_environment() -> Result<Option<Self>> {
        let id = env::text("AWS_ACCESS_KEY_ID");
        let secret = env::text("AWS_SECRET_ACCESS_KEY");
        let token = env::text("AWS_SESSION_TOKEN");

        match (id, secret) {
            (Some(id), Some(secret)) => Ok(Some(Self { id, secret, token })),
            (None, None) => Ok(None),
            _ => bail!(
                Problem::new("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
                    .help("set both, or neither to read a public bucket")
            ),
        }
    }

    /// Signs `text` with the key that each part of `scope` in turn derives from the secret.
    fn signature(&self, scope: &str, text: &str) -> String {
        let mac = |key: &[u8], text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes())
        };

        let mut key = format!("AWS4{}", self.secret).into_bytes();
        for part in scope.split('/') {
            key = mac(&key, part).as_ref().to_vec();
        }
        hex::encode(mac(&key, text))
    }
}

fn region() -> Result<String> {
    let region = env::text("AWS_REGION")
        .or_else(|| env::text("AWS_DEFAULT_REGION"))
        .unwrap_or_else(|| "us-east-1".into());

    // It becomes a part of the host's name.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    ensure!(
        region.chars().all(is_plain),
        "`{region}` is not a region; set AWS_REGION to one such as eu-west-1"
    );
    Ok(region)
}

fn endpoint() -> Result<Option<Url>> {
    for name in ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"] {
        let Some(text) = env::text(name) else {
            continue;
        };
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(Some(url)),
            _ => {
                let problem = Problem::new(format!("{name} is not a URL"));
                bail!(problem.help("write https://HOST[:PORT]"))
            }
        }
    }
    Ok(None)
}

impl Account {
    /// Reads the AWS_* variables.
    pub fn from_environment() -> Result<Self> {
        Ok(Self {
            credentials: Credentials::from_environment()?,
            region: region()?,
            endpoint: endpoint()?,
        })
    }

    /// Whether requests are signed.
    pub fn has_credentials(&self) -> bool {
        self.credentials.is_some()
    }

    /// The URL below which the bucket's objects are.
    pub fn bucket_url(&self, bucket: &str) -> Result<Url> {
        let amazon = format!("s3.{}.amazonaws.com", self.region);
        let url = if let Some(endpoint) = &self.endpoint {
            let origin = endpoint.origin().ascii_serialization();
            format!("{origin}{}/{bucket}", endpoint.path().trim_end_matches('/'))
        } else if bucket.contains('.') {
            // Amazon's certificate covers only one more label.
            format!("https://{amazon}/{bucket}")
        } else {
            format!("https://{bucket}.{amazon}")
        };
        Ok(Url::parse(&url)?)
    }

    /// The headers that sign a request. The query of `url` is sorted, and all of it is escaped.
    pub fn sign(
        &self,
        method: &str,
        url: &Url,
        body: Digest,
        now: SystemTime,
    ) -> Vec<(&'static str, String)> {
        let Some(credentials) = &self.credentials else {
            return Vec::new();
        };

        let time = humantime::format_rfc3339_seconds(now).to_string();
        let time = time.replace(['-', ':'], "");
        let host = &url[Position::BeforeHost..Position::AfterPort];
        // In the order of their names, as the signature requires.
        let mut headers = vec![
            ("host", host.to_owned()),
            ("x-amz-content-sha256", body.to_string()),
            ("x-amz-date", time.clone()),
        ];
        if let Some(token) = &credentials.token {
            headers.push(("x-amz-security-token", token.clone()));
        }

        let canonical_headers: String = headers
            .iter()
            .map(|(name, value)| format!("{name}:{value}\n"))
            .collect();
        let names: Vec<_> = headers.iter().map(|(name, _)| *name).collect();
        let signed_headers = names.join(";");
        let (path, query) = (url.path(), url.query().unwrap_or_default());
        let canonical_request =
            format!("{method}\n{path}\n{query}\n{canonical_headers}\n{signed_headers}\n{body}");

        let scope = format!("{}/{}/s3/aws4_request", &time[..8], self.region);
        let request_hash = Digest::of(canonical_request);
        let string_to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request_hash}");
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={signed_headers}, Signature={}",
            credentials.id,
            credentials.signature(&scope, &string_to_sign)
        );

        headers.push(("authorization", authorization));
        headers
    }
}
