//! The `--sysroot` flag of the commands that look for GPUs.

use crate::base::error::Problem;
use crate::model::gfx::topology;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct SysrootArgs {
    /// Read sys/ and dev/ from this folder [default: $QUARRY_SYSROOT, or /]
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
}

impl SysrootArgs {
    /// The sysroot to use. It is an error if that is not a folder.
    pub fn folder(&self) -> Result<PathBuf, Problem> {
        let folder = self.sysroot.clone().unwrap_or_else(topology::sysroot);
        if folder.is_dir() {
            return Ok(folder);
        }
        Err(
            Problem::new(format!("the sysroot {} is not a folder", folder.display()))
                .help("name the folder that holds sys/ and dev/")
                .usage_error(),
        )
    }
}
