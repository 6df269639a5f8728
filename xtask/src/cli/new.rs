//! `quarry new`.

use super::Global;
use crate::base::events::Ui;
use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Global, _: &Ui, _: &Args) -> Result<()> {
    bail!("`quarry new` is not written yet")
}
