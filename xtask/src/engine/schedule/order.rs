//! Which step to start next: of those that are ready, the one with the longest way still to go.

use crate::engine::plan::StepId;
use std::collections::BinaryHeap;

/// A queue of the steps that may start, which fills as others succeed.
pub struct Order {
    dependents: Vec<Vec<StepId>>,
    /// For each step, how many of its prerequisites are not done.
    unmet: Vec<usize>,
    /// For each step, its own cost and that of the costliest chain of steps that wait for it.
    pub urgency: Vec<u64>,
    ready: BinaryHeap<(u64, StepId)>,
}

impl Order {
    /// Orders the steps of a graph by their costs.
    ///
    /// `costs` is `None` for a step that is done already. `prerequisites` has no cycle.
    pub fn new(prerequisites: &[Vec<StepId>], costs: &[Option<u64>]) -> Self {
        let pending = || StepId::all(costs.len()).filter(|step| costs[*step].is_some());
        let mut dependents = vec![Vec::new(); costs.len()];
        let mut unmet = vec![0; costs.len()];
        for step in pending() {
            for &earlier in &prerequisites[step] {
                if costs[earlier].is_some() {
                    dependents[earlier].push(step);
                    unmet[step] += 1;
                }
            }
        }
        let first: Vec<StepId> = pending().filter(|step| unmet[*step] == 0).collect();

        // From the last step back, so that each one's dependents are known.
        let mut urgency = vec![0; costs.len()];
        for step in topological_order(&first, &dependents, &unmet)
            .into_iter()
            .rev()
        {
            let after = dependents[step]
                .iter()
                .map(|dependent| urgency[*dependent])
                .max();
            urgency[step] = costs[step].unwrap_or(0) + after.unwrap_or(0);
        }

        let ready = first
            .into_iter()
            .map(|step| (urgency[step], step))
            .collect();
        Self {
            dependents,
            unmet,
            urgency,
            ready,
        }
    }

    /// Takes the most urgent step that is ready.
    pub fn next(&mut self) -> Option<StepId> {
        self.ready.pop().map(|(_, step)| step)
    }

    /// Makes ready the steps that waited only for `step`.
    pub fn succeeded(&mut self, step: StepId) {
        for &dependent in &self.dependents[step] {
            self.unmet[dependent] -= 1;
            if self.unmet[dependent] == 0 {
                self.ready.push((self.urgency[dependent], dependent));
            }
        }
    }
}

/// Kahn's sort: the steps from `first` on, each after all of its prerequisites.
fn topological_order(first: &[StepId], dependents: &[Vec<StepId>], unmet: &[usize]) -> Vec<StepId> {
    let mut sorted = first.to_vec();
    let mut unmet = unmet.to_vec();
    let mut next = 0;
    while let Some(&step) = sorted.get(next) {
        for &dependent in &dependents[step] {
            unmet[dependent] -= 1;
            if unmet[dependent] == 0 {
                sorted.push(dependent);
            }
        }
        next += 1;
    }
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_head_of_the_longest_chain_goes_first() {
        let ids: Vec<StepId> = StepId::all(3).collect();
        let mut order = Order::new(
            &[vec![], vec![], vec![ids[1]]],
            &[Some(50), Some(1), Some(60)],
        );
        assert_eq!(order.urgency, [50, 61, 60]);
        assert_eq!(
            (order.next(), order.next(), order.next()),
            (Some(ids[1]), Some(ids[0]), None)
        );
    }

    #[test]
    fn random_graphs_run_exactly_the_steps_whose_prerequisites_succeed() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(1..25);
            let needs: Vec<Vec<StepId>> = (0..count)
                .map(|step| StepId::all(step).filter(|_| random.u8(..5) == 0).collect())
                .collect();
            let costs: Vec<_> = (0..count)
                .map(|_| (random.u8(..4) > 0).then(|| random.u64(1..100)))
                .collect();
            let fails: Vec<bool> = (0..count).map(|_| random.u8(..8) == 0).collect();

            let mut order = Order::new(&needs, &costs);
            let mut done: Vec<bool> = costs.iter().map(Option::is_none).collect();
            let mut starts = vec![0; count];
            let mut running = Vec::new();
            loop {
                let started: Vec<StepId> = std::iter::from_fn(|| order.next()).collect();
                assert!(
                    started.is_sorted_by_key(|step| std::cmp::Reverse(order.urgency[*step])),
                    "seed {seed}"
                );
                for step in started {
                    assert!(
                        needs[step].iter().all(|need| done[*need]),
                        "seed {seed}: {step:?} started early"
                    );
                    starts[step] += 1;
                    running.push(step);
                }
                if running.is_empty() {
                    break;
                }
                let step = running.swap_remove(random.usize(..running.len()));
                if !fails[step] {
                    done[step] = true;
                    order.succeeded(step);
                }
            }
            for step in StepId::all(count) {
                let should_run =
                    costs[step].is_some() && needs[step].iter().all(|need| done[*need]);
                assert_eq!(
                    starts[step],
                    usize::from(should_run),
                    "seed {seed}, step {step:?}"
                );
            }
        }
    }
}
