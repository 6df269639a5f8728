//! `quarry pin check`.

use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::cli::Global;
use crate::cli::output::{print_json, print_table};
use crate::engine::fetcher;
use crate::tools::pin::check::{self, UrlCheck};
use anyhow::{Result, bail};
use serde_json::json;

pub fn run(global: &Global, ui: &Ui, names: &[String]) -> Result<()> {
    let project = global.project()?;
    let cache = global.cache()?;
    let fetcher = fetcher::new(&cache, ui, false);
    let checks = check::check_urls(&project.manifest, &fetcher, names)?;

    let rows = checks.iter().map(row);
    if global.json {
        let mut urls = Vec::new();
        for [source, status, url, reason] in rows {
            urls.push(json!({ "source": source, "status": status, "url": url, "reason": reason }));
        }
        print_json(&json!({ "urls": urls }))?;
    } else {
        print_table(["source", "status", "url", "reason"], rows)?;
    }

    let dead = checks.iter().filter(|check| check.fault.is_some()).count();
    if dead > 0 {
        let all = checks.len();
        let problem = Problem::new(format!("{dead} of {all} URLs do not give the pinned bytes"));
        bail!(problem.help(
            "replace them in the manifest; `quarry fetch --mirror DIR` keeps copies of your own"
        ));
    }
    Ok(())
}

fn row(check: &UrlCheck) -> [String; 4] {
    let status = if check.fault.is_some() { "dead" } else { "ok" };
    [
        check.source.to_owned(),
        status.to_owned(),
        check.url.to_string(),
        check.fault.clone().unwrap_or_default(),
    ]
}
