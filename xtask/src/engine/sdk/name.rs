//! Names that fit a file system, whatever the list of targets.

use crate::base::digest::Digest;

/// The longest file name that Linux file systems allow.
pub const MAX_NAME_BYTES: usize = 255;

/// `name` if it fits in `room` bytes. Otherwise its start, and a hash that tells it from others.
pub fn shortened(name: &str, room: usize) -> String {
    /// Once a name has to be cut, a short one serves better than the longest that fits.
    const KEPT_BYTES: usize = 23;

    if name.len() <= room {
        return name.to_owned();
    }
    let start: String = name
        .char_indices()
        .take_while(|(offset, _)| *offset < KEPT_BYTES)
        .map(|(_, c)| c)
        .collect();
    format!("{start}-{}", Digest::of(name).short())
}
