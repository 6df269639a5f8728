//! `quarry patch save`.

use super::shared::{QueueArgs, print_changes};
use crate::base::events::Ui;
use crate::cli::Global;
use crate::tools::patch::save;
use crate::tools::patch::work_tree::WorkTree;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queue: QueueArgs,
    /// Leave the tree open
    #[arg(long)]
    keep_open: bool,
    /// Overwrite what changed in the queue after the tree was opened, and let changes move between
    /// patches for different targets
    #[arg(long)]
    force: bool,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    args.queue.change(global, ui, |context, component| {
        let mut tree = WorkTree::require(context.project, component)?;
        let changes = save::save(context, component, &mut tree, args.force)?;
        let still_open = if args.keep_open {
            Some(tree.path)
        } else {
            tree.close_if_free(context)?
        };
        print_changes(global, context, component, &changes, still_open.as_deref())
    })
}
