//! The ways to name a storage.

use std::fmt;
use std::path::{Path, PathBuf};
use url::Url;

/// Where files are kept, as the user names it. Its `Display` shows no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Folder(PathBuf),
    Http(Url),
    /// The prefix is empty or ends in `/`.
    S3 {
        bucket: String,
        prefix: String,
    },
}

impl std::str::FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let forms = "write a folder's path, https://HOST/PATH or s3://BUCKET/PREFIX";
        if text.is_empty() {
            return Err(forms.into());
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::Folder(text.into()));
        };

        let url = || Url::parse(text).map_err(|error| format!("not a URL ({error}); {forms}"));
        match scheme.to_lowercase().as_str() {
            "http" | "https" => url().map(Self::Http),
            "file" => url()?.to_file_path().map(Self::Folder).map_err(|()| {
                "a file URL needs three slashes and a full path, as in file:///srv/rocm".into()
            }),
            "s3" => parse_s3(rest),
            other => Err(format!("cannot reach files over `{other}`; {forms}")),
        }
    }
}

/// Reads `BUCKET/PREFIX`.
fn parse_s3(text: &str) -> Result<Address, String> {
    let (bucket, prefix) = text.split_once('/').unwrap_or((text, ""));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    if !bucket.starts_with(char::is_alphanumeric) || !bucket.chars().all(is_plain) {
        return Err("not a bucket's name; write s3://BUCKET/PREFIX".into());
    }

    let parts = prefix.split('/').filter(|part| !part.is_empty());
    if parts.clone().any(|part| matches!(part, "." | "..")) {
        return Err("an S3 prefix cannot hold `.` or `..`".into());
    }
    Ok(Address::S3 {
        bucket: bucket.into(),
        prefix: parts.map(|part| format!("{part}/")).collect(),
    })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => write!(f, "{}", path.display()),
            Self::Http(url) => {
                write!(
                    f,
                    "{}{}",
                    url.origin().ascii_serialization(),
                    url.path().trim_end_matches('/')
                )
            }
            Self::S3 { bucket, prefix } => {
                f.write_str(format!("s3://{bucket}/{prefix}").trim_end_matches('/'))
            }
        }
    }
}

impl Address {
    /// Whether it can be used without a connection.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    /// Whether files can be put there. Plain HTTP is read-only.
    pub fn is_writable(&self) -> bool {
        !matches!(self, Self::Http(_))
    }

    /// The folder and the last part, if that names a file and ends in `suffix`.
    pub fn split_file(&self, suffix: &str) -> Option<(Self, String)> {
        let (folder, name) = match self {
            Self::Folder(path) if path.is_dir() => return None,
            Self::Folder(path) => {
                let folder = path
                    .parent()
                    .filter(|parent| !parent.as_os_str().is_empty())
                    .unwrap_or(Path::new("."));
                (
                    Self::Folder(folder.into()),
                    path.file_name()?.to_str()?.to_owned(),
                )
            }
            Self::Http(url) => {
                let name = percent_encoding::percent_decode_str(url.path_segments()?.next_back()?);
                let mut folder = url.clone();
                folder.path_segments_mut().ok()?.pop();
                (Self::Http(folder), name.decode_utf8().ok()?.into_owned())
            }
            Self::S3 { bucket, prefix } => {
                let name = prefix.trim_end_matches('/').rsplit('/').next()?;
                let prefix = prefix.strip_suffix(&format!("{name}/"))?.to_owned();
                (
                    Self::S3 {
                        bucket: bucket.clone(),
                        prefix,
                    },
                    name.to_owned(),
                )
            }
        };

        name.ends_with(suffix).then_some((folder, name))
    }
}
