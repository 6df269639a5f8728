//! The binaries in a Python wheel, which is a zip file.

use super::elf;
use crate::base::size::{GIB, Size};
use anyhow::{Context, Result, ensure};
use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};
use std::io::Read;

/// A binary is held in memory while it is looked at.
const LARGEST_BINARY: u64 = 8 * GIB;
const ELF_MAGIC_BYTES: u64 = 4;

/// Whether `bytes` are a zip file with a wheel's description in it.
pub fn is_wheel(bytes: &[u8]) -> bool {
    let describes_wheel = |name: &[u8]| name.ends_with(b".dist-info/WHEEL");
    bytes.starts_with(b"PK")
        && ZipArchive::from_slice(bytes).is_ok_and(|zip| {
            let mut members = zip.entries().map_while(Result::ok);
            members.any(|member| describes_wheel(member.file_path().as_bytes()))
        })
}

/// Calls `visit` with the path and the bytes of each ELF file in `wheel`.
pub fn for_each_binary(
    wheel: &[u8],
    mut visit: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let zip = ZipArchive::from_slice(wheel)?;
    for member in zip.entries() {
        let member = member?;
        let path = String::from_utf8_lossy(member.file_path().as_bytes()).into_owned();
        let entry = zip.get_entry(member.wayfinder())?;
        let reader: Box<dyn Read> = match member.compression_method() {
            CompressionMethod::STORE => Box::new(entry.data()),
            _ => Box::new(DeflateDecoder::new(entry.data())),
        };
        let binary = read_if_elf(reader, member.uncompressed_size_hint());
        if let Some(bytes) = binary.with_context(|| format!("cannot read its {path}"))? {
            visit(&path, &bytes)?;
        }
    }
    Ok(())
}

fn read_if_elf(mut reader: impl Read, size: u64) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    (&mut reader)
        .take(ELF_MAGIC_BYTES)
        .read_to_end(&mut bytes)?;
    if !elf::is_elf(&bytes) {
        return Ok(None);
    }
    ensure!(
        size <= LARGEST_BINARY,
        "it is over {}",
        Size(LARGEST_BINARY)
    );
    reader.take(size).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
