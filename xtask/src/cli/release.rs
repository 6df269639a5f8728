//! `quarry release`.

use super::Global;
use crate::base::events::Ui;
use anyhow::{Result, bail};

#[derive(clap::Subcommand)]
pub enum Command {
    New,
}

pub fn run(_: &Global, _: &Ui, _: &Command) -> Result<()> {
    bail!("`quarry release` is not written yet")
}
