//! Finds the source that a queue was written for, once the manifest has moved on.

use super::Sources;
use super::git::{Git, Id};
use crate::base::digest::Digest;
use crate::base::location::Location;
use crate::base::pin::{Archive, Pin};
use crate::base::text::TextFile;
use crate::base::{files, paths};
use crate::engine::build::source;
use crate::model::project::Component;
use crate::model::project::manifest::Manifest;
use crate::sys::cache::{Area, Cache};
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::Result;
use std::path::PathBuf;

const MOST_MANIFESTS: usize = 50;
const MOST_CANDIDATES: usize = 4;

fn note(cache: &Cache, manifest: &Manifest) -> PathBuf {
    let path = manifest.file.path.canonicalize().unwrap_or_default();
    let name = Digest::of(path.as_os_str().as_encoded_bytes()).short();
    cache
        .area(Area::Notes)
        .join(format!("manifests-{name}.json"))
}

/// Keeps a manifest that is about to be rewritten.
pub fn remember(cache: &Cache, manifest: &Manifest) -> Result<()> {
    let mut texts: Vec<String> = files::read_json(&note(cache, manifest)).unwrap_or_default();
    texts.insert(0, manifest.file.text.clone());
    texts.truncate(MOST_MANIFESTS);
    files::write_json(&note(cache, manifest), &texts)
}

/// The manifest's versions in the root's own git history, newest first.
fn committed(manifest: &Manifest) -> Result<Vec<String>> {
    let (path, limit) = (&manifest.file.path, format!("-{MOST_MANIFESTS}"));
    let git = Process::new(programs::require("git")?)
        .inherit(&["HOME"])
        .dir(paths::parent(path));
    let name = format!("./{}", paths::file_name(path));
    let commits = git
        .clone()
        .args(["rev-list", &limit, "HEAD", "--", &name])
        .read()?;
    let show = |commit| {
        git.clone()
            .args(["cat-file", "blob", &format!("{commit}:{name}")])
            .read()
            .ok()
    };
    Ok(commits.lines().filter_map(show).collect())
}

/// The pins that the component had before: from `pin`, from git, and from stored builds.
fn candidates(sources: &Sources, component: &Component, current: &Pin) -> Vec<Pin> {
    let manifest = &sources.project.manifest;
    let mut texts: Vec<String> =
        files::read_json(&note(sources.cache, manifest)).unwrap_or_default();
    texts.extend(committed(manifest).unwrap_or_default());
    let written = texts.iter().filter_map(|text| {
        Manifest::parse(&manifest.name, TextFile::built_in("", text))
            .ok()?
            .sources
            .remove(&current.name)
    });
    let built = sources
        .cache
        .stored_inputs(&component.name)
        .into_iter()
        .filter_map(|mut inputs| {
            let mut source = inputs.get_mut("source")?.take();
            source
                .as_object_mut()?
                .insert("urls".into(), serde_json::json!([]));
            let archive: Archive = serde_json::from_value(source).ok()?;
            Some(Pin {
                name: current.name.clone(),
                version: archive.sha256.short(),
                archives: vec![archive],
            })
        });
    let mut seen: Vec<Digest> = current
        .archives
        .iter()
        .map(|archive| archive.sha256)
        .collect();
    let is_new = |pin: &Pin| {
        let is_new = pin
            .archives
            .iter()
            .all(|archive| !seen.contains(&archive.sha256));
        seen.extend(pin.archives.iter().map(|archive| archive.sha256));
        is_new
    };
    written
        .chain(built)
        .filter(is_new)
        .take(MOST_CANDIDATES)
        .collect()
}

/// Adds to `git` the earlier source to which the most patches apply, or the one at `chosen`.
pub fn source(
    sources: &Sources,
    component: &Component,
    git: &Git,
    chosen: Option<&Location>,
) -> Result<Option<Id>> {
    let current = sources.pin(component)?;
    if let Some(location) = chosen {
        let mut download = sources.fetcher.unpinned(&current.name, location)?;
        download.archive.layout = current.archives[0].layout.clone();
        return Ok(Some(
            git.add_source(&source::unpack(sources.cache, &download)?.path)?,
        ));
    }
    let patches = &component.queue.patches;
    let mut best: Option<(usize, Id, String)> = None;
    for pin in candidates(sources, component, current) {
        let unpacked = sources
            .fetcher
            .find_or_download(&pin)
            .and_then(|it| source::unpack(sources.cache, &it));
        let Ok(unpacked) = unpacked.inspect_err(|error| sources.ui.warn(format!("{error:#}")))
        else {
            continue;
        };
        let tree = git.add_source(&unpacked.path)?;
        let mut applied = 0;
        for (index, patch) in patches.iter().enumerate() {
            let below = git.stack(
                &tree,
                patches[..index]
                    .iter()
                    .filter(|it| super::is_below(it, patch)),
            )?;
            applied += usize::from(git.apply(&below, patch)?.is_ok());
        }
        if applied > best.as_ref().map_or(0, |(most, ..)| *most) {
            best = Some((applied, tree, pin.version));
        }
        if applied == patches.len() {
            break;
        }
    }
    Ok(best.map(|(_, tree, version)| {
        sources.ui.note(format!(
            "moving the patches of {} from {version} to {}",
            component.name, current.version
        ));
        tree
    }))
}
