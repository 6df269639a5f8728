//! `quarry pin --toolchain`.

use super::Global;
use super::output::{print, print_json};
use crate::base::events::Ui;
use crate::sys::fetch::Fetcher;
use crate::tools::toolchain_lock;
use anyhow::Result;

pub fn run(global: &Global, ui: &Ui) -> Result<()> {
    let (project, _lock) = super::patch::own_project(global, ui)?;
    let cache = global.cache()?;
    let fetcher = Fetcher::new(&cache, ui, false);
    let refresh = toolchain_lock::refresh(&project, &cache, &fetcher, ui)?;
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
