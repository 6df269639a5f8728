//! `quarry test`.

use super::Global;
use super::one_component::Single;
use super::output::{print, print_json};
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::engine::build::testing::{self, Report, Verdict};
use anyhow::{Result, bail};

pub fn run(global: &Global, ui: &Ui, args: &Single) -> Result<()> {
    args.with_job(global, ui, true, |builder, job, component| {
        let report = testing::run(builder, job, &component.recipe)?;
        if global.json { print_json(&report) } else { show(&report) }?;
        let (name, log) = (job.name(), report.log.display());
        match report.count(Verdict::Failed) {
            0 if report.tests.iter().all(|test| test.result == Verdict::Skipped) => {
                bail!(Problem::new(format!("no test of {name} ran; log: {log}")).help(
                    "look there for what its tests need, and at the defines under [test] in its recipe"
                ))
            }
            0 => Ok(()),
            count => bail!(
                Problem::new(format!("{count} of the tests of {name} failed; log: {log}"))
                    .help("the sandbox has no GPU, so a test that needs one takes `--sandbox off`")
            ),
        }
    })
}

fn show(report: &Report) -> Result<()> {
    for test in &report.tests {
        match (test.result, &test.reason) {
            (Verdict::Passed, None) => {}
            (Verdict::Passed, Some(_)) => print(format!(
                "passed   {}, though it is listed as a known failure",
                test.name
            ))?,
            (Verdict::KnownFailure, reason) => print(format!(
                "known    {}: {}",
                test.name,
                reason.as_deref().unwrap_or_default()
            ))?,
            (Verdict::Skipped, _) => print(format!("skipped  {}", test.name))?,
            (Verdict::Failed, _) => print(format!("FAILED   {}", test.name))?,
        }
    }
    let [passed, failed, known, skipped] = [
        Verdict::Passed,
        Verdict::Failed,
        Verdict::KnownFailure,
        Verdict::Skipped,
    ]
    .map(|it| report.count(it));
    print(format!(
        "{passed} passed, {failed} failed, {known} known to fail, {skipped} skipped"
    ))
}
