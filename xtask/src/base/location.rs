//! The places that a pinned file can come from.

use crate::base::git::GitCommit;
use std::fmt;
use std::path::PathBuf;
use url::Url;

const FORMS: &str = "write https://…, file:///…, apt:SUITE/source/NAME=VERSION, \
    conda:SUBDIR/FILE or pip:NAME==VERSION";

/// One URL of a pin. A package is named without its registry's address, which the machine supplies.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Location {
    Http(Url),
    File(PathBuf),
    Apt(Package),
    /// `conda:SUBDIR/FILE`, a file of the conda-forge channel.
    Conda {
        subdir: String,
        file: String,
    },
    /// `pip:NAME==VERSION`.
    Pip {
        name: String,
        version: String,
    },
    /// The tree of a commit. A manifest writes it with `git` and `commit`, not as a URL.
    Git(GitCommit),
}

/// A Debian package: `apt:SUITE/source/NAME=VERSION`, or `binary` for a deb.
#[derive(Clone, Debug)]
pub struct Package {
    pub suite: String,
    pub is_source: bool,
    pub name_and_version: String,
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url =
            Url::parse(text.trim()).map_err(|error| format!("not a URL ({error}); {FORMS}"))?;

        match url.scheme() {
            "http" | "https" => Ok(Self::Http(url)),
            "file" => url.to_file_path().map(Self::File).map_err(|()| {
                "a file URL needs three slashes and a full path, as in file:///srv/a.tar.gz".into()
            }),
            "apt" => parse_apt(url.path()).ok_or_else(|| {
                "write apt:SUITE/source/NAME=VERSION or apt:SUITE/binary/NAME=VERSION".into()
            }),
            "conda" => parse_conda(url.path()).ok_or_else(|| {
                "write conda:SUBDIR/FILE, as in conda:linux-64/NAME-VERSION-BUILD.conda".into()
            }),
            "pip" => parse_pip(url.path()).ok_or_else(|| "write pip:NAME==VERSION".into()),
            other => Err(format!("cannot fetch over `{other}`; {FORMS}")),
        }
    }
}

/// Whether `word` is safe as a part of a path and as a program's argument: it holds only letters,
/// digits and `punctuation`, and starts with neither a dot nor a dash.
fn is_word(word: &str, punctuation: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && word.chars().all(is_allowed)
}

fn parse_apt(path: &str) -> Option<Location> {
    let parts: Vec<&str> = path.split('/').collect();
    let [suite, kind @ ("source" | "binary"), package] = parts[..] else {
        return None;
    };
    if !is_word(suite, "+-.:=~") || !is_word(package, "+-.:=~") {
        return None;
    }

    Some(Location::Apt(Package {
        suite: suite.to_owned(),
        is_source: kind == "source",
        name_and_version: package.to_owned(),
    }))
}

fn parse_conda(path: &str) -> Option<Location> {
    let (subdir, file) = path.split_once('/')?;
    // A version's epoch is written with `!`.
    if !is_word(subdir, "-_") || !is_word(file, "+-._!") {
        return None;
    }

    Some(Location::Conda {
        subdir: subdir.to_owned(),
        file: file.to_owned(),
    })
}

fn parse_pip(path: &str) -> Option<Location> {
    let (name, version) = path.split_once("==")?;
    if !is_word(name, "+-._") || !is_word(version, "+-._") {
        return None;
    }

    Some(Location::Pip {
        name: name.to_owned(),
        version: version.to_owned(),
    })
}

impl Location {
    /// Whether it is a path on this machine.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Git(commit) => commit.repository.is_local(),
            other => matches!(other, Self::File(_)),
        }
    }

    /// A URL, or a path as it is typed on a command line.
    pub fn typed(text: &str) -> Result<Self, String> {
        let is_package = matches!(text.split_once(':'), Some(("apt" | "conda" | "pip", _)));
        if is_package || text.contains("://") {
            return Self::try_from(text.to_owned());
        }

        std::path::absolute(text)
            .map(Self::File)
            .map_err(|error| error.to_string())
    }
}

impl Package {
    /// `source` or `binary`, as in the URL.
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
            Self::Conda { subdir, file } => write!(f, "conda:{subdir}/{file}"),
            Self::Pip { name, version } => write!(f, "pip:{name}=={version}"),
            Self::Git(commit) => commit.fmt(f),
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
