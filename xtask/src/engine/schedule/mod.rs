//! Runs a plan: starts each step when its dependencies are done, several at a time.

pub mod forecast;
mod history;
pub mod jobs;
mod order;
pub mod preflight;

use crate::base::events::{Ending, Event};
use crate::engine::build::{self, Context, Task};
use crate::engine::plan::inputs::{Inputs, Product, Products};
use crate::engine::remote::push;
use crate::sys::cache::store::Entry;
use anyhow::Result;
use forecast::{Built, Forecast};
use history::History;
use order::Order;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// Steps beyond the job count that may download and unpack while the others compile.
const EXTRA_WORKERS: usize = 2;
const UNKNOWN_COST_MILLISECONDS: u64 = 60_000;

pub enum Outcome {
    Built {
        built: Built,
        reason: String,
        from_nothing: Option<Duration>,
    },
    Cached(Built),
    Skipped(String),
    Failed(String),
}

impl Outcome {
    pub fn built(&self) -> Option<&Built> {
        match self {
            Self::Built { built, .. } | Self::Cached(built) => Some(built),
            Self::Skipped(_) | Self::Failed(_) => None,
        }
    }

    pub fn action(&self) -> &'static str {
        match self {
            Self::Built { .. } => "built",
            Self::Cached(_) => "cached",
            Self::Skipped(_) => "skipped",
            Self::Failed(_) => "failed",
        }
    }

    pub fn ending(&self) -> Ending<'_> {
        match self {
            Self::Built { .. } => Ending::Built,
            Self::Cached(_) => Ending::Cached,
            Self::Skipped(_) => Ending::Skipped,
            Self::Failed(message) => Ending::Failed(message),
        }
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Cached(built) => built.reason(),
            Self::Built { reason, .. } | Self::Skipped(reason) | Self::Failed(reason) => reason,
        }
    }
}

/// The outcome of each step of the plan. A failed step is an outcome, not an error.
pub fn run(
    context: &Context,
    forecasts: Vec<Forecast>,
    products: Box<Products>,
) -> Result<Vec<Outcome>> {
    let plan = context.plan;
    preflight::check(context, &forecasts)?;
    let history = History::open(context.cache);
    let is_cached = |index: usize| matches!(forecasts[index], Forecast::Cached(_));
    let cost = |index: usize| history.milliseconds(plan.steps[index].name());
    let indexes = 0..plan.steps.len();
    let costs: Vec<_> = indexes
        .clone()
        .map(|it| (!is_cached(it)).then(|| cost(it).unwrap_or(UNKNOWN_COST_MILLISECONDS)))
        .collect();
    let prerequisites: Vec<Vec<usize>> = plan
        .steps
        .iter()
        .map(|step| plan.prerequisites(step).collect())
        .collect();
    let order = Order::new(&prerequisites, &costs);
    let can_estimate = indexes
        .clone()
        .all(|index| is_cached(index) || cost(index).is_some());

    let mut certain: Vec<usize> = indexes
        .filter(|index| matches!(forecasts[*index], Forecast::Build(_)))
        .collect();
    certain.sort_by_key(|index| std::cmp::Reverse(order.urgency[*index]));
    let pins: Vec<_> = certain
        .iter()
        .filter_map(|index| plan.steps[*index].pin())
        .collect();
    let as_outcome = |forecast| {
        if let Forecast::Cached(built) = forecast {
            Some(Outcome::Cached(built))
        } else {
            None
        }
    };
    let outcomes: Vec<_> = forecasts.into_iter().map(as_outcome).collect();
    context.send(Event::Planned {
        steps: costs.iter().flatten().count(),
        cached: outcomes.iter().flatten().count(),
    });

    let (to_push, finished) = mpsc::channel();
    for (index, outcome) in outcomes.iter().enumerate() {
        if let Some(Outcome::Cached(built)) = outcome {
            to_push.send((index, built.entry.clone())).ok();
        }
    }
    let mut run = Run {
        context,
        order,
        history,
        can_estimate,
        outcomes,
        products,
        running: BTreeMap::new(),
    };
    let is_stopped = || context.stopped.load(Ordering::Relaxed);
    std::thread::scope(|scope| {
        scope.spawn(|| context.fetcher.prefetch(&pins, || !is_stopped()));
        let governor = scope.spawn(|| context.jobs.govern(is_stopped));
        scope.spawn(|| push::push_all(context, finished));
        let result = run.drive(scope, to_push);
        context.stopped.store(true, Ordering::Relaxed);
        governor.thread().unpark();
        result
    })?;
    context.send(Event::Over);
    Ok(run.finish(&prerequisites))
}

