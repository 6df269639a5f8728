//! Picks a published SDK and puts it in place.

use super::date::Date;
use super::index::{self, Entry, File, Index, Kind};
use super::site::Site;
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Ui};
use crate::base::{paths, tree};
use crate::engine::sdk::folder::SdkFolder;
use crate::engine::sdk::manifest::{MANIFEST, Manifest};
use crate::model::gfx::{self, GpuTable, Target};
use crate::sys::archive;
use crate::sys::cache::Cache;
use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use std::path::Path;

pub struct Wish<'a> {
    /// A `--gfx` list.
    pub gfx: &'a str,
    pub date: Option<&'a Date>,
    pub version: Option<&'a str>,
    pub kind: Kind,
}

/// Whether `entry` is for all of a `--gfx` list.
fn is_for(entry: &Entry, list: &[Target], gpus: &GpuTable) -> bool {
    list.iter().all(|typed| {
        // A family's SDK lacks the members that its compiler did not know, so it goes by name.
        let label = typed.to_string().replace(':', "-");
        entry.serves(typed)
            || entry
                .gfx
                .split('_')
                .any(|part| part.eq_ignore_ascii_case(&label))
            || gpus
                .expand(&typed.to_string())
                .is_ok_and(|members| members.iter().all(|it| entry.serves(it)))
    })
}

/// The newest SDK that meets `wish`, and the file to fetch.
pub fn choose<'a>(index: &'a Index, wish: &Wish) -> Result<(&'a Entry, &'a File)> {
    let gpus = GpuTable::built_in()?;
    let names = wish
        .gfx
        .split(|c: char| c == ',' || c == ';' || c.is_whitespace())
        .filter(|it| !it.is_empty());
    let list = names
        .map(str::parse)
        .collect::<Result<Vec<Target>, _>>()
        .map_err(|it| Problem::new(it).wrong_call())?;
    let mut entries: Vec<&Entry> = index
        .sdks
        .iter()
        .filter(|it| !list.is_empty() && is_for(it, &list, &gpus))
        .collect();
    if entries.is_empty() {
        // Only now: the publisher may know targets that this Quarry does not.
        gpus.request(wish.gfx)?;
        let known = gfx::join(index.latest().into_keys(), ", ");
        bail!(
            Problem::new(format!("the index has no SDK for {}", wish.gfx)).help(format!(
                "it has SDKs for: {}",
                if known.is_empty() {
                    "no target"
                } else {
                    &known
                }
            ))
        );
    }
    let mut narrow = |what: String, keep: &dyn Fn(&Entry) -> bool| {
        let others = bullets(entries.iter().map(|it| format!("{}  {}", it.date, it.name)));
        entries.retain(|entry| keep(entry));
        ensure!(
            !entries.is_empty(),
            "the index has no SDK for {} {what}; it has:{others}",
            wish.gfx
        );
        Ok(())
    };
    narrow(format!("on {}", index::platform()), &|it| {
        it.platform == index::platform()
    })?;
    if let Some(version) = wish.version {
        narrow(format!("of version {version}"), &|it| it.version == version)?;
    }
    if let Some(date) = wish.date {
        narrow(format!("from {date}"), &|it| it.date == *date)?;
    }
    let what = if wish.kind == Kind::Runtime {
        "with a runtime-only tarball"
    } else {
        "with a tarball"
    };
    narrow(what.into(), &|it| it.file(wish.kind).is_some())?;
    entries
        .into_iter()
        .find_map(|entry| Some((entry, entry.file(wish.kind)?)))
        .context("no SDK is left")
}

/// Whether `folder` holds exactly what `file` unpacks to.
pub fn is_installed(folder: &Path, file: &File) -> bool {
    let is_intact = || {
        let mut found = tree::scan(folder).ok()?;
        found.remove(MANIFEST);
        Some(found == Manifest::read(folder).ok()?.files)
    };
    Digest::of_file(&folder.join(MANIFEST)).is_ok_and(|it| Some(it) == file.manifest_sha256)
        && is_intact() == Some(true)
}

pub fn install(
    site: &Site,
    file: &File,
    folder: &mut SdkFolder,
    cache: &Cache,
    ui: &Ui,
) -> Result<()> {
    let (scratch, address) = (cache.scratch()?, site.storage.name(&file.name));
    let tarball = scratch.path.join("tarball");
    ui.note(format!("fetching {address}"));
    let progress = |done| {
        ui.send(Event::Downloading {
            source: "SDK",
            done,
            total: Some(file.size),
        })
    };
    let found = site
        .storage
        .download(&file.name, &tarball, file.size, &progress);
    ui.send(Event::DownloadEnded { source: "SDK" });
    let help = "if it was being replaced, run the same command again; otherwise tell the publisher";
    ensure!(
        found?,
        Problem::new(format!("{address} is in the index, but is not there")).help(help)
    );
    let actual = Digest::of_file(&tarball)?;
    ensure!(
        actual == file.sha256,
        Problem::new(format!(
            "{address} has the wrong hash: the index says SHA-256 {}, the file has {actual}",
            file.sha256
        ))
        .help(help)
    );
    folder.replace(None, |_, new| {
        let unpacked = paths::parent(new).join("unpacked");
        crate::base::files::remove(&unpacked)?;
        let top = archive::unpack(&tarball, &unpacked)
            .with_context(|| format!("cannot unpack {address}"))?;
        ensure!(
            top.join(MANIFEST).is_file(),
            "{address} is not a Quarry SDK: it has no {MANIFEST}"
        );
        Manifest::read(&top)?;
        // With the tarball's fixed times, make and Ninja would not notice a new SDK.
        let now = std::time::SystemTime::now();
        for entry in walkdir::WalkDir::new(&top) {
            let entry = entry?;
            if entry.file_type().is_file() {
                fs::File::open(entry.path())?.file().set_modified(now)?;
            }
        }
        Ok(fs::rename(top, new)?)
    })
}
