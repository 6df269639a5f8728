//! The report of a run: one HTML file with its timeline, which needs nothing else to be read.

mod page;
pub mod timeline;

use crate::base::{files, paths};
use crate::engine::build::Context;
use crate::engine::schedule::Outcome;
use crate::sys::cache::Area;
use anyhow::Result;
use page::Row;
use std::path::PathBuf;
use timeline::{Span, Timeline};

const PREFIX: &str = "report-";
const KEPT_REPORTS: usize = 20;

/// Writes the report and says where. A build does not fail for want of one.
pub fn write(context: &Context, outcomes: &[Outcome]) {
    match save(
        context,
        outcomes,
        &crate::base::sync::locked(&context.timeline),
    ) {
        Ok(path) => context.ui.note(format!("report: {}", path.display())),
        Err(error) => context
            .ui
            .warn(format!("cannot write the report: {error:#}")),
    }
}

fn save(context: &Context, outcomes: &[Outcome], timeline: &Timeline) -> Result<PathBuf> {
    let plan = context.plan;
    let spans = |index: usize| -> &[Span] {
        timeline
            .spans
            .get(plan.steps[index].name())
            .map_or(&[], Vec::as_slice)
    };
    let last_to_end = |indexes: &mut dyn Iterator<Item = usize>| {
        let ends = indexes.filter_map(|index| Some((index, spans(index).last()?.end)));
        ends.max_by(|one, other| one.1.total_cmp(&other.1))
            .map(|(index, _)| index)
    };
    // Back from the step that ended last, through what each one had to wait for longest.
    let critical: Vec<usize> =
        std::iter::successors(last_to_end(&mut (0..outcomes.len())), |index| {
            last_to_end(&mut plan.prerequisites(&plan.steps[*index]))
        })
        .collect();

    let row = |(index, outcome): (usize, _)| Row {
        name: plan.steps[index].name(),
        outcome,
        spans: spans(index),
        is_critical: critical.contains(&index),
    };
    let mut rows: Vec<Row> = outcomes.iter().enumerate().map(row).collect();
    let start = |row: &Row| row.spans.first().map_or(f64::MAX, |span| span.start);
    rows.sort_by(|one, other| start(one).total_cmp(&start(other)));
    let html = page::render(
        &crate::model::gfx::join(&plan.targets, ", "),
        context.jobs.total,
        &rows,
        timeline,
    );

    let folder = context.cache.area(Area::Logs);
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
