//! `quarry patch import`.

use super::shared::{QueueArgs, print_changes};
use crate::base::events::Ui;
use crate::base::location::Location;
use crate::base::paths::InnerPath;
use crate::cli::Global;
use crate::tools::patch::import::{self, Import};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queue: QueueArgs,
    /// A patch file, a mailbox, a URL, a quilt folder, or `-` for standard input
    #[arg(required = true, value_name = "FROM", value_parser = location)]
    from: Vec<Location>,
    /// Guard the patches with these targets
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    /// Mark them as harmful to other targets
    #[arg(long, requires = "gfx")]
    exclusive: bool,
    /// Take only what they change in this folder of a larger repository, such as projects/clr
    #[arg(long, value_name = "DIR", value_parser = |text: &str| InnerPath::try_from(text.to_owned()))]
    folder: Option<InnerPath>,
}

fn location(text: &str) -> Result<Location, String> {
    Location::typed(if text == "-" { "/dev/stdin" } else { text })
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    args.queue.change(global, ui, |context, component| {
        let mut guards = args.gfx.join(",");
        if args.exclusive {
            guards += ",exclusive";
        }
        let wanted = Import {
            from: &args.from,
            guards: &guards,
            folder: args.folder.as_ref(),
        };
        let changes = import::import(context, component, &wanted)?;
        print_changes(global, context, component, &changes, None)
    })
}
