//! `quarry pin check`.

use super::Global;
use super::output::{print_json, print_table};
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::sys::fetch::{Fetcher, PARALLEL_DOWNLOADS};
use anyhow::{Result, bail};
use std::sync::{Mutex, OnceLock};

pub fn run(global: &Global, ui: &Ui, names: &[String]) -> Result<()> {
    let (project, cache) = (global.project()?, global.cache()?);
    let pins = &project.manifest.sources;
    if let Some(name) = names.iter().find(|name| !pins.contains_key(*name)) {
        bail!(
            Problem::new(format!("the manifest pins no `{name}`"))
                .suggest(name, pins.keys())
                .wrong_call()
        );
    }
    let mut checks = Vec::new();
    for pin in pins
        .values()
        .filter(|pin| names.is_empty() || names.contains(&pin.name))
    {
        for archive in &pin.archives {
            checks.extend(
                archive
                    .urls
                    .iter()
                    .map(|url| (&pin.name, archive, url, OnceLock::new())),
            );
        }
    }
    let fetcher = Fetcher::new(&cache, ui, false);
    let waiting = Mutex::new(checks.iter());
    std::thread::scope(|scope| {
        for _ in 0..PARALLEL_DOWNLOADS {
            scope.spawn(|| {
                for (name, archive, url, fault) in
                    std::iter::from_fn(|| crate::base::sync::locked(&waiting).next())
                {
                    fault.get_or_init(|| fetcher.fault_of(name, archive, url));
                }
            });
        }
    });
    let mut rows = Vec::new();
    for (name, _, url, fault) in checks {
        let fault = fault.into_inner().transpose()?.flatten();
        let status = if fault.is_some() { "dead" } else { "ok" };
        rows.push([
            name.clone(),
            status.to_owned(),
            url.to_string(),
            fault.unwrap_or_default(),
        ]);
    }
    let (dead, all) = (
        rows.iter()
            .filter(|[_, status, ..]| status == "dead")
            .count(),
        rows.len(),
    );
    if global.json {
        let urls = rows.iter().map(|[source, status, url, reason]| {
            serde_json::json!({ "source": source, "status": status, "url": url, "reason": reason })
        });
        print_json(&serde_json::json!({ "urls": urls.collect::<Vec<_>>() }))?;
    } else {
        print_table(["source", "status", "url", "reason"], rows)?;
    }
    if dead > 0 {
        let problem = Problem::new(format!("{dead} of {all} URLs do not give the pinned bytes"));
        bail!(problem.help(
            "replace them in the manifest; `quarry fetch --mirror DIR` keeps copies of your own"
        ));
    }
    Ok(())
}
