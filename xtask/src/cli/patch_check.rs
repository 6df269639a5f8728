//! `quarry patch check`.

use super::Global;
use super::output::{print_json, print_table};
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::sys::fetch::Fetcher;
use crate::tools::patch::Sources;
use crate::tools::patch::check::{self, Finding};
use anyhow::{Context, Result, bail};

pub fn run(global: &Global, ui: &Ui, names: &[String], offline: bool) -> Result<()> {
    let (project, cache) = (global.project()?, global.cache()?);
    let fetcher = Fetcher::new(&cache, ui, offline);
    let sources = Sources {
        project: &project,
        cache: &cache,
        fetcher: &fetcher,
        ui,
    };
    let components = super::patch::named(&project, names)?;
    let patched = components
        .iter()
        .filter(|component| !component.queue.patches.is_empty());
    fetcher.get_all(
        &patched
            .filter_map(|it| sources.pin(it).ok())
            .collect::<Vec<_>>(),
    )?;

    let mut findings = Vec::new();
    for component in components {
        let name = &component.name;
        match project.pin(component) {
            // It belongs to another release.
            Err(_) if names.is_empty() && !component.queue.patches.is_empty() => ui.warn(format!(
                "{name} is not checked: this manifest does not pin it"
            )),
            _ => findings.extend(
                check::on_pin(&sources, component, &component.queue).context(name.clone())?,
            ),
        }
        findings.extend(check::unlisted(
            &sources.queue_folder(component),
            &component.queue.patches,
        ));
    }
    if names.is_empty() {
        let folders = walkdir::WalkDir::new(project.root.join("patches"))
            .min_depth(1)
            .max_depth(1);
        for folder in folders.sort_by_file_name().into_iter().flatten() {
            if !project
                .components
                .contains_key(&*folder.file_name().to_string_lossy())
            {
                findings.extend(check::unlisted(folder.path(), &[]));
            }
        }
    }

    if global.json {
        print_json(&serde_json::json!({ "patches": findings }))?;
    } else {
        print_findings(&findings)?;
    }
    let faults: Vec<String> = findings
        .iter()
        .filter(|it| it.is_fault())
        .map(|it| format!("\n{it}"))
        .collect();
    if !faults.is_empty() {
        bail!(Problem::new(format!("{} of {} patches have a fault:{}", faults.len(), findings.len(), faults.concat())).help(
            "`quarry patch rebase COMPONENT` drops what is upstream and merges the rest; list or delete unlisted files"
        ));
    }
    Ok(())
}

pub fn print_findings(findings: &[Finding]) -> Result<()> {
    let row = |it: &Finding| {
        let summary = it
            .explanation()
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned();
        [
            it.component.clone(),
            it.name.clone(),
            <&str>::from(it.status).to_owned(),
            summary,
        ]
    };
    print_table(
        ["component", "patch", "status", "detail"],
        findings.iter().map(row),
    )
}
