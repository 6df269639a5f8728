//! Finds the URLs of a manifest that no longer give the pinned bytes.

use crate::base::error::Problem;
use crate::base::invocation;
use crate::base::location::Location;
use crate::base::pin::{Archive, Written};
use crate::base::sync::in_parallel;
use crate::model::project::manifest::Manifest;
use crate::sys::fetch::{Fetcher, PARALLEL_DOWNLOADS};
use anyhow::{Result, bail};
use std::sync::OnceLock;

/// What came of downloading from one URL.
pub struct UrlCheck<'a> {
    /// The name of the pin.
    pub source: &'a str,
    pub url: &'a Location,
    /// Why it did not give the pinned bytes, if it did not.
    pub fault: Option<String>,
}

/// Downloads from every URL of the pins in `names`, or of all pins if that is empty.
pub fn check_urls<'a>(
    manifest: &'a Manifest,
    fetcher: &Fetcher,
    names: &[String],
) -> Result<Vec<UrlCheck<'a>>> {
    let pins = &manifest.sources;
    if let Some(name) = names.iter().find(|name| !pins.contains_key(*name)) {
        let problem = Problem::new(format!("the manifest pins no `{name}`"));
        bail!(problem.suggest(name, pins.keys()).usage_error());
    }

    // Each download has a slot for its result, so the order stays that of the manifest.
    let mut downloads = Vec::new();
    for pin in pins.values() {
        // A part has the URL of its whole.
        let is_covered = names.is_empty() && !manifest.parts.contains_key(&pin.name);
        if !is_covered && !names.contains(&pin.name) {
            continue;
        }
        for archive in &pin.archives {
            for url in &archive.urls {
                downloads.push((&pin.name, archive, url, OnceLock::new()));
            }
        }
    }

    in_parallel(downloads.iter().collect(), PARALLEL_DOWNLOADS, |download| {
        let (name, archive, url, slot) = download;
        slot.get_or_init(|| fault_of(fetcher, name, archive, url));
        Ok(())
    })?;

    let mut checks = Vec::new();
    for (source, _, url, slot) in downloads {
        let fault = slot.into_inner().transpose()?.flatten();
        checks.push(UrlCheck { source, url, fault });
    }
    Ok(checks)
}

/// A tag that names another commit now is a fault too: nothing may keep the pinned one alive.
fn fault_of(
    fetcher: &Fetcher,
    name: &str,
    archive: &Archive,
    url: &Location,
) -> Result<Option<String>> {
    if let Some(pinned) = archive.git()
        && let Some(tag) = &pinned.tag
        && let Ok(now) = fetcher.resolve(&pinned.repository, tag)?
        && now.commit != pinned.commit
    {
        let place = archive
            .written
            .as_ref()
            .map(Written::place)
            .unwrap_or_default();
        let follow = invocation::quarry(format!("pin {name} --rev {tag}"));
        return Ok(Some(format!(
            "{}:{}: the tag {tag} has moved to {}; `{follow}` follows it",
            place.file.display(),
            place.line,
            now.commit.short()
        )));
    }
    fetcher.fault_of(name, archive, url)
}
