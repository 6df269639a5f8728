//! Clang's offload bundles, plain and compressed, which hold a code object for each GPU.
//!
//! A fuzzer compiles this file alone, so it imports nothing from the crate.

use anyhow::{Context, Result, bail, ensure};
use std::io::Read;

const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const MAX_UNPACKED_BYTES: u64 = 2 << 30;

/// Whether `bytes` start like an offload bundle.
pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN_MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// Calls `visit` with the ID and the bytes of each entry of the bundles that follow each other
/// in `section`. It steps by their sizes, since the magic words also occur inside payloads.
pub fn for_each_entry(
    mut section: &[u8],
    visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    // Bundles are padded with zeros.
    while let Some(start) = section.iter().position(|byte| *byte != 0) {
        section = &section[start..];
        let length = if section.starts_with(COMPRESSED_MAGIC) {
            let (plain, length) = decompress(section)?;
            read_plain(&plain, visit)?;
            length
        } else {
            read_plain(section, visit)?
        };
        section = section
            .get(length..)
            .context("an offload bundle is cut short")?;
    }
    Ok(())
}

/// The bytes that are still to be read. Reading past their end is an error.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, count: u64) -> Result<&'a [u8]> {
        let split = usize::try_from(count)
            .ok()
            .and_then(|count| self.0.split_at_checked(count));
        let (taken, rest) = split.context("an offload bundle is cut short")?;
        self.0 = rest;
        Ok(taken)
    }

    /// Reads a little-endian number of `width` bytes.
    fn number(&mut self, width: u64) -> Result<u64> {
        let mut number = 0;
        for byte in self.bytes(width)?.iter().rev() {
            number = (number << 8) | u64::from(*byte);
        }
        Ok(number)
    }
}

