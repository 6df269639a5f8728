//! `quarry pin --toolchain`.

use crate::base::events::Ui;
use crate::cli::Global;
use crate::cli::output::{print, print_json};
use crate::cli::patch::shared::locked_project;
use crate::engine::fetcher;
use crate::tools::pin::toolchain;
use anyhow::Result;

pub fn run(global: &Global, ui: &Ui) -> Result<()> {
    let (project, _lock) = locked_project(global, ui)?;
    let cache = global.cache()?;
    let fetcher = fetcher::new(&cache, ui, false);
    let refresh = toolchain::refresh(&project, &cache, &fetcher, ui)?;
    if global.json {
        return print_json(&refresh);
    }

    for change in &refresh.changes {
        let from = change.from.as_deref().unwrap_or("none");
        let to = change.to.as_deref().unwrap_or("none");
        print(format!("{}: {from} -> {to}", change.environment))?;
    }
    print(format!(
        "{} packages changed in {}",
        refresh.changes.len(),
        refresh.lock.display()
    ))
}
