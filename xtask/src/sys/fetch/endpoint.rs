//! An address that can be read as it is, unlike the name of a package.

use crate::base::env;
use crate::base::error::Problem;
use crate::base::location::Location;
use crate::sys::http::{self, Answer};
use crate::sys::retry::{Failure, RetryPolicy};
use crate::sys::sink::{Progress, Sink};
use reqwest::blocking::Client;
use std::path::PathBuf;
use url::Url;

/// A file or a folder, on a server or on this machine.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Http(Url),
    File(PathBuf),
}

/// A file that was read into memory.
pub struct Contents {
    pub bytes: Vec<u8>,
    /// Where it was, after any redirects.
    pub url: Url,
}

impl Endpoint {
    /// Reads a URL or a path.
    pub fn parse(text: &str) -> Result<Self, String> {
        // apt and pip also take `file:/PATH`, with one slash.
        let location = if text.starts_with("file:") {
            Location::try_from(text.to_owned())?
        } else {
            Location::typed(text)?
        };

        match location {
            Location::Http(url) => Ok(Self::Http(url)),
            Location::File(path) => Ok(Self::File(path)),
            _ => Err("it names a package".into()),
        }
    }

    /// The address in the variable `name`, if that is set. `expected` says what it should be.
    pub fn from_variable(name: &str, expected: &str) -> Result<Option<Self>, Problem> {
        let Some(text) = env::text(name) else {
            return Ok(None);
        };

        Self::parse(&text).map(Some).map_err(|reason| {
            Problem::new(format!("{name} cannot be used: {reason}"))
                .help(format!("set it to {expected}"))
        })
    }

    /// The file or folder at `path` below this one.
    pub fn join(&self, path: &str) -> Self {
        match self {
            Self::Http(base) => Self::Http(http::url_below(base, path)),
            Self::File(folder) => Self::File(folder.join(path)),
        }
    }

    /// Whether it can be read without a connection.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::File(_))
    }

    /// Reads a file of up to `limit` bytes, such as an index.
    pub fn read(
        &self,
        client: &Client,
        policy: RetryPolicy,
        limit: u64,
        progress: Progress,
    ) -> Result<Contents, Failure> {
        let mut bytes = Vec::new();
        let mut sink = Sink::new(&mut bytes, limit, progress);

        let url = match self {
            Self::Http(url) => match http::download(policy, || client.get(url.clone()), &mut sink)?
            {
                Answer::Complete { url, .. } => url,
                Answer::Refused(response) => return Err(http::refusal(&response)),
            },
            Self::File(path) => {
                let mut file =
                    fs_err::File::open(path).map_err(|error| Failure::Final(error.to_string()))?;
                sink.append(&mut file, None)?;
                Url::from_file_path(path).map_err(|()| Failure::Final("not a full path".into()))?
            }
        };
        Ok(Contents { bytes, url })
    }
}

impl From<Endpoint> for Location {
    fn from(endpoint: Endpoint) -> Self {
        match endpoint {
            Endpoint::Http(url) => Self::Http(url),
            Endpoint::File(path) => Self::File(path),
        }
    }
}
