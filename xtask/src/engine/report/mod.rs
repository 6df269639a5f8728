//! The report of a run: one HTML file with its timeline, which needs nothing else to be read.

mod page;

use super::plan::StepId;
use super::run::Run;
use super::status::StepResult;
use super::timeline::{Span, Timeline};
use crate::base::sync::locked;
use crate::base::{files, paths};
use crate::sys::cache::Area;
use anyhow::Result;
use page::Row;
use std::path::PathBuf;

const PREFIX: &str = "report-";
const KEPT_REPORTS: usize = 20;

/// Writes the report and says where. A build does not fail for want of one.
pub fn write(run: &Run, outcomes: &[StepResult]) {
    match save(run, outcomes, &locked(&run.builder.timeline)) {
        Ok(path) => run.builder.ui.note(format!("report: {}", path.display())),
        Err(error) => run
            .builder
            .ui
            .warn(format!("cannot write the report: {error:#}")),
    }
}

fn save(run: &Run, outcomes: &[StepResult], timeline: &Timeline) -> Result<PathBuf> {
    let plan = run.plan();
    let spans = |index: StepId| -> &[Span] {
        timeline
            .spans
            .get(plan.steps[index].name())
            .map_or(&[], Vec::as_slice)
    };
    let last_to_end = |indexes: &mut dyn Iterator<Item = StepId>| {
        let ends = indexes.filter_map(|index| Some((index, spans(index).last()?.end)));
        ends.max_by(|one, other| one.1.total_cmp(&other.1))
            .map(|(index, _)| index)
    };
    // Back from the step that ended last, through what each one had to wait for longest.
    let critical: Vec<StepId> = std::iter::successors(last_to_end(&mut plan.ids()), |index| {
        last_to_end(&mut plan.prerequisites(&plan.steps[*index]))
    })
    .collect();

    let row = |(index, outcome): (StepId, _)| Row {
        name: plan.steps[index].name(),
        outcome,
        spans: spans(index),
        is_critical: critical.contains(&index),
    };
    let mut rows: Vec<Row> = plan.ids().zip(outcomes).map(row).collect();
    let start = |row: &Row| row.spans.first().map_or(f64::MAX, |span| span.start);
    rows.sort_by(|one, other| start(one).total_cmp(&start(other)));
    let html = page::render(
        &crate::model::gfx::join(&plan.targets, ", "),
        run.builder.slots.total,
        &rows,
        timeline,
    );

    let folder = run.builder.cache.area(Area::Logs);
    let now = humantime::format_rfc3339_millis(std::time::SystemTime::now())
        .to_string()
        .replace(':', "");
    let path = folder.join(format!("{PREFIX}{now}.html"));
    files::write_atomically(&path, html)?;
    let all = fs_err::read_dir(&folder)?
        .flatten()
        .map(|entry| entry.path());
    let mut reports: Vec<PathBuf> = all
        .filter(|it| {
            paths::file_name(it).starts_with(PREFIX)
                && it.extension().is_some_and(|it| it == "html")
        })
        .collect();
    reports.sort();
    for old in reports.iter().rev().skip(KEPT_REPORTS) {
        files::remove(old).ok();
    }
    Ok(path)
}
