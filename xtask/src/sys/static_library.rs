//! Static libraries, in the format of `ar`.

use crate::base::files;
use anyhow::Result;
use fs_err as fs;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

const MAGIC: &[u8] = b"!<arch>\n";
/// Each member has a header of text fields, which are padded with spaces.
const HEADER_BYTES: usize = 60;
const TIME_USER_AND_GROUP: [Range<usize>; 3] = [16..28, 28..34, 34..40];
const SIZE: Range<usize> = 48..58;

/// Whether `bytes` start as a static library does.
pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Calls `visit` with each member of the archive `bytes`, or with all of a file that is no archive.
pub fn for_each_object(bytes: &[u8], mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    if !is_archive(bytes) {
        return visit(bytes);
    }
    let mut archive = ar::Archive::new(bytes);
    while let Some(member) = archive.next_entry() {
        let mut member_bytes = Vec::new();
        member?.read_to_end(&mut member_bytes)?;
        visit(&member_bytes)?;
    }
    Ok(())
}

/// Sets each member's time and user to zero, as `ar D` does. A file that is no archive stays as it is.
///
/// Debian's `ar` leaves them out by default. conda-forge's writes the user's ID, and gives the
/// symbol index the present time whatever `SOURCE_DATE_EPOCH` says.
pub fn make_deterministic(path: &Path) -> Result<()> {
    let mut bytes = fs::read(path)?;
    if clear_headers(&mut bytes).is_some() {
        files::write(path, bytes, files::is_executable(&fs::metadata(path)?))?;
    }
    Ok(())
}

/// `None` if `bytes` are not a whole archive.
fn clear_headers(bytes: &mut [u8]) -> Option<()> {
    let mut start = bytes.starts_with(MAGIC).then_some(MAGIC.len())?;
    while start < bytes.len() {
        let header = bytes.get_mut(start..start + HEADER_BYTES)?;
        for field in TIME_USER_AND_GROUP {
            // The table of long names has these blank.
            if header[field.start] != b' ' {
                header[field.clone()].fill(b' ');
                header[field.start] = b'0';
            }
        }
        let size: usize = str::from_utf8(&header[SIZE]).ok()?.trim().parse().ok()?;
        start += HEADER_BYTES + size.next_multiple_of(2);
    }
    Some(())
}
