//! `quarry publish`, and the arguments that it shares with `dist`.

use super::Global;
use super::output::{print, print_json};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::sys::signing::SecretKey;
use crate::sys::storage::Address;
use crate::tools::publish::site::{Offer, Policy, SOURCES, Site};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Folders that `dist` wrote
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// A folder or s3://BUCKET/PREFIX
    #[arg(long, value_name = "PLACE", value_parser = writable)]
    to: Address,
    /// Sign the index with this minisign secret key
    #[arg(long, value_name = "FILE")]
    sign_key: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyArgs,
}

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// Keep the newest N SDKs for this --gfx list and delete the others [default: keep all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    keep: Option<u32>,
    /// Sign an index that is unsigned or was signed with another key
    #[arg(long, requires = "sign_key")]
    trust_index: bool,
}

impl PolicyArgs {
    pub fn policy(&self, sign_key: Option<&Path>) -> Result<Policy> {
        let key = sign_key.map(SecretKey::load).transpose()?;
        Ok(Policy {
            keep: self.keep.map(|count| count as usize),
            key,
            trust_index: self.trust_index,
        })
    }
}

pub fn writable(text: &str) -> Result<Address, String> {
    let address: Address = text.parse()?;
    let refusal = "an HTTP address can only be read; name a folder or s3://BUCKET/PREFIX";
    if address.is_writable() {
        Ok(address)
    } else {
        Err(refusal.into())
    }
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let policy = args.policy.policy(args.sign_key.as_deref())?;
    let mut offers = Vec::new();
    for folder in &args.folders {
        for entry in Site::in_folder(folder)?.index(None)?.sdks {
            for file in &entry.files {
                let path = folder.join(&file.name);
                ensure!(
                    Digest::of_file(&path)? == file.sha256,
                    Problem::new(format!(
                        "{} has changed since it was verified",
                        path.display()
                    ))
                    .help("run `quarry dist` again")
                );
            }
            offers.push(Offer {
                entry,
                folder: folder.clone(),
            });
        }
    }
    let site = Site::open(&args.to)?;
    let mirrors: Vec<_> = args
        .folders
        .iter()
        .map(|it| it.join(SOURCES))
        .filter(|it| it.is_dir())
        .collect();
    if !mirrors.is_empty() {
        site.check(&policy, ui)?;
        mirrors
            .iter()
            .try_for_each(|mirror| site.add_sources(mirror, ui))?;
    }
    let outcome = site.publish(&offers, &policy, ui)?;
    if global.json {
        print_json(
            &serde_json::json!({ "index": site.index_address(), "files": outcome.added, "removed": outcome.removed }),
        )
    } else {
        print(site.index_address())
    }
}
