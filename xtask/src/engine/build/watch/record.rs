//! The compile cache's files. Each command has a folder, with a record for each set of inputs.
//!
//! A record is one zstd frame: a line of JSON, then the bytes of each output.

use crate::base::digest::Digest;
use crate::base::files;
use crate::sys::process::trace::Use;
use anyhow::{Result, ensure};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A lookup reads each of a command's records, so the ones unused for longest make way.
const MOST_RECORDS: usize = 16;
const COMPRESSION_LEVEL: i32 = 1;

/// One run of one command.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Each path that it touched, even in vain, and the state that it found there.
    pub inputs: Vec<(PathBuf, Use, String)>,
    pub outputs: Vec<(PathBuf, Made)>,
    pub stdout: String,
    pub stderr: String,
}

/// What a command left at a path.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Made {
    File { size: u64, executable: bool },
    Folder,
}

/// The records of one command.
pub struct Records {
    pub folder: PathBuf,
}

impl Records {
    /// The records' files, the last used first.
    fn files(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten();
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|at| at.modified()).ok()));
        files
    }

    /// Puts the outputs of the first record that `fits` in place. A damaged one is passed over.
    pub fn replay(&self, fits: impl Fn(&Record) -> bool) -> Option<Record> {
        for file in self.files() {
            if let Ok(Some(record)) = replay_file(&file, &fits) {
                touch(&file);
                touch(&self.folder);
                return Some(record);
            }
        }
        None
    }

    /// Adds `record`, whose outputs are on the disk.
    pub fn add(&self, record: &Record) -> Result<()> {
        let mut encoder = zstd::Encoder::new(Vec::new(), COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        encoder.write_all(&serde_json::to_vec(record)?)?;
        encoder.write_all(b"\n")?;
        for (path, made) in &record.outputs {
            if let Made::File { size, .. } = made {
                let copied = std::io::copy(&mut fs::File::open(path)?, &mut encoder)?;
                ensure!(copied == *size, "{} is being changed", path.display());
            }
        }

        let name = Digest::of_json(&record.inputs)?.short();
        files::write_atomically(&self.folder.join(name), encoder.finish()?)?;
        for old in self.files().iter().skip(MOST_RECORDS) {
            files::remove(old)?;
        }
        Ok(())
    }
}

fn replay_file(file: &Path, fits: impl Fn(&Record) -> bool) -> Result<Option<Record>> {
    let mut reader = BufReader::new(zstd::Decoder::new(fs::File::open(file)?)?);
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line)?;
    let record: Record = serde_json::from_slice(&line)?;
    if !fits(&record) {
        return Ok(None);
    }

    // The checksum is at the end, and nothing is written before it has been checked.
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    let mut rest = &bytes[..];
    for (path, made) in &record.outputs {
        match made {
            Made::Folder => fs::create_dir_all(path)?,
            Made::File { size, executable } => {
                ensure!(rest.len() as u64 >= *size, "the record is cut short");
                let (contents, others) = rest.split_at(*size as usize);
                files::write(path, contents, *executable)?;
                rest = others;
            }
        }
    }
    Ok(Some(record))
}

/// Records a use, for cleaning up by age.
fn touch(path: &Path) {
    if let Ok(file) = std::fs::File::open(path) {
        file.set_modified(SystemTime::now()).ok();
    }
}
