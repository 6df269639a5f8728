//! `quarry log`.

use super::Global;
use super::output::{print, print_json};
use crate::base::error::Problem;
use anyhow::Result;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    component: String,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let project = global.project()?;
    let component = project.component(&args.component);
    let name = &component.map_err(Problem::usage_error)?.name;

    let path = global.cache()?.log(name);
    let bytes = std::fs::read(&path).map_err(|_| {
        Problem::new(format!("this cache has no log of {name}"))
            .help("build it first, or pass the `--cache` that it was built with")
    })?;

    let text = String::from_utf8_lossy(&bytes);
    if global.json {
        print_json(&json!({ "path": path, "text": text }))
    } else {
        print(text.trim_end())
    }
}
