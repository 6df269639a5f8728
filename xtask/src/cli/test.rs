//! `quarry test`.

use super::Global;
use super::one_component::ComponentArgs;
use super::output::{print, print_json};
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::engine::build::testing::{self, Report, Verdict};
use crate::tools::emulator::{self, Emulator, Linux, Supplies};
use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    component: ComponentArgs,
    /// The GPU that the tests see: the machine's, outside the sandbox, or a virtual one for `--gfx`
    #[arg(long, value_parser = ["real", "virtual"], default_value = "real")]
    gpu: String,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    args.component.with_job(global, ui, true, |builder, job, component, targets| {
        let mut emulator = None;
        let mut launcher = Vec::new();
        if args.gpu == "virtual" {
            let processors = targets.iter().map(|target| target.processor.clone());
            let processor = emulator::choose(&processors.collect::<Vec<_>>())?;
            let emulator = emulator.insert(Emulator::get(Supplies {
                cache: builder.cache,
                fetcher: builder.fetcher,
                ui,
                pin: global.emulator_pin().as_ref(),
            })?);
            launcher = emulator.prefix(&processor, Linux::New, &[]);
            ui.note(format!("the tests run on a virtual {processor}, not on hardware"));
        }
        let report = testing::run(builder, job, &component.recipe, &launcher)?;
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
                    .help("a test that needs a GPU takes `--gpu virtual`, or `--sandbox off` for the machine's own")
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

    let passed = report.count(Verdict::Passed);
    let failed = report.count(Verdict::Failed);
    let known = report.count(Verdict::KnownFailure);
    let skipped = report.count(Verdict::Skipped);
    print(format!(
        "{passed} passed, {failed} failed, {known} known to fail, {skipped} skipped"
    ))
}
