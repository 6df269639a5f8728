//! Makes the fetcher that every command uses. It needs none of the package managers.

use super::pinned::spare_tools::SpareTools;
use crate::base::events::Ui;
use crate::sys::cache::Cache;
use crate::sys::fetch::{Fetcher, pip_settings};
use anyhow::{Context, Result};

/// With `offline`, only the cache and this machine's files are read.
pub fn new<'a>(cache: &'a Cache, ui: &'a Ui, offline: bool) -> Fetcher<'a> {
    Fetcher::new(cache, ui, offline, index_of_pinned_pip)
}

fn index_of_pinned_pip(cache: &Cache, ui: &Ui) -> Result<String> {
    // Only a download asks for the index, so this run is online.
    let tools = SpareTools::install(cache, &new(cache, ui, false), ui)?;
    pip_settings::default_index_of(&tools.program("python3")).context("the pinned pip names none")
}
