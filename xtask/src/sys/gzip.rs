//! One gzip member, compressed on several threads. Blocks have a fixed size, so the bytes do
//! not depend on how many threads there are.

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::thread::JoinHandle;

const BLOCK_BYTES: usize = 4 << 20;
const LEVEL: u32 = 7;
/// Deflate, with no name and no time, from Unix.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

/// Compresses what is written to it. The output is whole only after `finish`.
pub struct Encoder<W> {
    output: W,
    threads: usize,
    block: Vec<u8>,
    running: VecDeque<JoinHandle<io::Result<Vec<u8>>>>,
    crc: Crc,
}

impl<W: Write> Encoder<W> {
    /// Starts a gzip file in `output`, with up to `threads` blocks in work at a time.
    pub fn new(mut output: W, threads: usize) -> io::Result<Self> {
        output.write_all(&HEADER)?;
        Ok(Self {
            output,
            threads: threads.max(1),
            block: Vec::new(),
            running: VecDeque::new(),
            crc: Crc::new(),
        })
    }

    fn start_block(&mut self) -> io::Result<()> {
        self.collect(self.threads - 1)?;
        let block = std::mem::take(&mut self.block);
        self.crc.update(&block);

        let thread = std::thread::Builder::new().spawn(move || {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(LEVEL));
            encoder.write_all(&block)?;
            // Ends on a whole byte and leaves the stream open, so the next block can follow.
            encoder.flush_finish()
        })?;
        self.running.push_back(thread);
        Ok(())
    }

    /// Writes out the oldest blocks until only `left` are running.
    fn collect(&mut self, left: usize) -> io::Result<()> {
        let excess = self.running.len().saturating_sub(left);
        for thread in self.running.drain(..excess) {
            let compressed = thread
                .join()
                .map_err(|_| io::Error::other("a thread died"))??;
            self.output.write_all(&compressed)?;
        }
        Ok(())
    }

    /// Writes the remaining blocks and the trailer.
    pub fn finish(mut self) -> io::Result<()> {
        self.start_block()?;
        self.collect(0)?;
        self.output.write_all(&EMPTY_LAST_BLOCK)?;
        self.output.write_all(&self.crc.sum().to_le_bytes())?;
        self.output.write_all(&self.crc.amount().to_le_bytes())
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK_BYTES {
            self.start_block()?;
        }
        let count = bytes.len().min(BLOCK_BYTES - self.block.len());
        self.block.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
