//! Fetches a published tarball, and unpacks it.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::{Event, Ui};
use crate::base::{files, paths};
use crate::engine::sdk::manifest::{INSTALL_STATE, MANIFEST, Manifest};
use crate::sys::archive;
use crate::tools::publish::index::File;
use crate::tools::publish::site::Site;
use anyhow::{Context, Result, ensure};
use std::path::Path;

const RETRY_HELP: &str =
    "if it was being replaced, run the same command again; otherwise tell the publisher";

/// Downloads `file` and checks its hash. If only the index redirects, the file is beside its
/// new address.
pub fn download(site: &Site, file: &File, to: &Path, ui: &Ui) -> Result<()> {
    download_from(site, file, to, ui).or_else(|error| match site.moved() {
        Some(moved) => download_from(&moved, file, to, ui),
        None => Err(error),
    })
}

fn download_from(site: &Site, file: &File, to: &Path, ui: &Ui) -> Result<()> {
    let address = site.storage.name(&file.name);
    ui.note(format!("fetching {address}"));

    let progress = |done| {
        ui.send(Event::Downloading {
            source: "SDK",
            done,
            total: Some(file.size),
        })
    };
    let found = site.storage.download(&file.name, to, file.size, &progress);
    ui.send(Event::DownloadEnded { source: "SDK" });
    ensure!(
        found?,
        Problem::new(format!("{address} is in the index, but is not there")).help(RETRY_HELP)
    );

    let actual = Digest::of_file(to)?;
    ensure!(
        actual == file.sha256,
        Problem::new(format!(
            "{address} has the wrong hash: the index says SHA-256 {}, the file has {actual}",
            file.sha256
        ))
        .help(RETRY_HELP)
    );
    Ok(())
}

/// Unpacks the SDK that came from `address` in place of the empty folder `new`, working beside it.
pub fn unpack(tarball: &Path, address: &str, new: &Path) -> Result<()> {
    let unpacked = paths::parent(new).join("unpacked");
    files::remove(&unpacked)?;
    let top =
        archive::unpack(tarball, &unpacked).with_context(|| format!("cannot unpack {address}"))?;
    ensure!(
        top.join(MANIFEST).is_file(),
        "{address} is not a Quarry SDK: it has no {MANIFEST}"
    );
    // A manifest that cannot be read is refused while the old SDK is still in place.
    Manifest::read(&top)?;

    // Only the user says which index and key to trust.
    files::remove(&top.join(INSTALL_STATE))?;
    Ok(fs_err::rename(top, new)?)
}
