//! Where the bytes of a download go: a file or memory, up to a limit.

use crate::base::size::Size;
use crate::sys::retry::Failure;
use fs_err as fs;
use std::io::{self, Read, Seek, Write};

/// Something to write to that can be emptied again.
pub trait Target: Write {
    fn clear(&mut self) -> io::Result<()>;
}

impl Target for Vec<u8> {
    fn clear(&mut self) -> io::Result<()> {
        Vec::clear(self);
        Ok(())
    }
}

impl Target for fs::File {
    fn clear(&mut self) -> io::Result<()> {
        self.set_len(0)?;
        self.rewind()
    }
}

/// Is told the bytes so far, and the bytes in all if that is known.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

/// A target, with the count of what it holds.
pub struct Sink<'a> {
    target: &'a mut dyn Target,
    written: u64,
    limit: u64,
    progress: Progress<'a>,
}

impl<'a> Sink<'a> {
    /// A sink over an empty target that takes up to `limit` bytes.
    pub fn new(target: &'a mut dyn Target, limit: u64, progress: Progress<'a>) -> Self {
        Self {
            target,
            written: 0,
            limit,
            progress,
        }
    }

    /// The same, where the target already holds the first `written` bytes.
    pub fn resuming_at(self, written: u64) -> Self {
        Self { written, ..self }
    }

    /// How many bytes the target holds.
    pub fn written(&self) -> u64 {
        self.written
    }

    /// Empties the target.
    pub fn restart(&mut self) -> io::Result<()> {
        self.written = 0;
        self.target.clear()
    }

    /// Appends all of `source`, which may have announced its `length`. An error in reading it is
    /// `Failure::Transient`.
    pub fn append(&mut self, source: &mut dyn Read, length: Option<u64>) -> Result<(), Failure> {
        let total = length.map(|length| length.saturating_add(self.written));
        self.check_limit(total.unwrap_or(0))?;

        let mut buffer = vec![0; 1 << 17];
        loop {
            // Only the innermost cause: an HTTP client's outer ones hold the URL and its secrets.
            let count = source.read(&mut buffer).map_err(|error| {
                Failure::Transient(anyhow::Error::new(error).root_cause().to_string())
            })?;
            if count == 0 {
                return Ok(());
            }

            self.check_limit(self.written + count as u64)?;
            self.target.write_all(&buffer[..count])?;
            self.written += count as u64;
            (self.progress)(self.written, total);
        }
    }

    fn check_limit(&mut self, size: u64) -> Result<(), Failure> {
        if size <= self.limit {
            return Ok(());
        }

        self.restart()?;
        Err(Failure::Final(format!(
            "it is larger than the {} expected",
            Size(self.limit)
        )))
    }
}
