//! `quarry log`.

use super::Global;
use super::output::{print_file, print_file_as_json};
use crate::base::error::Problem;
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    component: String,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let project = global.project()?;
    let component = project.component(&args.component);
    let name = &component.map_err(Problem::usage_error)?.name;

    let path = global.cache()?.log(name);
    ensure!(
        path.is_file(),
        Problem::new(format!("this cache has no log of {name}"))
            .help("build it first, or pass the `--cache` that it was built with")
    );

    if global.json {
        print_file_as_json(&path)
    } else {
        print_file(&path)
    }
}
