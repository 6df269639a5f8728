//! SHA-256, the one hash used for pins, keys and contents.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use std::fmt;
use std::io::{BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A SHA-256 hash. As text it is 64 hex digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    /// The hash of some bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hash of all that `reader` gives.
    pub fn of_reader(reader: impl Read) -> std::io::Result<Self> {
        let mut hasher = Sha256::new();
        std::io::copy(&mut BufReader::with_capacity(1 << 17, reader), &mut hasher)?;
        Ok(Self(hasher.finalize().into()))
    }

    /// The hash of a file's contents.
    pub fn of_file(path: &Path) -> Result<Self> {
        Ok(Self::of_reader(fs_err::File::open(path)?)?)
    }

    /// The hash of a value's compact JSON.
    pub fn of_json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::of(serde_json::to_vec(value)?))
    }

    /// Enough of the hash to tell things apart in a message or a folder name.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..8])
    }
}

/// A hash of files' metadata. While it stays the same their contents need no second reading:
/// it includes the change time, which, unlike the modification time, cannot be set back.
#[derive(Default)]
pub struct Stamp(Sha256);

impl Stamp {
    /// Adds one file, link or folder.
    pub fn add(&mut self, path: &Path, metadata: &std::fs::Metadata) {
        self.0.update(path.as_os_str().as_encoded_bytes());
        self.0.update([0]);
        self.0.update(metadata.mode().to_le_bytes());
        if !metadata.is_dir() {
            self.0.update(metadata.ino().to_le_bytes());
            self.0.update(metadata.size().to_le_bytes());
            self.0.update(metadata.ctime().to_le_bytes());
            self.0.update(metadata.ctime_nsec().to_le_bytes());
        }
    }

    /// The stamp of everything below `folder`.
    pub fn of_folder(folder: &Path) -> Result<Digest> {
        let mut stamp = Self::default();
        for entry in walkdir::WalkDir::new(folder).min_depth(1) {
            let entry = entry?;
            stamp.add(entry.path(), &entry.metadata()?);
        }
        Ok(stamp.finish())
    }

    /// The hash of all that was added.
    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim(), &mut bytes).map_err(|_| {
            format!("`{text}` is not a SHA-256 hash; `sha256sum FILE` prints its 64 hex digits")
        })?;
        Ok(Self(bytes))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        // An SDK has thousands of these, and `hex::encode` goes through each digit as a `char`.
        let mut digits = vec![0; 2 * digest.0.len()];
        hex::encode_to_slice(digest.0, &mut digits).ok();
        String::from_utf8(digits).unwrap_or_default()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from(*self))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
