//! Lays the report out as HTML, with no script and nothing fetched.

use crate::base::events::{self, Phase};
use crate::base::size::Size;
use crate::engine::status::StepResult;
use crate::engine::timeline::{Sample, Span, Timeline};
use std::time::Duration;

const STYLE: &str = include_str!("../../../data/report.css");
const LEGEND: [Phase; 7] = [
    Phase::Source,
    Phase::Queued,
    Phase::Configure,
    Phase::Compile,
    Phase::Install,
    Phase::Audit,
    Phase::Store,
];
const MOST_CHART_POINTS: usize = 600;

/// One step in the timeline.
pub struct Row<'a> {
    pub name: &'a str,
    pub result: &'a StepResult,
    pub spans: &'a [Span],
    pub is_critical: bool,
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn time(seconds: f64) -> String {
    events::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// The whole page, for a run that had a budget of `jobs`.
pub fn render(targets: &str, jobs: usize, rows: &[Row], timeline: &Timeline) -> String {
    let peak = timeline.samples.iter().map(|sample| sample.memory).max();
    let figures = render_figures(jobs, rows, timeline, peak);
    let critical: Vec<String> = rows
        .iter()
        .filter(|row| row.is_critical)
        .map(|row| escape(row.name))
        .collect();
    let critical = if critical.is_empty() {
        "none, as nothing was built".to_owned()
    } else {
        critical.join(" → ")
    };
    let legend: String = LEGEND
        .map(|phase| format!("<li><i class=\"{phase:?}\"></i>{phase}</li>"))
        .concat();

    let length = timeline.length.max(f64::EPSILON);
    let ticks: String = (0..=4)
        .map(|tick| format!("<span>{}</span>", time(length * f64::from(tick) / 4.0)))
        .collect();
    let mut body: String = rows.iter().map(|row| render_row(row, length)).collect();
    if let Some(peak) = peak {
        body += &chart("cores busy", "100%", &timeline.samples, length, |sample| {
            sample.busy
        });
        let share = |sample: &Sample| sample.memory as f64 / peak.max(1) as f64;
        body += &chart(
            "memory",
            &Size(peak).to_string(),
            &timeline.samples,
            length,
            share,
        );
    }

    let title = format!("Quarry build for {}", escape(targets));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n\
         <h1>{title}</h1>\n<dl>{figures}</dl>\n<p>Critical path: <b>{critical}</b></p>\n\
         <ul>{legend}</ul>\n<table>\n\
         <tr><th>Component</th><th>Result</th><th>Working</th>\
         <th class=\"axis\"><div>{ticks}</div></th></tr>\n\
         {body}</table>\n<p class=\"note\">Cores and memory are the whole machine's; \
         memory counts from its level at the start.</p>\n"
    )
}

/// The figures at the top of the page. One that is not known is left out.
fn render_figures(jobs: usize, rows: &[Row], timeline: &Timeline, peak: Option<u64>) -> String {
    let count = |action: &str| {
        rows.iter()
            .filter(|row| row.result.action() == action)
            .count()
    };
    let mut figures = vec![
        ("time", time(timeline.length)),
        ("jobs", jobs.to_string()),
        ("built", count("built").to_string()),
        (
            "cache hits",
            format!("{} of {}", count("cached"), rows.len()),
        ),
    ];
    if count("failed") > 0 {
        figures.push(("failed", count("failed").to_string()));
    }

    if let Some(busy) = timeline.busy() {
        figures.push(("cores busy", format!("{:.0}%", 100.0 * busy)));
    }
    if let Some(peak) = peak {
        figures.push(("peak memory", Size(peak).to_string()));
    }

    figures
        .iter()
        .map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>"))
        .collect()
}

fn render_row(row: &Row, length: f64) -> String {
    let bar = |Span { phase, start, end }: &Span| {
        let left = 100.0 * start / length;
        let width = 100.0 * (end - start) / length;
        format!(
            "<i class=\"{phase:?}\" \
             style=\"left:{left:.3}%;width:{width:.3}%\" \
             title=\"{phase}: {}\"></i>",
            time(end - start)
        )
    };
    let working = row
        .spans
        .iter()
        .filter(|span| !matches!(span.phase, Phase::Queued | Phase::Locked));
    let working = if row.spans.is_empty() {
        String::new()
    } else {
        time(working.map(|span| span.end - span.start).sum())
    };
    let action = row.result.action();
    let reason = escape(row.result.reason());
    let failure = if action == "failed" {
        format!("<pre>{reason}</pre>")
    } else {
        String::new()
    };
    format!(
        "<tr class=\"{}\"><th>{}</th>\
         <td class=\"{action}\" title=\"{reason}\">{action}</td><td>{working}</td>\
         <td><div class=\"lane\">{}</div>{failure}</td></tr>\n",
        if row.is_critical { "critical" } else { "" },
        escape(row.name),
        row.spans.iter().map(bar).collect::<String>(),
    )
}

/// A row with an area chart of `samples`. `height` gives a sample's value, from 0 to 1.
fn chart(
    name: &str,
    top: &str,
    samples: &[Sample],
    length: f64,
    height: impl Fn(&Sample) -> f64,
) -> String {
    let mut outline = String::from("M0 100");
    for group in samples.chunks(samples.len().div_ceil(MOST_CHART_POINTS).max(1)) {
        let mean = group.iter().map(&height).sum::<f64>() / group.len() as f64;
        let end = group.last().map_or(0.0, |sample| sample.time);
        outline += &format!("V{:.1}H{:.1}", 100.0 * (1.0 - mean), 1000.0 * end / length);
    }
    format!(
        "<tr class=\"chart\"><th>{name}</th><td colspan=\"2\">up to {top}</td><td>\
         <svg viewBox=\"0 0 1000 100\" preserveAspectRatio=\"none\" role=\"img\" \
         aria-label=\"{name} over time\">\
         <path d=\"{outline}V100Z\"/></svg></td></tr>\n"
    )
}
