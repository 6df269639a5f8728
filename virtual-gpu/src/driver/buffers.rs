//! Allocates the buffers that the GPU can reach.

use super::{Arguments, kfd};
use crate::device::address_space::{AddressSpace, Buffer, Span};
use crate::gpu::{self, GPU_ID, PAGE};
use crate::sys::{EINVAL, ENOMEM, Errno, Pages};
use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

const VRAM: u32 = 1 << 0;
const USER_POINTER: u32 = 1 << 2;
const WRITABLE: u32 = 1 << 31;

/// The file starts with the queues' doorbells, 8 bytes each.
pub const DOORBELLS_SIZE: u64 = 8192;

pub struct Buffers {
    file: &'static File,
    /// The file only grows. What is freed becomes a hole, which takes no memory.
    file_size: u64,
    last_handle: u64,
    /// Each buffer with the VRAM that it takes, by its handle.
    all: HashMap<u64, (Arc<Buffer>, u64)>,
    available: u64,
}

impl Buffers {
    pub fn new(file: &'static File) -> std::io::Result<Self> {
        file.set_len(DOORBELLS_SIZE)?;
        Ok(Self {
            file,
            file_size: DOORBELLS_SIZE,
            last_handle: u64::from(GPU_ID) << 32,
            all: HashMap::new(),
            available: gpu::host_memory() / 2,
        })
    }

    pub fn available(&self) -> u64 {
        self.available
    }

    pub fn get(&self, handle: u64) -> Result<Arc<Buffer>, Errno> {
        Ok(self.all.get(&handle).ok_or(EINVAL)?.0.clone())
    }

    pub fn allocate(&mut self, arguments: &mut Arguments) -> Result<(), Errno> {
        kfd::check_gpu(arguments.u32(32))?;
        let (start, flags) = (arguments.u64(0), arguments.u32(36));
        let size = arguments.u64(8).checked_next_multiple_of(PAGE);
        let size = size.filter(|size| *size < 1 << 47).ok_or(ENOMEM)?;
        if size == 0 || !start.is_multiple_of(PAGE) || start >= 1 << 47 {
            return Err(EINVAL);
        }
        let vram = if flags & VRAM != 0 { size } else { 0 };
        if vram > self.available {
            return Err(ENOMEM);
        }

        let (host, pages) = if flags & USER_POINTER != 0 {
            (arguments.u64(24), None)
        } else {
            self.file.set_len(self.file_size + size)?;
            let pages = Pages::map(self.file, self.file_size, size)?;
            self.file_size += size;
            arguments.set_u64(24, pages.offset);
            (pages.address, Some(pages))
        };
        let span = Span {
            start,
            size,
            host,
            writable: flags & WRITABLE != 0,
        };

        self.available -= vram;
        self.last_handle += 1;
        let buffer = Arc::new(Buffer::new(span, pages));
        self.all.insert(self.last_handle, (buffer, vram));
        arguments.set_u64(16, self.last_handle);
        Ok(())
    }

    pub fn free(&mut self, handle: u64, memory: &AddressSpace) -> Result<(), Errno> {
        let (buffer, vram) = self.all.remove(&handle).ok_or(EINVAL)?;
        memory.unmap(&buffer);
        self.available += vram;
        Ok(())
    }
}
