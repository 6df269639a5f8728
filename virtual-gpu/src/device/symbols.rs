//! Finds a kernel's name, for messages.
//!
//! The runtime loads a code object's segments whole, so its ELF header and dynamic symbols lie
//! just before the kernel's descriptor.

use super::address_space::{View, field};
use crate::sys;

const PT_DYNAMIC: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;

pub fn kernel_name(memory: &mut View, descriptor: u64) -> Option<String> {
    let lowest = memory.find(descriptor)?.start;
    let mut pages = (lowest / 4096..=descriptor / 4096)
        .rev()
        .map(|page| page * 4096);
    let base = pages.find(|page| memory.read(*page) == Ok(*b"\x7fELF"))?;
    let mut read = |offset: u64, size: usize| {
        let bytes: [u8; 8] = memory.read(base.checked_add(offset)?).ok()?;
        Some(field(&bytes, 0, size))
    };

    let (first_header, headers) = (read(32, 4)?, read(56, 2)?);
    let mut headers = (0..headers).map(|index| first_header + 56 * index);
    let header = headers.find(|header| read(*header, 4) == Some(PT_DYNAMIC))?;
    let (dynamic, size) = (read(header + 16, 4)?, read(header + 40, 4)?);
    let [symbols, strings] = [DT_SYMTAB, DT_STRTAB].map(|tag| {
        let mut entries = (dynamic..dynamic + size).step_by(16);
        let entry = entries.find(|entry| read(*entry, 8) == Some(tag))?;
        read(entry + 8, 4)
    });

    // LLD puts the strings after the symbols.
    let mut entries = (symbols?..strings?).step_by(24);
    let symbol = entries.find(|symbol| read(symbol + 8, 8) == Some(descriptor - base))?;
    let mut name = String::new();
    for offset in strings? + read(symbol, 4)?.. {
        match read(offset, 1)? {
            0 => break,
            byte => name.push(char::from(byte as u8)),
        }
    }

    let name = name.strip_suffix(".kd")?;
    if name.starts_with("_Z")
        && let Some(plain) = sys::demangle(name)
    {
        return Some(plain);
    }
    Some(name.to_owned())
}
