//! The places that a pinned file can come from.

use std::fmt;
use std::path::PathBuf;
use url::Url;

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Location {
    Http(Url),
    File(PathBuf),
    Apt(Package),
    /// `pip:NAME==VERSION`.
    Pip {
        name: String,
        version: String,
    },
}

/// `apt:SUITE/source/NAME=VERSION`, or `binary` for a deb.
#[derive(Clone, Debug)]
pub struct Package {
    pub suite: String,
    pub is_source: bool,
    pub name_and_version: String,
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let forms =
            "write https://…, file:///…, apt:SUITE/source/NAME=VERSION or pip:NAME==VERSION";
        let url =
            Url::parse(text.trim()).map_err(|error| format!("not a URL ({error}); {forms}"))?;
        match url.scheme() {
            "http" | "https" => Ok(Self::Http(url)),
            "file" => url.to_file_path().map(Self::File).map_err(|()| {
                "a file URL needs three slashes and a full path, as in file:///srv/a.tar.gz".into()
            }),
            "apt" => {
                let is_word = |word: &str| {
                    word.starts_with(|c: char| c.is_ascii_alphanumeric())
                        && word
                            .chars()
                            .all(|c| c.is_ascii_alphanumeric() || "+-.:=~".contains(c))
                };
                match url.path().split('/').collect::<Vec<_>>()[..] {
                    [suite, kind @ ("source" | "binary"), package]
                        if is_word(suite) && is_word(package) =>
                    {
                        let (suite, name_and_version) = (suite.to_owned(), package.to_owned());
                        Ok(Self::Apt(Package {
                            suite,
                            is_source: kind == "source",
                            name_and_version,
                        }))
                    }
                    _ => Err(
                        "write apt:SUITE/source/NAME=VERSION or apt:SUITE/binary/NAME=VERSION"
                            .into(),
                    ),
                }
            }
            "pip" => {
                let is_word = |word: &str| {
                    word.starts_with(|c: char| c.is_ascii_alphanumeric())
                        && word
                            .chars()
                            .all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
                };
                let parts = url
                    .path()
                    .split_once("==")
                    .filter(|(name, version)| is_word(name) && is_word(version));
                let (name, version) = parts.ok_or("write pip:NAME==VERSION")?;
                Ok(Self::Pip {
                    name: name.to_owned(),
                    version: version.to_owned(),
                })
            }
            other => Err(format!("cannot fetch over `{other}`; {forms}")),
        }
    }
}

impl Location {
    /// A URL, or a path as it is typed on a command line.
    pub fn typed(text: &str) -> Result<Self, String> {
        if text.contains("://") || text.starts_with("apt:") || text.starts_with("pip:") {
            return Self::try_from(text.to_owned());
        }
        std::path::absolute(text)
            .map(Self::File)
            .map_err(|error| error.to_string())
    }
}

impl Package {
    pub fn kind(&self) -> &'static str {
        if self.is_source { "source" } else { "binary" }
    }
}

/// Leaves out the user name, the password and the query, which can all hold secrets.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::File(path) => write!(f, "file://{}", path.display()),
            Self::Pip { name, version } => write!(f, "pip:{name}=={version}"),
            Self::Apt(package) => {
                write!(
                    f,
                    "apt:{}/{}/{}",
                    package.suite,
                    package.kind(),
                    package.name_and_version
                )
            }
        }
    }
}
