//! `quarry patch close`.

use super::shared::{QueueArgs, print_queue_json};
use crate::base::events::Ui;
use crate::cli::Global;
use crate::tools::patch::change::PatchChange;
use crate::tools::patch::work_tree::WorkTree;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queue: QueueArgs,
    /// Even if it holds unsaved work, which is lost
    #[arg(long)]
    discard: bool,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    args.queue.change(global, ui, |context, component| {
        let tree = WorkTree::require(context.project, component)?;
        if !args.discard {
            tree.refuse_if_rebasing()?;
        }
        tree.close(context, args.discard)?;
        print_closed(global, ui, &component.name)
    })
}

/// Says that a component's tree was closed without saving.
pub fn print_closed(global: &Global, ui: &Ui, component: &str) -> Result<()> {
    ui.note(format!(
        "closed the tree of {component}; no patch was changed"
    ));
    if global.json {
        let no_changes: [PatchChange; 0] = [];
        print_queue_json(component, &no_changes, None)?;
    }
    Ok(())
}
