//! Which LLVM wrote a bitcode file. An older one cannot be relied on to read it.

const MAGIC: &[u8] = b"BC\xc0\xde";
const SIX_BIT_ALPHABET: &[u8; 64] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
const IDENTIFICATION_BLOCK: u32 = 13;

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn take(&mut self, width: u32) -> Option<u32> {
        (0..width).try_fold(0, |value, place| {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            Some(value | u32::from(bit).checked_shl(place)?)
        })
    }

    /// A number in chunks of `width` bits, whose top bit says that another follows.
    fn take_chunked(&mut self, width: u32) -> Option<u32> {
        let (more, mut value) = (1 << (width - 1), 0);
        for place in (0..32).step_by(width as usize - 1) {
            let chunk = self.take(width)?;
            value |= (chunk & !more) << place;
            if chunk & more == 0 {
                return Some(value);
            }
        }
        None
    }
}

/// The file's first record, such as `LLVM19.1.7`, read in the one layout that LLVM writes it in.
fn producer(bytes: &[u8]) -> Option<String> {
    let mut bits = Bits {
        bytes: bytes.strip_prefix(MAGIC)?,
        position: 0,
    };
    let (_enter, block, id_width) = (bits.take(2)?, bits.take_chunked(8)?, bits.take_chunked(4)?);
    bits.position = bits.position.next_multiple_of(32) + 32;
    // An abbreviation of three operands: the record's code, "array", and the type of its elements.
    let (_define, operands, _code, _array) = (
        bits.take(id_width)?,
        bits.take_chunked(5)?,
        bits.take(9)?,
        bits.take(4)?,
    );
    let (six_bit_characters, unabbreviated) = (4 << 1, 3);
    if (block, operands, bits.take(4)?) != (IDENTIFICATION_BLOCK, 3, six_bit_characters) {
        return None;
    }
    // A text with other characters, as in `19.0.0-rc1`, is written without the abbreviation.
    if bits.take(id_width)? == unabbreviated {
        let (_code, length) = (bits.take_chunked(6)?, bits.take_chunked(6)?);
        return (0..length)
            .map(|_| char::from_u32(bits.take_chunked(6)?))
            .collect();
    }
    (0..bits.take_chunked(6)?)
        .map(|_| Some(char::from(SIX_BIT_ALPHABET[bits.take(6)? as usize])))
        .collect()
}

pub fn llvm_major(bytes: &[u8]) -> Option<u32> {
    producer(bytes)?
        .strip_prefix("LLVM")?
        .split('.')
        .next()?
        .parse()
        .ok()
}
