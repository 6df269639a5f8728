//! Describes a path as far as a compile can tell one state of it from another.

use crate::base::digest::{Digest, Stamp};
use crate::base::files;
use crate::base::sync::locked;
use crate::sys::elf;
use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

/// A file that changed this recently could change again within one tick of its file system's clock.
const SETTLING_SECONDS: i64 = 2;

/// How much of a path a compile saw.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Whether it is there, and what it is.
    Kind,
    /// The bytes of a file in the work folder. Those are new files in each build.
    Content,
    /// The bytes of one of the machine's files, for which its stamp stands.
    Stamp,
}

/// Describes paths, and hashes a file only once for as long as it stays the same.
#[derive(Default)]
pub struct States {
    contents: Mutex<HashMap<Digest, Arc<OnceLock<String>>>>,
}

impl States {
    /// The state of `path`, which is empty if nothing is there. That is so for most paths, and
    /// `depth` is then not asked.
    pub fn of(&self, path: &Path, depth: impl FnOnce() -> Depth) -> String {
        let Ok(metadata) = path.symlink_metadata() else {
            return String::new();
        };
        let depth = depth();
        if !metadata.is_symlink() {
            return self.of_target(path, &metadata, depth);
        }

        let target = path.read_link().unwrap_or_default();
        let state = match path.metadata() {
            Ok(metadata) => self.of_target(path, &metadata, depth),
            Err(_) => String::new(),
        };
        format!("link to {target:?} {state}")
    }

    fn of_target(&self, path: &Path, metadata: &Metadata, depth: Depth) -> String {
        if metadata.is_dir() {
            return match depth {
                Depth::Kind => "folder".to_owned(),
                Depth::Content | Depth::Stamp => format!("folder of {}", listing(path)),
            };
        }
        if !metadata.is_file() {
            return "special".to_owned();
        }

        let kind = if files::is_executable(metadata) {
            "program"
        } else {
            "file"
        };
        let mut stamp = Stamp::default();
        stamp.add(path, metadata);
        match depth {
            Depth::Kind => format!("{kind} of {} bytes", metadata.len()),
            Depth::Stamp => format!("{kind} stamped {}", stamp.finish()),
            Depth::Content => format!("{kind} {}", self.content(path, metadata, stamp.finish())),
        }
    }

    fn content(&self, path: &Path, metadata: &Metadata, stamp: Digest) -> String {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        if now.as_secs() as i64 - metadata.ctime() <= SETTLING_SECONDS {
            return hash(path, metadata);
        }
        let known = locked(&self.contents).entry(stamp).or_default().clone();
        known.get_or_init(|| hash(path, metadata)).clone()
    }
}

fn hash(path: &Path, metadata: &Metadata) -> String {
    let Ok(bytes) = files::map(path) else {
        return "that cannot be read".to_owned();
    };
    let digest = Digest::of(&bytes);
    // GCC fills this macro in from the file's time, whatever SOURCE_DATE_EPOCH says.
    if !elf::is_elf(&bytes) && memchr::memmem::find(&bytes, b"__TIMESTAMP__").is_some() {
        return format!("{digest} at {}", metadata.mtime());
    }
    digest.to_string()
}

fn listing(folder: &Path) -> Digest {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().into_encoded_bytes())
        .collect();
    names.sort();
    Digest::of(names.join(&b'/'))
}