struct Run<'a> {
    context: &'a Context<'a>,
    order: Order,
    history: History,
    can_estimate: bool,
    outcomes: Vec<Option<Outcome>>,
    products: Box<Products>,
    running: BTreeMap<usize, Instant>,
}

impl<'a> Run<'a> {
    fn drive<'scope>(
        &mut self,
        scope: &'scope std::thread::Scope<'scope, '_>,
        to_push: mpsc::Sender<(usize, Arc<Entry>)>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let context = self.context;
        let (sender, receiver) = mpsc::channel();
        loop {
            while self.running.len() < context.jobs.total + EXTRA_WORKERS
                && !context.stopped.load(Ordering::Relaxed)
            {
                let Some(index) = self.order.next() else {
                    break;
                };
                let (task, sender) = (self.task(index), sender.clone());
                self.running.insert(index, Instant::now());
                context.jobs.expect(index, true);
                scope.spawn(move || {
                    // A worker that never reported would leave this loop waiting for ever.
                    let work = std::panic::AssertUnwindSafe(|| build::run(context, &task));
                    let result = std::panic::catch_unwind(work)
                        .unwrap_or_else(|_| Err(anyhow::anyhow!("internal error")));
                    context.jobs.expect(index, false);
                    sender.send((index, result)).ok();
                });
            }
            if self.running.is_empty() {
                return Ok(());
            }
            if self.can_estimate {
                let left = |(index, since): (&usize, &Instant)| {
                    Duration::from_millis(self.order.urgency[*index])
                        .saturating_sub(since.elapsed())
                };
                context.send(Event::TimeLeft(
                    self.running.iter().map(left).max().unwrap_or_default(),
                ));
            }
            let (index, result) = receiver.recv()?;
            self.record(index, result)?;
            if let Some(built) = self.outcomes[index].as_ref().and_then(Outcome::built) {
                to_push.send((index, built.entry.clone())).ok();
            }
        }
    }

    fn task(&self, index: usize) -> Task<'a> {
        let plan = self.context.plan;
        let step = &plan.steps[index];
        let needed = plan
            .seen_by(step, |_| true)
            .into_iter()
            .chain(plan.prerequisites(step));
        let entry =
            |index: usize| Some((index, self.outcomes[index].as_ref()?.built()?.entry.clone()));
        Task {
            index,
            step,
            inputs: Inputs::new(plan, step, &self.products, self.context.sandboxed),
            entries: needed.filter_map(entry).collect(),
            urgency: self.order.urgency[index],
        }
    }

    fn record(&mut self, index: usize, result: Result<Outcome>) -> Result<()> {
        let step = &self.context.plan.steps[index];
        self.running.remove(&index);
        let outcome =
            result.unwrap_or_else(|error| Outcome::Failed(crate::base::error::describe(&error)));
        match &outcome {
            Outcome::Built {
                from_nothing: Some(duration),
                ..
            } => self.history.record(step.name(), *duration),
            Outcome::Failed(_) if !self.context.keep_going => {
                self.context.stopped.store(true, Ordering::Relaxed)
            }
            _ => {}
        }
        self.context.send(Event::Ended {
            component: step.name(),
            ending: outcome.ending(),
        });
        if let Some(built) = outcome.built() {
            self.products[index] = Some(Product::new(step, &built.entry.output, &self.products)?);
            self.order.succeeded(index);
        }
        self.outcomes[index] = Some(outcome);
        Ok(())
    }

    /// Gives each step that never started its reason.
    fn finish(self, prerequisites: &[Vec<usize>]) -> Vec<Outcome> {
        let mut blame: Vec<Option<&str>> = vec![None; self.outcomes.len()];
        let mut outcomes = Vec::new();
        for (index, outcome) in self.outcomes.into_iter().enumerate() {
            blame[index] = match outcome {
                Some(Outcome::Failed(_)) => Some(self.context.plan.steps[index].name()),
                _ => prerequisites[index]
                    .iter()
                    .find_map(|earlier| blame[*earlier]),
            };
            let reason = blame[index].map_or(build::STOPPED.to_owned(), |name| {
                format!("it needs {name}, which failed")
            });
            outcomes.push(outcome.unwrap_or(Outcome::Skipped(reason)));
        }
        outcomes
    }
}
