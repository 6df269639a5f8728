//! The AWS_* variables, and version 4 of AWS's request signatures. Credentials come from the
//! environment alone: no file is read and no metadata service is asked.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use anyhow::{Result, bail, ensure};
use ring::hmac;
use std::time::SystemTime;
use url::{Position, Url};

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

/// CI systems set a secret that they withhold to the empty text.
fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
}

impl Account {
    pub fn from_environment() -> Result<Self> {
        let credentials = match (
            variable("AWS_ACCESS_KEY_ID"),
            variable("AWS_SECRET_ACCESS_KEY"),
        ) {
            (Some(id), Some(secret)) => Some(Credentials {
                id,
                secret,
                token: variable("AWS_SESSION_TOKEN"),
            }),
            (None, None) => None,
            _ => bail!(
                Problem::new("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
                    .help("set both, or neither to read a public bucket")
            ),
        };
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
        let region = region.unwrap_or_else(|| "us-east-1".into());
        let is_plain = region
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        ensure!(
            is_plain,
            "`{region}` is not a region; set AWS_REGION to one such as eu-west-1"
        );
        let endpoint = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]
            .into_iter()
            .find_map(|name| {
                let url = Url::parse(&variable(name)?)
                    .ok()
                    .filter(|url| matches!(url.scheme(), "http" | "https"));
                Some(url.ok_or_else(|| {
                    Problem::new(format!("{name} is not a URL")).help("write https://HOST[:PORT]")
                }))
            });
        Ok(Self {
            region,
            endpoint: endpoint.transpose()?,
            credentials,
        })
    }

    pub fn has_credentials(&self) -> bool {
        self.credentials.is_some()
    }

    pub fn bucket_url(&self, bucket: &str) -> Result<Url> {
        let amazon = format!("s3.{}.amazonaws.com", self.region);
        Ok(Url::parse(&match &self.endpoint {
            Some(url) => {
                format!(
                    "{}{}/{bucket}",
                    url.origin().ascii_serialization(),
                    url.path().trim_end_matches('/')
                )
            }
            // Amazon's certificate covers only one more label.
            None if bucket.contains('.') => format!("https://{amazon}/{bucket}"),
            None => format!("https://{bucket}.{amazon}"),
        })?)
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
        let time = humantime::format_rfc3339_seconds(now)
            .to_string()
            .replace(['-', ':'], "");
        let mut headers = vec![
            (
                "host",
                url[Position::BeforeHost..Position::AfterPort].to_owned(),
            ),
            ("x-amz-content-sha256", body.to_string()),
            ("x-amz-date", time.clone()),
        ];
        headers.extend(
            credentials
                .token
                .clone()
                .map(|token| ("x-amz-security-token", token)),
        );
        let lines: String = headers
            .iter()
            .map(|(name, value)| format!("{name}:{value}\n"))
            .collect();
        let names = headers
            .iter()
            .map(|(name, _)| *name)
            .collect::<Vec<_>>()
            .join(";");
        let request = format!(
            "{method}\n{}\n{}\n{lines}\n{names}\n{body}",
            url.path(),
            url.query().unwrap_or_default()
        );

        let scope = format!("{}/{}/s3/aws4_request", &time[..8], self.region);
        let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", Digest::of(request));
        let chain = |key: Vec<u8>, text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes())
                .as_ref()
                .to_vec()
        };
        let key = scope
            .split('/')
            .fold(format!("AWS4{}", credentials.secret).into_bytes(), chain);
        let (id, signature) = (&credentials.id, hex::encode(chain(key, &statement)));
        let proof = format!(
            "AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"
        );
        headers.push(("authorization", proof));
        headers
    }
}
