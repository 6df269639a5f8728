//! `quarry install`.

use super::Global;
use super::output::{print, print_json};
use crate::base::events::Ui;
use crate::engine::sdk::folder::SdkFolder;
use crate::sys::signing::PublicKey;
use crate::sys::storage::Address;
use crate::tools::publish::date::Date;
use crate::tools::publish::index::Kind;
use crate::tools::publish::install::{self, SdkQuery};
use crate::tools::publish::site::Site;
use anyhow::{Context, Result};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// An index.json or its folder: a path, an http(s) URL or s3://BUCKET/PREFIX
    #[arg(long, value_name = "INDEX")]
    from: Address,
    /// The GPU targets or family that the SDK must be for
    #[arg(long, required = true, value_name = "LIST")]
    gfx: Vec<String>,
    /// Take the SDK of this day [default: the latest]
    #[arg(long, value_name = "YYYYMMDD")]
    date: Option<Date>,
    /// Take an SDK of this version
    #[arg(long)]
    version: Option<String>,
    /// Take the runtime-only tarball
    #[arg(long)]
    runtime: bool,
    /// Refuse an index that this minisign key has not signed: a file, or the key itself
    #[arg(long, value_name = "KEY")]
    public_key: Option<String>,
    /// The SDK's folder; an older SDK in it is replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let key = args.public_key.as_deref().map(PublicKey::load);
    let key = key.transpose().context("--public-key")?;
    let cache = global.cache()?;
    let mut folder = SdkFolder::claim(&cache, &args.folder)?;
    let site = Site::open(&args.from)?;
    let index = site.index(key.as_ref())?;
    let kind = if args.runtime {
        Kind::Runtime
    } else {
        Kind::Sdk
    };
    let query = SdkQuery {
        gfx: &args.gfx.join(","),
        date: args.date.as_ref(),
        version: args.version.as_deref(),
        kind,
    };
    let (entry, file) = install::choose(&index, &query)?;

    let action = if install::is_installed(&folder.path, file) {
        "unchanged"
    } else {
        install::install(&site, file, &mut folder, &cache, ui)?;
        "installed"
    };

    let signature = match key {
        Some(_) => "the signature is good",
        None => "no key was given to check a signature",
    };
    ui.note(format!(
        "{action}: {} of {}; {signature}",
        file.name, entry.date
    ));
    if !global.json {
        return print(folder.path.display());
    }
    print_json(&json!({
        "sdk": folder.path.to_string_lossy(),
        "action": action,
        "file": file.name,
        "sha256": file.sha256,
        "version": entry.version,
        "date": entry.date,
        "targets": entry.targets,
        "signature-checked": key.is_some(),
    }))
}
