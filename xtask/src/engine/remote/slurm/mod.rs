//! Runs a plan on a Slurm cluster: each uncached step is a job that runs `quarry build` for it.

mod cluster;

use super::args::{EngineArgs, RemoteArgs};
use super::push;
use crate::base::error::{Problem, bullets};
use crate::base::events::{Event, Phase};
use crate::base::files;
use crate::engine::build::Context;
use crate::engine::plan::inputs::{Inputs, Product, Products};
use crate::engine::schedule::Outcome;
use crate::engine::schedule::forecast::Forecast;
use crate::sys::cache::Area;
use crate::sys::process::Process;
use crate::sys::storage::Address;
use anyhow::Result;
use cluster::JobId;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use cluster::cancel_all;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// How often in a row `squeue` may fail, as it does while the controller restarts.
const MOST_SILENCES: u32 = 20;
const LOG_LINES: usize = 40;

pub struct Slurm {
    /// `quarry build` with every argument but the component, the targets and the job count.
    command: Process,
    remote_cache: Option<String>,
    sbatch_args: Vec<String>,
    cores: Option<u64>,
    /// Whether the jobs use our cache folder, and not one on their node.
    shares_cache: bool,
}

struct Submitted {
    id: JobId,
    name: String,
    reason: String,
    report: PathBuf,
    log: PathBuf,
}

struct Run<'a> {
    context: &'a Context<'a>,
    outcomes: Vec<Option<Outcome>>,
    products: Box<Products>,
    jobs: BTreeMap<usize, Submitted>,
}

impl Slurm {
    pub fn new(
        command: Process,
        remote: &RemoteArgs,
        engine: &EngineArgs,
        jobs: Option<u16>,
    ) -> Self {
        let command = command
            .args(
                remote
                    .public_keys
                    .iter()
                    .map(|key| format!("--public-key={key}")),
            )
            .args(
                remote
                    .sign_key
                    .iter()
                    .flat_map(|key| ["--sign-key".as_ref(), key.as_os_str()]),
            )
            .args(remote.accept_remote_host.then_some("--accept-remote-host"))
            .args(remote.push.then_some("--push"));
        let in_full = |address: &Address| {
            if let Address::Http(url) = address {
                url.to_string()
            } else {
                address.to_string()
            }
        };
        Self {
            command,
            remote_cache: remote.remote_cache.as_ref().map(in_full),
            sbatch_args: engine.slurm_args.clone(),
            cores: jobs.map(u64::from),
            shares_cache: engine.node_cache.is_none(),
        }
    }

    /// The outcome of each step. A failed job stops only the steps that need it.
    pub fn run(
        &self,
        context: &Context,
        forecasts: Vec<Forecast>,
        products: Box<Products>,
    ) -> Result<Vec<Outcome>> {
        let plan = context.plan;
        if self.shares_cache {
            // Compute nodes often cannot reach the internet.
            let certain = plan
                .steps
                .iter()
                .zip(&forecasts)
                .filter(|(_, it)| matches!(it, Forecast::Build(_)));
            context.fetcher.get_all(
                &certain
                    .filter_map(|(step, _)| step.pin())
                    .collect::<Vec<_>>(),
            )?;
        } else if let Some(name) =
            (0..plan.steps.len()).find_map(|index| push::checkout_below(plan, index))
        {
            let problem = Problem::new(format!(
                "{name} is built from a folder, so it cannot travel through the remote cache"
            ));
            return Err(problem.help("leave out `--node-cache`").wrong_call().into());
        }
        let mut reasons = BTreeMap::new();
        let mut run = Run {
            context,
            outcomes: Vec::new(),
            products,
            jobs: BTreeMap::new(),
        };
        for (index, forecast) in forecasts.into_iter().enumerate() {
            run.outcomes.push(match forecast {
                Forecast::Cached(built) => Some(Outcome::Cached(built)),
                other => {
                    reasons.insert(index, other.reason().to_owned());
                    None
                }
            });
        }
        context.send(Event::Planned {
            steps: reasons.len(),
            cached: plan.steps.len() - reasons.len(),
        });
        let cached = run.outcomes.iter().enumerate();
        push::push_all(
            context,
            cached.filter_map(|(index, it)| Some((index, it.as_ref()?.built()?.entry.clone()))),
        );
        let followed = self.submit(&mut run, reasons).and_then(|()| run.follow());
        drop(cancel_all());
        followed?;
        context.send(Event::Over);
        Ok(run.outcomes.into_iter().flatten().collect())
    }

