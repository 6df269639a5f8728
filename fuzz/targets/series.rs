#![no_main]

#[path = "../../xtask/src/model/project/series.rs"]
pub mod series;

use std::path::{Component, Path};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for entry in series::parse(text).unwrap_or_default() {
        assert!(
            Path::new(&entry.name)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        );
        assert!(!entry.exclusive || !entry.guards.is_empty());
        // A name is written back when a queue is saved, and must then mean the same patch.
        assert_eq!(series::parse(&entry.name).unwrap()[0].name, entry.name);
    }
});
