//! Finds a pinned file on a Debian mirror without apt, by its hash in the suite's index.
//!
//! The index only says where to look, and the pin vouches for the file. So no signature is needed.

use super::apt::MIRROR_VARIABLE;
use super::endpoint::{Contents, Endpoint};
use crate::base::digest::Digest;
use crate::base::location::Package;
use crate::base::paths::InnerPath;
use crate::base::size::{MIB, Size};
use crate::base::sync::locked;
use crate::sys::retry::Failure;
use std::collections::HashMap;
use std::io::Read;
use std::sync::Mutex;

/// Debian's largest index is about 60 MiB of text.
const MAX_INDEX_BYTES: u64 = 512 * MIB;

/// The path on the mirror of each file, by its SHA-256 in hex.
type Index = HashMap<String, String>;

/// The indexes that this run has read, by their path on the mirror.
#[derive(Default)]
pub struct DebianIndexes(Mutex<HashMap<String, Index>>);

impl DebianIndexes {
    /// Where the user's mirror has the file of `package` that has the hash `sha256`. `read` gets
    /// a file of up to so many bytes.
    pub fn locate(
        &self,
        package: &Package,
        sha256: Digest,
        read: impl Fn(&Endpoint, u64) -> Result<Contents, Failure>,
    ) -> Result<Endpoint, Failure> {
        let expected = "the URL or folder of a Debian mirror, which holds `dists` and `pool`";
        let Some(mirror) = Endpoint::from_variable(MIRROR_VARIABLE, expected)? else {
            return Err(Failure::Final(format!(
                "this machine has no apt-get; {MIRROR_VARIABLE} can name a Debian mirror instead"
            )));
        };
        let name = if package.is_source {
            "source/Sources"
        } else {
            "binary-amd64/Packages"
        };
        let index_path = format!("dists/{}/main/{name}", package.suite);

        // Held during the download, so that other threads wait for this copy.
        let mut indexes = locked(&self.0);
        if !indexes.contains_key(&index_path) {
            let text = read_index(&mirror, &index_path, read)?;
            indexes.insert(index_path.clone(), parse(&text));
        }

        let Some(path) = indexes[&index_path].get(&sha256.to_string()) else {
            return Err(Failure::Final(format!(
                "the mirror's {index_path} lists no file with SHA-256 {sha256}"
            )));
        };
        let path = InnerPath::try_from(path.clone())
            .map_err(|reason| Failure::Final(format!("the mirror's {index_path}: {reason}")))?;
        Ok(mirror.join(path.as_str()))
    }
}

/// Reads the first form of the index that the mirror has. Debian's own have the first two.
fn read_index(
    mirror: &Endpoint,
    path: &str,
    read: impl Fn(&Endpoint, u64) -> Result<Contents, Failure>,
) -> Result<String, Failure> {
    let unreadable = |reason| Failure::Final(format!("cannot read the mirror's {path}: {reason}"));
    let mut last_reason = String::new();

    for suffix in [".xz", ".gz", ""] {
        match read(&mirror.join(&format!("{path}{suffix}")), MAX_INDEX_BYTES) {
            Ok(contents) => return decompress(&contents.bytes, suffix).map_err(unreadable),
            Err(Failure::Final(reason)) => last_reason = reason,
            Err(failure) => return Err(failure),
        }
    }
    Err(unreadable(last_reason))
}

fn decompress(bytes: &[u8], suffix: &str) -> Result<String, String> {
    let reader: Box<dyn Read> = match suffix {
        ".xz" => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(bytes)),
        ".gz" => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        _ => Box::new(bytes),
    };

    let mut text = Vec::new();
    let mut limited = reader.take(MAX_INDEX_BYTES + 1);
    limited
        .read_to_end(&mut text)
        .map_err(|error| error.to_string())?;
    if limited.limit() == 0 {
        return Err(format!("it is over the limit of {}", Size(MAX_INDEX_BYTES)));
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Reads a `Packages` or `Sources` file: paragraphs of fields, which go on in indented lines.
fn parse(text: &str) -> Index {
    let mut index = Index::new();
    for paragraph in text.split("\n\n") {
        let (mut field, mut directory, mut deb, mut deb_hash) = ("", "", None, None);
        let mut source_files = Vec::new();

        for line in paragraph.lines() {
            if line.starts_with([' ', '\t']) {
                if field == "Checksums-Sha256"
                    && let [hash, _size, name] = line.split_whitespace().collect::<Vec<_>>()[..]
                {
                    source_files.push((hash, name));
                }
            } else if let Some((name, value)) = line.split_once(':') {
                field = name;
                match name {
                    "Directory" => directory = value.trim(),
                    "Filename" => deb = Some(value.trim()),
                    "SHA256" => deb_hash = Some(value.trim()),
                    _ => {}
                }
            }
        }

        if let (Some(hash), Some(path)) = (deb_hash, deb) {
            index.insert(hash.to_owned(), path.to_owned());
        }
        for (hash, name) in source_files {
            index.insert(hash.to_owned(), format!("{directory}/{name}"));
        }
    }
    index
}
