//! Storage in a folder, local or shared.

use super::{Object, Sink};
use crate::base::{files, paths};
use anyhow::{Result, ensure};
use fs_err as fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const UNFINISHED: &str = ".quarry-upload-";

pub fn get(path: &Path, sink: &mut Sink) -> Result<bool> {
    match std::fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        metadata => ensure!(metadata?.is_file(), "it is not a file"),
    }
    sink.drain(&mut std::fs::File::open(path)?)??;
    Ok(true)
}

pub fn put(path: &Path, bytes: &mut dyn Read) -> Result<()> {
    let folder = paths::parent(path);
    fs::create_dir_all(folder)?;
    // The umask decides who else may read what is published.
    let permissions = std::fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .permissions(permissions)
        .tempfile_in(folder)?;
    io::copy(&mut io::BufReader::with_capacity(1 << 20, bytes), &mut file)?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|failure| failure.error)?;
    files::sync(folder)
}

pub fn delete(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn list(root: &Path, folder: &str) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for entry in walkdir::WalkDir::new(root.join(folder)).min_depth(1) {
        let (metadata, entry) = match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Err(error)
                if error
                    .io_error()
                    .is_some_and(|it| it.kind() == ErrorKind::NotFound) =>
            {
                continue;
            }
            other => other?,
        };
        if metadata.is_file() && !entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
            let key = entry
                .path()
                .strip_prefix(root)?
                .to_string_lossy()
                .into_owned();
            objects.push(Object {
                key,
                modified: metadata.modified()?,
            });
        }
    }
    Ok(objects)
}
