//! Picks a published SDK and puts it in place.

use super::date::Date;
use super::index::{self, Entry, File, Index, Kind};
use super::site::Site;
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Ui};
use crate::base::{files, paths, tree};
use crate::engine::sdk::folder::SdkFolder;
use crate::engine::sdk::manifest::{MANIFEST, Manifest};
use crate::model::gfx::{self, GpuTable, Target};
use crate::sys::archive;
use crate::sys::cache::Cache;
use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use std::path::Path;
use std::time::SystemTime;

const RETRY_HELP: &str =
    "if it was being replaced, run the same command again; otherwise tell the publisher";

/// What a user asks of an SDK. A field that is `None` matches any.
pub struct SdkQuery<'a> {
    /// A `--gfx` list.
    pub gfx: &'a str,
    pub date: Option<&'a Date>,
    pub version: Option<&'a str>,
    pub kind: Kind,
}

/// Whether `entry` is for a target, or for a family, as the user typed it.
fn is_for(entry: &Entry, typed: &Target, gpus: &GpuTable) -> bool {
    if entry.serves(typed) {
        return true;
    }

    // A family's SDK lacks the members that its compiler did not know, so its name counts too.
    let label = typed.to_string().replace(':', "-");
    if entry
        .gfx
        .split('_')
        .any(|part| part.eq_ignore_ascii_case(&label))
    {
        return true;
    }

    gpus.expand(&typed.to_string())
        .is_ok_and(|members| members.iter().all(|member| entry.serves(member)))
}

/// The entries that are for all of a `--gfx` list. It is an error if there is none.
fn entries_for<'a>(index: &'a Index, list: &str) -> Result<Vec<&'a Entry>> {
    let gpus = GpuTable::built_in()?;
    let wanted = list
        .split(|c: char| c == ',' || c == ';' || c.is_whitespace())
        .filter(|name| !name.is_empty())
        .map(str::parse)
        .collect::<Result<Vec<Target>, _>>()
        .map_err(|message| Problem::new(message).usage_error())?;

    let fits = |entry: &&Entry| wanted.iter().all(|typed| is_for(entry, typed, &gpus));
    let entries: Vec<&Entry> = index.sdks.iter().filter(fits).collect();
    if !wanted.is_empty() && !entries.is_empty() {
        return Ok(entries);
    }

    // Names are checked only now, as the publisher may know targets that this Quarry does not.
    gpus.request(list)?;
    let mut known = gfx::join(index.latest().into_keys(), ", ");
    if known.is_empty() {
        known = "no target".into();
    }
    bail!(
        Problem::new(format!("the index has no SDK for {list}"))
            .help(format!("it has SDKs for: {known}"))
    )
}

/// The newest SDK that matches `query`, and the file to fetch.
pub fn choose<'a>(index: &'a Index, query: &SdkQuery) -> Result<(&'a Entry, &'a File)> {
    let mut entries = entries_for(index, query.gfx)?;

    // One condition at a time, so that the error can name the one that nothing meets.
    let mut narrow = |condition: &str, meets: &dyn Fn(&Entry) -> bool| {
        let others = bullets(
            entries
                .iter()
                .map(|entry| format!("{}  {}", entry.date, entry.name)),
        );
        entries.retain(|entry| meets(entry));
        ensure!(
            !entries.is_empty(),
            "the index has no SDK for {} {condition}; it has:{others}",
            query.gfx
        );
        Ok(())
    };
    let platform = index::platform();
    narrow(&format!("on {platform}"), &|entry| {
        entry.platform == platform
    })?;
    if let Some(version) = query.version {
        narrow(&format!("of version {version}"), &|entry| {
            entry.version == version
        })?;
    }
    if let Some(date) = query.date {
        narrow(&format!("from {date}"), &|entry| entry.date == *date)?;
    }
    let with_file = match query.kind {
        Kind::Runtime => "with a runtime-only tarball",
        Kind::Sdk | Kind::Sbom => "with a tarball",
    };
    narrow(with_file, &|entry| entry.file(query.kind).is_some())?;

    entries
        .into_iter()
        .find_map(|entry| Some((entry, entry.file(query.kind)?)))
        .context("no SDK is left")
}

/// Whether `folder` holds exactly what `file` unpacks to.
pub fn is_installed(folder: &Path, file: &File) -> bool {
    let Ok(manifest_sha256) = Digest::of_file(&folder.join(MANIFEST)) else {
        return false;
    };
    if file.manifest_sha256 != Some(manifest_sha256) {
        return false;
    }

    let Ok(manifest) = Manifest::read(folder) else {
        return false;
    };
    let Ok(mut found) = tree::scan(folder) else {
        return false;
    };
    found.remove(MANIFEST);
    found == manifest.files
}

/// Downloads `file`, checks its hash, and replaces what `folder` holds with its contents.
pub fn install(
    site: &Site,
    file: &File,
    folder: &mut SdkFolder,
    cache: &Cache,
    ui: &Ui,
) -> Result<()> {
    let scratch = cache.scratch()?;
    let tarball = scratch.path.join("tarball");
    download(site, file, &tarball, ui)?;

    let address = site.storage.name(&file.name);
    folder.replace(None, |_, new| {
        let unpacked = paths::parent(new).join("unpacked");
        files::remove(&unpacked)?;
        let top = archive::unpack(&tarball, &unpacked)
            .with_context(|| format!("cannot unpack {address}"))?;
        ensure!(
            top.join(MANIFEST).is_file(),
            "{address} is not a Quarry SDK: it has no {MANIFEST}"
        );
        // A manifest that cannot be read is refused while the old SDK is still in place.
        Manifest::read(&top)?;

        touch_files(&top)?;
        Ok(fs::rename(top, new)?)
    })
}

fn download(site: &Site, file: &File, to: &Path, ui: &Ui) -> Result<()> {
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

/// Dates every file now. With the tarball's fixed times, make and Ninja would not notice a new SDK.
fn touch_files(folder: &Path) -> Result<()> {
    let now = SystemTime::now();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            fs::File::open(entry.path())?.file().set_modified(now)?;
        }
    }
    Ok(())
}
