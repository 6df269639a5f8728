//! Checks the binaries in a wheel. They load the SDK's libraries by name, from wherever it is installed.

use super::linkage;
use crate::base::paths;
use crate::base::tree::Tree;
use crate::engine::job::Job;
use crate::sys::elf::Dynamic;
use crate::sys::wheel;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};

/// Why the wheel at `path` would not load beside `in_sdk`. Raises `requires` to what it needs of a machine.
pub fn faults(
    job: &Job,
    path: &str,
    bytes: &[u8],
    in_sdk: &Tree,
    requires: &mut BTreeMap<String, String>,
) -> Result<Vec<String>> {
    let mut binaries = Vec::new();
    let read = wheel::for_each_binary(bytes, |inner, bytes| {
        let dynamic = Dynamic::parse(bytes).with_context(|| inner.to_owned())?;
        binaries.extend(dynamic.map(|dynamic| (inner.to_owned(), dynamic)));
        Ok(())
    });
    read.with_context(|| path.to_owned())?;

    let own = binaries.iter().map(|(inner, _)| inner);
    let present = BTreeSet::from_iter(own.chain(in_sdk.keys()).map(paths::file_name));
    let system_libs = &job.spec().install.system_libs;
    let is_missing = |name: &&String| !present.contains(name.as_str());

    let mut faults = Vec::new();
    for (inner, dynamic) in &binaries {
        let place = format!("{path}: {inner}");
        dynamic.raise_floors(requires);
        for run_path in dynamic
            .run_paths
            .iter()
            .filter(|it| linkage::from_origin(it).is_none())
        {
            faults.push(linkage::not_from_origin(&place, run_path));
        }
        let needed = linkage::needed_from_sdk(dynamic, system_libs);
        for library in needed.into_iter().filter(is_missing) {
            faults.push(format!(
                "{place}: it needs {library}, which is neither in the wheel nor in the SDK; \
                 list its component under `depends`, or the library under `system-libs`"
            ));
        }
        if let Some(pinned) = job.toolbox.pinned() {
            faults.extend(linkage::too_new(&place, dynamic, &pinned.settings.runs_on));
        }
    }
    Ok(faults)
}