/// Visits the entries of the plain bundle at the start of `bundle`, and returns its length.
fn read_plain(bundle: &[u8], visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<usize> {
    let after_magic = bundle.strip_prefix(PLAIN_MAGIC);
    let mut header = Fields(after_magic.context("this is not an offload bundle")?);
    let entry_count = header.number(8)?;

    // A bundle states no length: it ends where its last entry does.
    let mut end = 0;
    for _ in 0..entry_count {
        let offset = header.number(8)?;
        let size = header.number(8)?;
        let id_length = header.number(8)?;
        let id = String::from_utf8_lossy(header.bytes(id_length)?);

        let mut body = Fields(bundle);
        body.bytes(offset)?;
        visit(&id, body.bytes(size)?)?;
        end = end.max(bundle.len() - body.0.len());
    }
    Ok(end.max(bundle.len() - header.0.len()))
}

/// Returns the plain bundle and the compressed one's length.
fn decompress(bundle: &[u8]) -> Result<(Vec<u8>, usize)> {
    let mut header = Fields(bundle);
    header.bytes(COMPRESSED_MAGIC.len() as u64)?;
    let version = header.number(2)?;
    let method = header.number(2)?;
    let (total, plain_size) = match version {
        1 => (None, header.number(4)?),
        2 => (Some(header.number(4)?), header.number(4)?),
        3 => (Some(header.number(8)?), header.number(8)?),
        _ => bail!("compressed offload bundles of version {version} are not known"),
    };
    let _hash = header.number(8)?;
    ensure!(
        plain_size <= MAX_UNPACKED_BYTES,
        "a compressed offload bundle expands past the limit of 2 GiB"
    );

    let header_length = bundle.len() - header.0.len();
    let payload = match total {
        Some(total) => {
            let size = total.checked_sub(header_length as u64);
            header.bytes(size.context("an offload bundle is shorter than its header")?)?
        }
        None => header.0,
    };

    let mut rest = payload;
    let mut plain = Vec::new();
    let decoder: Box<dyn Read> = match method {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(&mut rest)),
        1 => Box::new(zstd::Decoder::with_buffer(&mut rest)?.single_frame()),
        _ => bail!("an offload bundle uses the unknown compression method {method}"),
    };
    decoder
        .take(plain_size + 1)
        .read_to_end(&mut plain)
        .context("a compressed offload bundle is damaged")?;
    ensure!(
        plain.len() as u64 == plain_size,
        "a compressed offload bundle has the wrong size"
    );

    // Version 1 states no length: it ends where its stream does.
    let used = if total.is_some() {
        payload.len()
    } else {
        payload.len() - rest.len()
    };
    Ok((plain, header_length + used))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    type Entries = Vec<(String, Vec<u8>)>;

    fn read(section: &[u8]) -> Result<Entries> {
        let mut entries = Vec::new();
        for_each_entry(section, &mut |id, payload| {
            entries.push((id.to_owned(), payload.to_vec()));
            Ok(())
        })?;
        Ok(entries)
    }

    fn plain(entries: &Entries) -> Vec<u8> {
        let mut header = [PLAIN_MAGIC, &entries.len().to_le_bytes()].concat();
        let start = header.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
        let mut body = Vec::new();
        for (id, payload) in entries {
            header.extend(
                [start + body.len(), payload.len(), id.len()]
                    .map(usize::to_le_bytes)
                    .concat(),
            );
            header.extend(id.bytes());
            body.extend(payload);
        }
        [header, body].concat()
    }

    fn compressed(plain: &[u8], version: u8, method: u8) -> Vec<u8> {
        let mut packed = Vec::new();
        if method == 0 {
            let mut encoder = flate2::read::ZlibEncoder::new(plain, Default::default());
            encoder.read_to_end(&mut packed).unwrap();
        } else {
            packed = zstd::encode_all(plain, 1).unwrap();
        }
        let sizes = match version {
            1 => (plain.len() as u32).to_le_bytes().to_vec(),
            2 => [24 + packed.len(), plain.len()]
                .map(|size| (size as u32).to_le_bytes())
                .concat(),
            _ => [32 + packed.len(), plain.len()]
                .map(usize::to_le_bytes)
                .concat(),
        };
        [
            COMPRESSED_MAGIC,
            &[version, 0, method, 0],
            &sizes,
            &[7; 8],
            &packed,
        ]
        .concat()
    }

    /// Padded bundles of every kind, whose payloads hold the magic words.
    fn random_section(random: &mut Rng) -> (Vec<u8>, Entries) {
        let mut section = Vec::new();
        let mut all = Vec::new();
        for _ in 0..random.usize(1..4) {
            let entry = |number| {
                let parts = [PLAIN_MAGIC, COMPRESSED_MAGIC, b"\0\0", b"code"];
                let payload = (0..random.usize(..4))
                    .filter_map(|_| random.choice(parts))
                    .flatten();
                (
                    format!("hipv4-amdgcn-amd-amdhsa--gfx90{number}"),
                    payload.copied().collect(),
                )
            };
            let entries: Entries = (0..3).map(entry).collect();
            section.extend(match random.u8(..4) {
                0 => plain(&entries),
                version => compressed(&plain(&entries), version, random.u8(..2)),
            });
            section.extend(vec![0; random.usize(..9)]);
            all.extend(entries);
        }
        (section, all)
    }

    #[test]
    fn bundles_in_a_row_give_back_their_entries() {
        let mut random = Rng::with_seed(1);
        for _ in 0..300 {
            let (section, entries) = random_section(&mut random);
            assert_eq!(read(&section).unwrap(), entries);
        }
    }

    #[test]
    fn a_damaged_section_is_refused_or_read_and_a_cut_one_invents_nothing() {
        let mut random = Rng::with_seed(2);
        let mut refused = 0;
        for _ in 0..1000 {
            let (mut section, entries) = random_section(&mut random);
            let place = random.usize(..section.len());
            assert!(entries.starts_with(&read(&section[..place]).unwrap_or_default()));
            section[place] = random.choice([0, 1, 0x7f, 0xff]).unwrap();
            refused += usize::from(read(&section).is_err());
        }
        assert!(refused > 300);
    }
}
