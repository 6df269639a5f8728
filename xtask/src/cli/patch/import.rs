//! `quarry patch import`.

use super::shared::{QueueArgs, print_changes};
use crate::base::events::Ui;
use crate::base::location::Location;
use crate::cli::Global;
use crate::tools::patch::import;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queue: QueueArgs,
    /// A patch file, a mailbox, a URL or a quilt folder
    #[arg(required = true, value_name = "FROM", value_parser = Location::typed)]
    from: Vec<Location>,
    /// Guard the patches with these targets
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    /// Mark them as harmful to other targets
    #[arg(long, requires = "gfx")]
    exclusive: bool,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    args.queue.change(global, ui, |context, component| {
        let gfx = args.gfx.join(",");
        let changes = import::import(context, component, &args.from, &gfx, args.exclusive)?;
        print_changes(global, context, component, &changes, None)
    })
}
