//! `quarry completions`.

use super::command_line;
use super::output::print;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<()> {
    // Writing straight to stdout would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line(), "quarry", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
