//! `quarry patch edit`.

use super::shared::{QueueArgs, print_queue_json};
use crate::base::events::Ui;
use crate::cli::Global;
use crate::cli::output::print;
use crate::tools::patch::edit;
use anyhow::Result;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queue: QueueArgs,
    /// Only the patches for these targets get commits [default: all patches]
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    /// Replace a tree that is open, losing its unsaved work
    #[arg(long)]
    discard: bool,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    args.queue.change(global, ui, |context, component| {
        let mut targets = Vec::new();
        if !args.gfx.is_empty() {
            targets.extend(context.project.gpus.request(&args.gfx.join(","))?.targets);
        }
        let tree = edit::open(context, component, targets, args.discard)?;

        let name = &component.name;
        ui.note(format!(
            "builds of {name} use this tree until `quarry patch save {name}` writes its \
             commits back"
        ));
        if !global.json {
            return print(tree.path.display());
        }
        let mut patches = Vec::new();
        for patch in &tree.state.patches {
            patches.push(json!({ "name": patch.name, "action": "opened" }));
        }
        print_queue_json(name, &patches, Some(&tree.path))
    })
}
