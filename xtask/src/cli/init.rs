//! `quarry init`.

use super::Global;
use super::output::{print, print_json};
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::paths;
use crate::engine::built_in;
use anyhow::{Result, bail};
use fs_err as fs;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    fs::create_dir_all(&args.folder)?;
    let root = fs::canonicalize(&args.folder)?;
    for entry in fs::read_dir(&root)? {
        let path = entry?.path();
        // A fresh git repository is as good as empty.
        if !paths::file_name(&path).starts_with('.') {
            let problem = Problem::new(format!(
                "{} is not empty: it holds {}",
                root.display(),
                paths::file_name(&path)
            ));
            bail!(problem.help("name a new or empty folder; nothing was written"));
        }
    }
    crate::cli::warn_of_edited_checkout();
    // A full disk should not leave what looks like a whole root.
    let staging = tempfile::Builder::new()
        .prefix(".quarry-init")
        .tempdir_in(&root)?;
    let count = built_in::write_to(staging.path())?;
    for entry in fs::read_dir(staging.path())? {
        let entry = entry?;
        fs::rename(entry.path(), root.join(entry.file_name()))?;
    }
    ui.note(format!(
        "wrote {count} files; Quarry uses them when run in that folder, or with `--root`"
    ));
    match global.json {
        true => print_json(&serde_json::json!({ "root": root.to_string_lossy(), "files": count })),
        false => print(root.display()),
    }
}
