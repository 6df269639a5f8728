//! How long each component took when it was last built from nothing.

use crate::base::files;
use crate::sys::cache::{Area, Cache};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// The durations of past builds, by component.
pub struct History {
    path: PathBuf,
    milliseconds: BTreeMap<String, u64>,
}

impl History {
    /// Reads the cache's record. One that is absent or damaged counts as empty.
    pub fn open(cache: &Cache) -> Self {
        let path = cache.area(Area::Notes).join("durations.json");
        Self {
            milliseconds: files::read_json(&path).unwrap_or_default(),
            path,
        }
    }

    /// How long `component` took, capped so that no sum of durations overflows.
    pub fn milliseconds(&self, component: &str) -> Option<u64> {
        self.milliseconds
            .get(component)
            .map(|known| *known.min(&u64::from(u32::MAX)))
    }

    /// The same as a duration.
    pub fn duration(&self, component: &str) -> Option<Duration> {
        self.milliseconds(component).map(Duration::from_millis)
    }

    /// Remembers a duration. A failure to write costs only a worse order of steps.
    pub fn record(&mut self, component: &str, duration: Duration) {
        self.milliseconds
            .insert(component.to_owned(), duration.as_millis() as u64);
        files::write_json(&self.path, &self.milliseconds).ok();
    }
}
