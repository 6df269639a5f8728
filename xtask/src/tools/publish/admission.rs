//! Adds an entry to an index, so that no published name gets other bytes unless that is asked for.

use super::index::{Entry, File, Index, Kind};
use super::summary::{self, Changes};
use crate::base::error::Problem;
use crate::tools::verify::kernels::RanOn;
use anyhow::{Result, ensure};

fn taken(name: &str) -> Problem {
    Problem::new(format!("{name} is already published, with other contents")).help(
        "publish this one under another version, `--date` or `--channel`, \
         or pass `--replace` to overwrite what users may already have",
    )
}

fn is_same_sdk(old: &Entry, new: &Entry) -> bool {
    let contents = |entry: &Entry| entry.file(&Kind::Sdk).map(|file| file.manifest_sha256);
    // Once its tarballs have expired, only the entry's summary says what it was.
    let is_same = match contents(old) {
        Some(_) => contents(old) == contents(new),
        None => old.components == new.components,
    };
    is_same && old.channel() == new.channel() && old.set == new.set
}

/// Whether a published file serves as well as `new`, of the same name and the same SDK. Another
/// compressor gives a tarball other bytes, and a bill of materials has the day in it.
fn stands_for(old: &File, new: &File) -> bool {
    match old.kind {
        Kind::Sdk | Kind::Runtime | Kind::Debug | Kind::Sbom => {
            old.manifest_sha256 == new.manifest_sha256
        }
        _ => old.sha256 == new.sha256,
    }
}

/// Fails if `new` would give a name in `index` other contents. With `replace`, it may do that to
/// the entry of its own name.
pub fn check(index: &Index, new: &Entry, replace: bool) -> Result<()> {
    for old in &index.sdks {
        let is_namesake = old.name == new.name;
        if is_namesake && replace {
            continue;
        }
        ensure!(!is_namesake || is_same_sdk(old, new), taken(&new.name));

        for file in new.all_files() {
            let Some(published) = old.all_files().find(|other| other.name == file.name) else {
                continue;
            };
            if is_namesake {
                ensure!(stands_for(published, file), taken(&file.name));
            } else {
                ensure!(
                    published.sha256 == file.sha256,
                    Problem::new(format!("{} is already a file of {}", file.name, old.name))
                        .help("publish this one under another version, `--date` or `--channel`")
                );
            }
        }
    }
    Ok(())
}

/// Adds `entry`, which has passed [`check`]. If the same SDK is there, it only gains files.
pub fn add(index: &mut Index, mut entry: Entry, replace: bool) {
    let place = index.sdks.iter().position(|old| old.name == entry.name);
    let old = place.map(|place| index.sdks.remove(place));
    match old.filter(|old| is_same_sdk(old, &entry)) {
        Some(old) => merge(&mut entry, old, replace),
        None => entry.changes = changes(index, &entry),
    }

    for files in [&mut entry.files, &mut entry.forms] {
        files.sort_by(|a, b| (&a.kind, &b.name).cmp(&(&b.kind, &a.name)));
    }
    index.sdks.push(entry);
    index.sort();
}

fn merge(entry: &mut Entry, old: Entry, replace: bool) {
    for (files, published) in [(&mut entry.files, old.files), (&mut entry.forms, old.forms)] {
        for file in published {
            match files.iter_mut().find(|new| new.name == file.name) {
                Some(_) if replace => {}
                Some(new) => *new = file,
                None => files.push(file),
            }
        }
    }

    // What has run, has run, even if this machine could not repeat it.
    for (target, ran_on) in old.kernels {
        let known = entry.kernels.entry(target).or_insert(ran_on);
        if ran_on == RanOn::Hardware || *known == RanOn::NotRun {
            *known = ran_on;
        }
    }
    entry.date = old.date;
    entry.changes = old.changes;
}

fn changes(index: &Index, entry: &Entry) -> Option<Changes> {
    let is_earlier = |old: &&Entry| old.is_in_series_of(entry) && old.date <= entry.date;
    let previous = index.sdks.iter().find(is_earlier)?;
    if previous.components.is_empty() {
        return None;
    }
    Some(Changes {
        since: previous.name.clone(),
        lines: summary::differences(&previous.components, &entry.components),
    })
}
