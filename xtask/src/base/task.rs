//! A long piece of work outside a build, whose progress is shown.

use super::events::{Event, Ui};
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

/// It is shown until it is dropped. Several threads may advance it.
pub struct Task<'a> {
    ui: &'a Ui,
    name: String,
    done: AtomicU64,
    total: u64,
}

impl<'a> Task<'a> {
    /// `total` is in any unit, since only the share that is done is shown.
    pub fn begin(ui: &'a Ui, name: impl Into<String>, total: u64) -> Self {
        let task = Self {
            ui,
            name: name.into(),
            done: AtomicU64::new(0),
            total,
        };
        task.advance(0);
        task
    }

    pub fn advance(&self, amount: u64) {
        self.ui.send(Event::Working {
            task: &self.name,
            done: self.done.fetch_add(amount, Ordering::Relaxed) + amount,
            total: self.total,
        });
    }

    /// Advances by each byte that is read from `reader`.
    pub fn counting<R: Read>(&self, reader: R) -> impl Read + use<'_, 'a, R> {
        Counting { task: self, reader }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.ui.send(Event::WorkEnded { task: &self.name });
    }
}

struct Counting<'a, R> {
    task: &'a Task<'a>,
    reader: R,
}

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.task.advance(count as u64);
        Ok(count)
    }
}