    fn submit(&self, run: &mut Run, mut reasons: BTreeMap<usize, String>) -> Result<()> {
        if reasons.is_empty() {
            return Ok(());
        }
        let Context {
            plan, cache, ui, ..
        } = run.context;
        let mut sizer = cluster::JobSizer::new(&self.sbatch_args)?;
        let mark = crate::base::digest::Digest::of_json(&(
            std::process::id(),
            std::time::SystemTime::now(),
        ))?
        .short();
        let folder = cache.area(Area::Logs).join(format!("slurm-{mark}"));
        fs_err::create_dir_all(&folder)?;
        // The pinned Ninja can come after its users in the plan.
        let bootstrap = plan.closure(plan.ninja, |_| true);
        let (early, late): (Vec<usize>, Vec<_>) =
            reasons.keys().partition(|it| bootstrap.contains(it));
        for index in early.into_iter().chain(late) {
            let step = &plan.steps[index];
            let cores = if step.compiles() { self.cores } else { Some(1) };
            let allocation = sizer.size(step.component.recipe.resources, cores)?;
            let command = self.command.clone().args([
                format!("--gfx={}", crate::model::gfx::join(&plan.targets, ",")),
                format!("--jobs={}", allocation.cores),
                step.name().to_owned(),
            ]);
            let after: Vec<_> = plan
                .prerequisites(step)
                .filter_map(|it| Some(run.jobs.get(&it)?.id))
                .collect();
            let name = format!("quarry-{}-{mark}", step.name());
            let [report, log] =
                ["json", "log"].map(|kind| folder.join(format!("{}.{kind}", step.name())));
            let job = cluster::Job {
                name: &name,
                command: &command,
                remote_cache: self.remote_cache.as_deref(),
                allocation,
                after: &after,
                stdout: &report,
                stderr: &log,
            };
            let id = cluster::submit(&job, &self.sbatch_args)?;
            ui.note(format!(
                "{}: Slurm job {id}, logging to {}",
                step.name(),
                log.display()
            ));
            ui.send(Event::Phase {
                component: step.name(),
                phase: Phase::Queued,
            });
            let reason = reasons.remove(&index).unwrap_or_default();
            run.jobs.insert(
                index,
                Submitted {
                    id,
                    name,
                    reason,
                    report,
                    log,
                },
            );
        }
        Ok(())
    }
}

