//! `quarry keygen`.

use super::Global;
use super::output::{print, print_json};
use crate::base::events::Ui;
use crate::sys::signing;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Writes the secret key to NAME.key and the public key to NAME.pub
    name: String,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let secret = PathBuf::from(format!("{}.key", args.name));
    let public = PathBuf::from(format!("{}.pub", args.name));
    let key = signing::generate(&secret, &public)?;

    ui.note(format!(
        "keep {} secret, and give users {} or the line in it",
        secret.display(),
        public.display()
    ));
    if !global.json {
        return print(key);
    }
    print_json(&json!({
        "secret-key-file": secret,
        "public-key-file": public,
        "public-key": key.to_string(),
    }))
}
