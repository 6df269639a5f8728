//! The name of a step within one plan.

use std::ops::{Index, IndexMut};

/// A step's place in its plan. It indexes every list that has one item for each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId(pub(super) usize);

impl StepId {
    /// The ids of a plan with `count` steps, in order.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..count).map(Self)
    }

    /// For a library that numbers things by itself.
    pub fn index(self) -> usize {
        self.0
    }
}

impl<T> Index<StepId> for [T] {
    type Output = T;

    fn index(&self, id: StepId) -> &T {
        &self[id.0]
    }
}

impl<T> Index<StepId> for Vec<T> {
    type Output = T;

    fn index(&self, id: StepId) -> &T {
        &self[id.0]
    }
}

impl<T> IndexMut<StepId> for Vec<T> {
    fn index_mut(&mut self, id: StepId) -> &mut T {
        &mut self[id.0]
    }
}
