//! Walks a plan's graph: hands each step to an executor once its prerequisites are done.

use super::history::History;
use super::order::Order;
use crate::base::error;
use crate::base::events::Event;
use crate::engine::build::STOPPED;
use crate::engine::lookup::PlanStatus;
use crate::engine::plan::StepId;
use crate::engine::plan::key::{KnownOutputs, OutputDigests, StepInputs};
use crate::engine::run::{Entries, ReadyStep, Run};
use crate::engine::status::StepResult;
use crate::sys::cache::store::Entry;
use anyhow::Result;
use std::collections::BTreeSet;
use std::sync::Arc;

const UNKNOWN_COST_MILLISECONDS: u64 = 60_000;

/// A place where steps are built.
pub trait Executor<'a> {
    /// The most steps that it takes at once.
    fn capacity(&self) -> usize;

    /// Takes a step on, and returns at once.
    fn start(&mut self, step: ReadyStep<'a>);

    /// Waits for one of the started steps to end. The outer error is the executor's own.
    fn wait(&mut self) -> Result<(StepId, Result<StepResult>)>;
}

/// The state of a run: which steps are done, which run, and which may start.
pub struct Scheduler<'a> {
    run: &'a Run<'a>,
    keep_going: bool,
    order: Order,
    history: History,
    results: Vec<Option<StepResult>>,
    outputs: KnownOutputs,
    running: BTreeSet<StepId>,
}

impl<'a> Scheduler<'a> {
    /// Prepares to build the steps that `status` does not have cached.
    ///
    /// With `keep_going`, a failure stops only the steps that need the failed one.
    pub fn new(run: &'a Run<'a>, status: &PlanStatus, keep_going: bool) -> Self {
        let plan = run.plan();
        let history = History::open(run.builder.cache);
        let mut costs = Vec::new();
        let mut results = Vec::new();
        let mut prerequisites = Vec::new();
        for (id, step) in plan.iter() {
            prerequisites.push(plan.prerequisites(step).collect());
            if let Some(built) = status.statuses[id].built() {
                costs.push(None);
                results.push(Some(StepResult::Cached(built.clone())));
            } else {
                let cost = history.milliseconds(step.name());
                costs.push(Some(cost.unwrap_or(UNKNOWN_COST_MILLISECONDS)));
                results.push(None);
            }
        }

        let cached = results.iter().flatten().count();
        run.builder.send(Event::Planned {
            steps: results.len() - cached,
            cached,
        });
        Self {
            run,
            keep_going,
            order: Order::new(&prerequisites, &costs),
            history,
            results,
            outputs: status.outputs.clone(),
            running: BTreeSet::new(),
        }
    }

    /// The milliseconds from a step's start to the end of all that waits for it.
    pub fn urgency(&self, id: StepId) -> u64 {
        self.order.urgency[id]
    }

    /// Runs steps until none is left that can start. `on_built` hears of each new result.
    pub fn drive(
        &mut self,
        executor: &mut dyn Executor<'a>,
        on_built: &dyn Fn(StepId, Arc<Entry>),
    ) -> Result<()> {
        loop {
            while self.running.len() < executor.capacity() && !self.run.builder.is_stopped() {
                let Some(id) = self.order.next() else { break };
                self.running.insert(id);
                self.recall_duration(id);
                executor.start(self.ready_step(id));
            }
            if self.running.is_empty() {
                return Ok(());
            }

            let (id, result) = executor.wait()?;
            let result = result.unwrap_or_else(|error| StepResult::Failed(error::describe(&error)));
            self.record(id, result)?;
            if let Some(entry) = self.entry(id) {
                on_built(id, entry);
            }
        }
    }

    fn entry(&self, id: StepId) -> Option<Arc<Entry>> {
        Some(self.results[id].as_ref()?.built()?.entry.clone())
    }

    fn recall_duration(&self, id: StepId) {
        let component = self.run.plan().steps[id].name();
        if let Some(took) = self.history.duration(component) {
            self.run
                .builder
                .send(Event::BuiltBefore { component, took });
        }
    }

    fn ready_step(&self, id: StepId) -> ReadyStep<'a> {
        let plan = self.run.plan();
        let step = &plan.steps[id];
        let mut entries = Entries::new();
        let seen = plan.seen_by(step, |_| true);
        for needed in seen.into_iter().chain(plan.prerequisites(step)) {
            if let Some(entry) = self.entry(needed) {
                entries.insert(needed, entry);
            }
        }

        let inputs = StepInputs::new(plan, step, &self.outputs, self.run.planned.sandboxed);
        ReadyStep {
            id,
            step,
            inputs,
            entries,
            urgency: self.urgency(id),
        }
    }

    fn record(&mut self, id: StepId, result: StepResult) -> Result<()> {
        let step = &self.run.plan().steps[id];
        self.running.remove(&id);
        match &result {
            StepResult::Built {
                from_nothing: Some(duration),
                ..
            } => self.history.record(step.name(), *duration),
            StepResult::Failed(_) if !self.keep_going => self.run.builder.set_stopped(true),
            _ => {}
        }

        self.run.builder.send(Event::Ended {
            component: step.name(),
            ending: result.ending(),
        });
        if let Some(built) = result.built() {
            self.outputs[id] = Some(OutputDigests::new(
                step,
                &built.entry.output,
                &self.outputs,
            )?);
            self.order.succeeded(id);
        }
        self.results[id] = Some(result);
        Ok(())
    }

    /// Every step's result. One that never started says which failure held it back.
    pub fn finish(self) -> Vec<StepResult> {
        let plan = self.run.plan();
        self.run.builder.send(Event::Over);
        let mut culprits: Vec<Option<&str>> = vec![None; plan.steps.len()];
        let mut results = Vec::new();
        for ((id, step), result) in plan.iter().zip(self.results) {
            culprits[id] = match result {
                Some(StepResult::Failed(_)) => Some(step.name()),
                _ => plan
                    .prerequisites(step)
                    .find_map(|earlier| culprits[earlier]),
            };
            let reason = match culprits[id] {
                Some(name) => format!("it needs {name}, which failed"),
                None => STOPPED.to_owned(),
            };
            results.push(result.unwrap_or(StepResult::Skipped(reason)));
        }
        results
    }
}
