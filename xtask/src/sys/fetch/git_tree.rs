//! A git tree as an archive: one whose bytes follow from the files' names, contents and modes alone.
//!
//! A git source's `sha256` is the hash of this archive, so the cache, mirrors and `dist` treat it
//! like any other. Changing its bytes would break every pin. It is not compressed: no compressor
//! promises the same bytes for ever, and a part of it can be read without reading the rest.

use crate::base::digest::Digest;
use crate::base::files;
use crate::base::size::Size;
use crate::sys::archive::{self, MAX_ARCHIVE_BYTES};
use anyhow::{Result, ensure};
use fs_err as fs;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tar::{EntryType, Header};

/// The one folder that holds everything in the archive.
const TOP: &str = "tree";
/// The start of 2000. Ninja takes 0 for a missing file, and zip files know no year before 1980.
const MODIFIED: u64 = 946_684_800;

/// Writes all that is in `tree` to the new file `archive`.
pub(super) fn pack(tree: &Path, archive: &Path) -> Result<()> {
    let mut tar = tar::Builder::new(BufWriter::new(fs::File::create(archive)?));
    let mut total = 0;
    for entry in walkdir::WalkDir::new(tree).sort_by_file_name() {
        let entry = entry?;
        let metadata = entry.metadata()?;
        let name = Path::new(TOP).join(entry.path().strip_prefix(tree)?);

        let mut header = Header::new_gnu();
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(0);
        header.set_mode(0o755);
        if metadata.is_dir() {
            header.set_entry_type(EntryType::Directory);
            tar.append_data(&mut header, name, io::empty())?;
        } else if metadata.is_symlink() {
            header.set_entry_type(EntryType::Symlink);
            tar.append_link(&mut header, name, fs::read_link(entry.path())?)?;
        } else {
            total += metadata.len();
            let limit = Size(MAX_ARCHIVE_BYTES);
            ensure!(total <= limit.0, "the tree is over the limit of {limit}");
            if !files::is_executable(&metadata) {
                header.set_mode(0o644);
            }
            header.set_entry_type(EntryType::Regular);
            header.set_size(metadata.len());
            tar.append_data(&mut header, name, fs::File::open(entry.path())?)?;
        }
    }
    Ok(tar.into_inner()?.flush()?)
}

/// Unpacks into the empty folder `into` those paths of the tree to which `place` gives a place.
pub fn unpack_part(
    archive: &Path,
    into: &Path,
    mut place: impl FnMut(&Path) -> Option<PathBuf>,
) -> Result<()> {
    archive::unpack_part(archive, into, |name| place(name.strip_prefix(TOP).ok()?))
}

/// A hash of all that `unpack_part` would write.
pub fn digest_of_part(
    archive: &Path,
    mut place: impl FnMut(&Path) -> Option<PathBuf>,
) -> Result<Digest> {
    let mut tar = tar::Archive::new(fs::File::open(archive)?);
    let mut entries = BTreeMap::new();
    for entry in tar.entries_with_seek()? {
        let entry = entry?;
        let Some(path) = entry.path()?.strip_prefix(TOP).ok().and_then(&mut place) else {
            continue;
        };

        let kind = (
            entry.header().entry_type().as_byte(),
            entry.header().mode()?,
        );
        let content = match entry.link_name_bytes().map(Digest::of) {
            Some(target) => target,
            None => Digest::of_reader(entry)?,
        };
        let name = Digest::of(path.as_os_str().as_bytes());
        entries.insert(name, (kind, content));
    }
    Digest::of_json(&entries)
}
