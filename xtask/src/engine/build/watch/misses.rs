//! Learns of the files that a compile seeks in vain from a library inside the compiler.
//!
//! They are most of its accesses, and a stop for the tracer costs many times as much as the
//! search. The library is `data/misses.c`.

use crate::base::files;
use crate::sys::process::Process;
use anyhow::Result;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/misses.so"));
const LIBRARY_NAME: &str = "misses.so";
/// Room for about 15,000 paths. Any more are traced.
const LIST_BYTES: i64 = 1 << 20;

/// Puts the library into the watcher's `folder`.
pub fn install(folder: &Path) -> Result<()> {
    files::write(&folder.join(LIBRARY_NAME), LIBRARY, true)
}

/// The list of one command: the number of bytes used, then paths that each end in a zero byte.
pub struct Misses {
    library: PathBuf,
    list: NamedTempFile,
}

impl Misses {
    /// An empty list in the watcher's `folder`.
    pub fn new(folder: &Path) -> Result<Self> {
        let list = NamedTempFile::new_in(folder)?;
        // On a full disk, a write to a mapped hole would kill the compiler.
        nix::fcntl::posix_fallocate(&list, 0, LIST_BYTES)?;
        Ok(Self {
            library: folder.join(LIBRARY_NAME),
            list,
        })
    }

    /// `command`, made to fill this list if it can.
    pub fn fill_from(&self, command: &Process) -> Process {
        // The loader splits the variable at spaces. Another library may redirect `open` itself.
        if self.library.as_os_str().as_bytes().contains(&b' ') || command.has_env("LD_PRELOAD") {
            return command.clone();
        }
        let preloaded = command.clone().env("LD_PRELOAD", &self.library);
        preloaded.env("QUARRY_MISSES", self.list.path())
    }

    /// Whether `path` is the library or the list, which are no inputs of the compile.
    pub fn owns(&self, path: &Path) -> bool {
        [self.library.as_os_str(), self.list.path().as_os_str()].contains(&path.as_os_str())
    }

    /// The paths at which the command, which has ended, found nothing.
    pub fn paths(mut self) -> Result<Vec<PathBuf>> {
        let mut used = [0; 8];
        self.list.read_exact(&mut used)?;
        let mut bytes = Vec::new();
        let mut filled = self.list.take(u64::from_ne_bytes(used));
        filled.read_to_end(&mut bytes)?;

        let paths = bytes.split(|byte| *byte == 0);
        let paths = paths.filter(|path| !path.is_empty());
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }
}
