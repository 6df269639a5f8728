//! An address that can be read as it is, unlike the name of a package.

use crate::base::env;
use crate::base::error::Problem;
use crate::base::location::Location;
use std::path::PathBuf;
use url::Url;

/// A file or a folder, on a server or on this machine.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Http(Url),
    File(PathBuf),
}

impl Endpoint {
    /// Reads a URL or a path.
    pub fn parse(text: &str) -> Result<Self, String> {
        match Location::typed(text)? {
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
            Self::Http(base) => Self::Http(crate::sys::http::url_below(base, path)),
            Self::File(folder) => Self::File(folder.join(path)),
        }
    }

    /// Whether it can be read without a connection.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::File(_))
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
