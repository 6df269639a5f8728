//! `quarry init`.

use super::output::{print, print_json};
use super::{Global, warn_of_edited_checkout};
use crate::base::events::Ui;
use crate::tools::init;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let root = init::empty_folder(&args.folder)?;
    warn_of_edited_checkout();
    let count = init::write_root(&root)?;

    ui.note(format!(
        "wrote {count} files; Quarry uses them when run in that folder, or with `--root`"
    ));
    if global.json {
        return print_json(&json!({ "root": root.to_string_lossy(), "files": count }));
    }
    print(root.display())
}
