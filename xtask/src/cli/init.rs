//! `quarry init`.

use super::output::{print, print_json};
use super::{Global, warn_of_edited_checkout};
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::git::Repository;
use crate::engine::fetcher;
use crate::model::project::roots::{Base, GitBase};
use crate::tools::init::{self, Lower};
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Copy nothing, and put the new root on top of this one: `built-in`, a folder or a git URL
    #[arg(long, value_name = "ROOT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    extends: Option<String>,
    /// The branch, tag or commit of the git repository to extend [default for a URL: HEAD]
    #[arg(long, value_name = "REV", requires = "extends")]
    rev: Option<String>,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let mut lower = None;
    if let Some(typed) = &args.extends {
        let base = base(global, ui, typed, args.rev.as_deref())?;
        let manifest = global.manifest.as_deref();
        lower = Some(Lower::open(&global.root_opener(ui), base, manifest)?);
    }

    let root = init::empty_folder(&args.folder)?;
    let count = match &lower {
        Some(lower) => init::write_extension(&root, lower)?,
        None => {
            warn_of_edited_checkout();
            init::write_root(&root)?
        }
    };

    ui.note(format!(
        "wrote {count} files; Quarry uses them when run in that folder, or with `--root`"
    ));
    if global.json {
        return print_json(&json!({ "root": root.to_string_lossy(), "files": count }));
    }
    print(root.display())
}

/// What `--extends` and `--rev` name.
fn base(global: &Global, ui: &Ui, typed: &str, rev: Option<&str>) -> Result<Base> {
    let repository = Repository::try_from(typed.to_owned())
        .map_err(|reason| Problem::new(format!("--extends: {reason}")).usage_error())?;
    if rev.is_none() && matches!(repository, Repository::Folder(_)) {
        return Ok(Base::named(typed));
    }

    let cache = global.cache()?;
    let found = fetcher::new(&cache, ui, false).resolve(&repository, rev.unwrap_or("HEAD"))?;
    let found = found.map_err(|reason| {
        Problem::new(format!("cannot extend {repository}: {reason}"))
            .help("check the address and `--rev`; nothing was written")
    })?;
    Ok(Base::Git(GitBase {
        git: repository,
        commit: found.commit,
        sha256: None,
    }))
}
