//! The report of a run: one HTML file with its timeline, which needs nothing else to be read.

mod page;

use super::plan::{Plan, StepId};
use super::run::Run;
use super::status::StepResult;
use super::timeline::Timeline;
use crate::base::sync::locked;
use crate::base::{files, paths};
use crate::model::gfx;
use crate::sys::cache::Area;
use anyhow::Result;
use page::Row;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const PREFIX: &str = "report-";
const KEPT_REPORTS: usize = 20;

/// Writes the report and says where. A build does not fail for want of one.
pub fn write(run: &Run, results: &[StepResult]) {
    let ui = run.builder.ui;
    match save(run, results, &locked(&run.builder.timeline)) {
        Ok(path) => ui.note(format!("report: {}", path.display())),
        Err(error) => ui.warn(format!("cannot write the report: {error:#}")),
    }
}

fn save(run: &Run, results: &[StepResult], timeline: &Timeline) -> Result<PathBuf> {
    let plan = run.plan();
    let targets = gfx::join(&plan.targets, ", ");
    let rows = rows(plan, results, timeline);
    let html = page::render(&targets, run.builder.slots.total, &rows, timeline);

    let folder = run.builder.cache.area(Area::Logs);
    let now = humantime::format_rfc3339_millis(SystemTime::now())
        .to_string()
        .replace(':', "");
    let path = folder.join(format!("{PREFIX}{now}.html"));
    files::write_atomically(&path, html)?;
    remove_old_reports(&folder)?;
    Ok(path)
}

/// A row for each step, in the order that they started.
fn rows<'a>(plan: &'a Plan, results: &'a [StepResult], timeline: &'a Timeline) -> Vec<Row<'a>> {
    let critical = critical_path(plan, timeline);
    let mut rows = Vec::new();
    for ((id, step), result) in plan.iter().zip(results) {
        rows.push(Row {
            name: step.name(),
            result,
            spans: timeline.spans_of(step.name()),
            is_critical: critical.contains(&id),
        });
    }

    let start = |row: &Row| row.spans.first().map_or(f64::MAX, |span| span.start);
    rows.sort_by(|one, other| start(one).total_cmp(&start(other)));
    rows
}

/// The steps back from the one that ended last, through what each had to wait for longest.
fn critical_path(plan: &Plan, timeline: &Timeline) -> Vec<StepId> {
    let with_end = |id: StepId| {
        let last_span = timeline.spans_of(plan.steps[id].name()).last()?;
        Some((id, last_span.end))
    };

    let mut path = Vec::new();
    let mut candidates: Vec<StepId> = plan.ids().collect();
    loop {
        let ends = candidates.into_iter().filter_map(with_end);
        let Some((last, _)) = ends.max_by(|(_, one), (_, other)| one.total_cmp(other)) else {
            return path;
        };
        path.push(last);
        candidates = plan.prerequisites(&plan.steps[last]).collect();
    }
}

fn remove_old_reports(folder: &Path) -> Result<()> {
    let mut reports = Vec::new();
    for entry in fs_err::read_dir(folder)?.flatten() {
        let path = entry.path();
        let name = paths::file_name(&path);
        if name.starts_with(PREFIX) && name.ends_with(".html") {
            reports.push(path);
        }
    }

    // Their names hold the time, so this puts the newest last.
    reports.sort();
    for old in reports.iter().rev().skip(KEPT_REPORTS) {
        files::remove(old).ok();
    }
    Ok(())
}
