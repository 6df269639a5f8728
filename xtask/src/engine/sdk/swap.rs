//! Replaces all that a folder holds with what was prepared for it.
//!
//! Where it can, it exchanges two folders in one step. A mount point, or a folder whose parent is
//! not writable, cannot be moved. There the entries are moved one by one, and the name of the
//! prepared folder records how far that has got, so that the next run can finish it.

use super::name::{MAX_NAME_BYTES, shortened};
use crate::base::{files, paths};
use crate::sys::cache::lock::Lock;
use anyhow::Result;
use fs_err as fs;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use nix::unistd::{AccessFlags, access};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const STAGING: &str = ".quarry-new";
/// The names that the prepared folder has in the staging folder, in order.
const FILLING: &str = "sdk";
const COMPLETE: &str = "complete";
const MOVING_IN: &str = "moving-in";

/// Whether an entry at the top of a folder is no part of what the folder holds. A file system
/// keeps `lost+found` at its mount point.
pub fn is_left_in_place(name: &OsStr) -> bool {
    name == STAGING || name == "lost+found"
}

fn staging_beside(folder: &Path) -> PathBuf {
    let room = MAX_NAME_BYTES - STAGING.len() - 1;
    let name = shortened(&paths::file_name(folder), room);
    folder.with_file_name(format!(".{name}{STAGING}"))
}

/// Whether an earlier run was cut short, and left files behind.
pub fn has_leftovers(folder: &Path) -> bool {
    staging_beside(folder).exists() || folder.join(STAGING).exists()
}

fn can_be_moved(folder: &Path) -> bool {
    // Linux compares the two mounts before it looks for the file, so this moves nothing. Device
    // numbers would miss a bind mount.
    let absent = folder.join(format!("{STAGING}-absent"));
    let probe = std::fs::rename(absent, staging_beside(folder));
    let is_mount_point = probe.is_err_and(|error| error.kind() == ErrorKind::CrossesDevices);
    !is_mount_point && access(paths::parent(folder), AccessFlags::W_OK).is_ok()
}

/// Finishes a replacement that was cut short while it moved entries.
pub fn recover(folder: &Path) -> Result<()> {
    let staging = folder.join(STAGING);
    if staging.join(COMPLETE).exists() || staging.join(MOVING_IN).exists() {
        let _only_writer = Lock::own_folder(&staging, || {})?;
        move_entries(folder)?;
    }
    Ok(())
}

/// Has `fill` write to an empty folder, and then makes `folder` hold just that. One caller runs at
/// a time. `fill` may also use the empty folder's parent.
pub fn replace(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let is_in_place = folder.is_dir() && !can_be_moved(folder);
    let staging = if is_in_place {
        folder.join(STAGING)
    } else {
        staging_beside(folder)
    };
    let _only_writer = Lock::own_folder(&staging, || {})?;

    let new = staging.join(FILLING);
    let filled = files::empty_folder(&new).and_then(|()| fill(&new));
    if is_in_place && filled.is_ok() {
        // If this fails, the staging folder has to stay for `recover`.
        return commit(&new, folder);
    }

    let placed = filled.and_then(|()| exchange(&new, folder));
    files::remove(&staging)?;
    placed
}

/// Puts `new` in the place of `folder`, in one step if the file system can. NFS cannot.
fn exchange(new: &Path, folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(fs::rename(new, folder)?);
    }
    if renameat2(
        AT_FDCWD,
        new,
        AT_FDCWD,
        folder,
        RenameFlags::RENAME_EXCHANGE,
    )
    .is_ok()
    {
        return Ok(());
    }
    let _only_writer = Lock::own_folder(&folder.join(STAGING), || {})?;
    commit(new, folder)
}

/// From the first rename on, the new entries are what the folder is to hold.
fn commit(new: &Path, folder: &Path) -> Result<()> {
    fs::rename(new, folder.join(STAGING).join(COMPLETE))?;
    move_entries(folder)
}

/// Moves the old entries out and the prepared ones in. Each step can be repeated.
fn move_entries(folder: &Path) -> Result<()> {
    let staging = folder.join(STAGING);
    let [complete, moving_in, old] = [COMPLETE, MOVING_IN, "old"].map(|name| staging.join(name));

    if complete.exists() {
        files::empty_folder(&old)?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if is_left_in_place(&entry.file_name()) {
                continue;
            }
            // Moving is quicker, but overlayfs cannot move the folders of a lower layer.
            if fs::rename(entry.path(), old.join(entry.file_name())).is_err() {
                files::remove(&entry.path())?;
            }
        }
        fs::rename(&complete, &moving_in)?;
    }

    if moving_in.exists() {
        for entry in fs::read_dir(&moving_in)? {
            let entry = entry?;
            fs::rename(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    files::remove(&staging)
}
