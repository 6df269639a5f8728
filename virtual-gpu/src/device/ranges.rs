//! A set of addresses, kept as ranges that neither overlap nor touch.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each range's end, by its start.
#[derive(Default)]
pub struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    pub fn around(&self, address: u64) -> Option<Range<u64>> {
        let (start, end) = self.0.range(..=address).next_back()?;
        (address < *end).then_some(*start..*end)
    }

    pub fn add(&mut self, range: Range<u64>) {
        let before = self.around(range.start.wrapping_sub(1));
        let start = before.map_or(range.start, |before| before.start);
        let end = self.around(range.end).map_or(range.end, |after| after.end);
        self.remove(start..end);
        self.0.insert(start, end);
    }

    /// Returns whether any of it was in the set.
    pub fn remove(&mut self, range: Range<u64>) -> bool {
        let mut has_changed = false;
        while let Some((&start, &end)) = self.0.range(..range.end).next_back()
            && end > range.start
        {
            self.0.remove(&start);
            if start < range.start {
                self.0.insert(start, range.start);
            }
            if end > range.end {
                self.0.insert(range.end, end);
            }
            has_changed = true;
        }
        has_changed
    }
}
