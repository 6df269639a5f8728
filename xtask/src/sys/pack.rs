//! Tarballs whose bytes depend on the files alone: not on their times or owners, the umask or
//! the number of threads.

use crate::base::tree::{Node, Tree};
use crate::sys::gzip;
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use tar::{EntryType, Header};

/// 2020-01-01. GNU tar warns of a time of zero, and zip cannot hold one before 1980.
pub const FILE_TIME: u64 = 1_577_836_800;
const ZSTD_LEVEL: i32 = 3;
const DENSE_ZSTD_LEVEL: i32 = 19;

/// How a tarball is compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compression {
    #[default]
    Zst,
    /// Smaller and far slower to make, for what is downloaded most.
    DenseZst,
    Gz,
}

impl Compression {
    /// The end of a tarball's name, without the first dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Zst | Self::DenseZst => "tar.zst",
            Self::Gz => "tar.gz",
        }
    }
}

/// Writes the paths of `tree` (see `tree::scan`), read from `folder`, as a tarball with the one
/// top folder `top`. `archive::unpack` is the way back.
pub fn pack(
    folder: &Path,
    tree: &Tree,
    top: &str,
    compression: Compression,
    threads: usize,
    to: &Path,
) -> Result<()> {
    let open =
        |path: &str| -> Result<Box<dyn Read>> { Ok(Box::new(fs::File::open(folder.join(path))?)) };
    pack_from(&open, tree, top, compression, threads, to)
}

/// Gives the bytes of one of a tree's files.
pub type Open<'a> = &'a dyn Fn(&str) -> Result<Box<dyn Read + 'a>>;

/// Like `pack`, for files that are not in one folder.
pub fn pack_from(
    open: Open,
    tree: &Tree,
    top: &str,
    compression: Compression,
    threads: usize,
    to: &Path,
) -> Result<()> {
    let write = || -> Result<()> {
        let file = fs::File::create(to)?;
        match compression {
            Compression::Zst | Compression::DenseZst => {
                let is_dense = compression == Compression::DenseZst;
                let level = if is_dense {
                    DENSE_ZSTD_LEVEL
                } else {
                    ZSTD_LEVEL
                };
                let mut encoder = zstd::Encoder::new(file, level)?;
                encoder.include_checksum(true)?;
                // Any number of workers gives the same bytes, but none at all gives others.
                encoder.multithread(threads.clamp(1, 64) as u32)?;
                write_tar(open, tree, top, &mut encoder)?;
                encoder.finish()?;
            }
            Compression::Gz => {
                let mut encoder = gzip::Encoder::new(file, threads)?;
                write_tar(open, tree, top, &mut encoder)?;
                encoder.finish()?;
            }
        }
        Ok(())
    };
    write().with_context(|| format!("cannot pack {}", to.display()))
}

fn write_tar(open: Open, tree: &Tree, top: &str, output: impl Write) -> Result<()> {
    // A tree lists only its empty folders, and a tarball lists them all.
    let mut nodes: BTreeMap<PathBuf, &Node> = BTreeMap::from([(PathBuf::new(), &Node::Folder)]);
    for (path, node) in tree {
        for folder in Path::new(path).ancestors().skip(1) {
            nodes.insert(folder.to_owned(), &Node::Folder);
        }
        nodes.insert(path.into(), node);
    }

    let mut tar = tar::Builder::new(BufWriter::with_capacity(1 << 17, output));
    for (path, node) in nodes {
        let name = Path::new(top).join(&path);
        match node {
            Node::Folder => tar.append_data(
                &mut header(EntryType::Directory, 0o755, 0),
                name.join(""),
                io::empty(),
            )?,
            Node::Link(target) => {
                tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), name, target)?
            }
            Node::File {
                size, executable, ..
            } => {
                let mut file = open(&path.to_string_lossy())?.take(*size);
                let mode = if *executable { 0o755 } else { 0o644 };
                tar.append_data(
                    &mut header(EntryType::Regular, mode, *size),
                    name,
                    &mut file,
                )?;

                let is_whole = file.limit() == 0 && file.into_inner().read(&mut [0])? == 0;
                ensure!(is_whole, "{} has changed", path.display());
            }
        }
    }

    tar.into_inner()?
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?;
    Ok(())
}

/// Adds a plain file of `size` bytes to a tar file.
pub fn append_file(
    tar: &mut tar::Builder<impl Write>,
    path: &str,
    size: u64,
    bytes: impl Read,
) -> io::Result<()> {
    tar.append_data(&mut header(EntryType::Regular, 0o644, size), path, bytes)
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(FILE_TIME);
    header
}
