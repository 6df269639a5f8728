//! The structure that an ioctl reads and writes.

use crate::sys::{EFAULT, Errno};

/// Fields are named by their offsets. As in Linux, those past the end of an older, shorter
/// structure read as zero and are not written.
pub struct Arguments {
    pointer: *mut u8,
    size: usize,
}

impl Arguments {
    /// # Safety
    /// `size` bytes at `pointer` must be valid for as long as this is used, and so must all that
    /// the ioctl defines them to point to.
    pub unsafe fn new(pointer: *mut u8, size: usize) -> Result<Self, Errno> {
        if pointer.is_null() && size > 0 {
            return Err(EFAULT);
        }
        Ok(Self { pointer, size })
    }

    /// The `size` bytes that the field at `offset` points to.
    pub fn follow(&self, offset: usize, size: usize) -> Result<Self, Errno> {
        // SAFETY: the maker of `self` vouched for its pointers.
        unsafe { Self::new(self.u64(offset) as *mut u8, size) }
    }

    fn get<const N: usize>(&self, offset: usize) -> [u8; N] {
        if offset + N > self.size {
            return [0; N];
        }
        // SAFETY: the bytes are inside the structure.
        unsafe { self.pointer.add(offset).cast::<[u8; N]>().read() }
    }

    pub fn u32(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.get(offset))
    }

    pub fn u64(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.get(offset))
    }

    pub fn set(&mut self, offset: usize, bytes: &[u8]) {
        let length = bytes.len().min(self.size.saturating_sub(offset));
        if length > 0 {
            // SAFETY: the bytes are inside the structure.
            unsafe { self.pointer.add(offset).copy_from(bytes.as_ptr(), length) };
        }
    }

    pub fn set_u32(&mut self, offset: usize, value: u32) {
        self.set(offset, &value.to_le_bytes());
    }

    pub fn set_u64(&mut self, offset: usize, value: u64) {
        self.set(offset, &value.to_le_bytes());
    }

    pub fn clear(&mut self) {
        self.set(0, &vec![0; self.size]);
    }
}