impl Run<'_> {
    fn follow(&mut self) -> Result<()> {
        let (mut pause, mut silences) = (FIRST_PAUSE, 0);
        while !self.jobs.is_empty() {
            std::thread::sleep(pause);
            pause = pause.mul_f32(1.2).min(LONGEST_PAUSE);
            let states = match cluster::states() {
                Ok(states) => states,
                Err(error) if silences < MOST_SILENCES => {
                    silences += 1;
                    self.context.ui.warn(format!("{error:#}"));
                    continue;
                }
                Err(error) => return Err(error),
            };
            silences = 0;
            while let Some((index, outcome)) = self.next_outcome(&states) {
                self.record(index, outcome)?;
                pause = FIRST_PAUSE;
            }
        }
        Ok(())
    }

    fn next_outcome(&self, states: &BTreeMap<JobId, String>) -> Option<(usize, Outcome)> {
        let plan = self.context.plan;
        self.jobs.iter().find_map(|(&index, job)| {
            let step = &plan.steps[index];
            if let Some(reason) = plan
                .prerequisites(step)
                .find_map(|earlier| self.obstacle(earlier))
            {
                return Some((index, Outcome::Skipped(reason)));
            }
            let state = states.get(&job.id).map(String::as_str);
            if state == Some("RUNNING") {
                self.context.send(Event::Phase {
                    component: step.name(),
                    phase: Phase::Compile,
                });
            }
            let is_ready = plan
                .prerequisites(step)
                .all(|earlier| self.outcomes[earlier].is_some());
            (is_ready && state.is_none_or(cluster::has_ended)).then(|| {
                let collected = self.collect(index, job, state);
                (
                    index,
                    collected.unwrap_or_else(|error| {
                        Outcome::Failed(crate::base::error::describe(&error))
                    }),
                )
            })
        })
    }

    /// Why the steps that need this one cannot be built, if they cannot.
    fn obstacle(&self, index: usize) -> Option<String> {
        match self.outcomes[index].as_ref()? {
            Outcome::Failed(_) => Some(format!(
                "it needs {}, which failed",
                self.context.plan.steps[index].name()
            )),
            Outcome::Skipped(reason) => Some(reason.clone()),
            Outcome::Built { .. } | Outcome::Cached(_) => None,
        }
    }

    /// Takes the result of a job that has ended from the cache.
    fn collect(&self, index: usize, job: &Submitted, state: Option<&str>) -> Result<Outcome> {
        let Context {
            plan, sandboxed, ..
        } = self.context;
        let step = &plan.steps[index];
        cluster::forget(&job.name);
        if let Some(state) = state.filter(|state| *state != "COMPLETED") {
            let log =
                String::from_utf8_lossy(&std::fs::read(&job.log).unwrap_or_default()).into_owned();
            let lines: Vec<_> = log.lines().collect();
            let tail = bullets(&lines[lines.len().saturating_sub(LOG_LINES)..]);
            let problem = Problem::new(format!("Slurm job {} ended as {state}:{tail}", job.id));
            return Err(match state {
                "OUT_OF_MEMORY" => {
                    problem.help("raise the recipe's `resources`, or pass `--slurm-arg=--mem=SIZE`")
                }
                "TIMEOUT" => problem.help("pass a longer `--slurm-arg=--time=MINUTES`"),
                _ if log.is_empty() => problem.help(
                    "the nodes must see this program, the root and the cache at the same paths",
                ),
                _ => problem.help(format!("the job's log is {}", job.log.display())),
            }
            .into());
        }
        if let Some(remote) = self.context.remote {
            remote.look_again(self.context.cache, self.context.ui);
        }
        let Forecast::Cached(built) = self
            .context
            .finder()
            .obtain(step, &Inputs::new(plan, step, &self.products, *sandboxed))?
        else {
            let problem = Problem::new(format!(
                "Slurm job {} ended, but the cache lacks the build that was planned; see {}",
                job.id,
                job.log.display()
            ));
            return Err(problem.help(
                "the root must not change while jobs wait, and the nodes need this machine's host tools; if theirs differ, use a remote cache with `--push` and `--accept-remote-host`",
            ).into());
        };
        let report: serde_json::Value = files::read_json(&job.report).unwrap_or_default();
        let mut rows = report["components"].as_array().into_iter().flatten();
        Ok(
            if rows.any(|row| row["name"] == step.name() && row["action"] == "cached") {
                Outcome::Cached(built)
            } else {
                Outcome::Built {
                    built,
                    reason: job.reason.clone(),
                    from_nothing: None,
                }
            },
        )
    }

    fn record(&mut self, index: usize, outcome: Outcome) -> Result<()> {
        let step = &self.context.plan.steps[index];
        self.jobs.remove(&index);
        self.context.send(Event::Ended {
            component: step.name(),
            ending: outcome.ending(),
        });
        if let Some(built) = outcome.built() {
            self.products[index] = Some(Product::new(step, &built.entry.output, &self.products)?);
        }
        self.outcomes[index] = Some(outcome);
        Ok(())
    }
}
