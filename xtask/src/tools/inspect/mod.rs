//! Reads the GPU code in a file, and finds the GPUs of a machine to judge it for.

pub mod extract;

use crate::base::error::Problem;
use crate::base::files;
use crate::model::device_code::{self, Bundle};
use crate::model::gfx::{GpuTable, Target, topology};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::path::Path;

/// The kinds of bundle in the file at `path`. It is an error if no such file can hold GPU code.
pub fn bundles_in(table: &GpuTable, path: &Path) -> Result<BTreeSet<Bundle>> {
    let refuse = |what: &str| {
        Problem::new(format!("{} is not {what}", path.display()))
            .help("name a program, library, object file, archive, .co or .hsaco")
    };
    if !fs_err::metadata(path)?.is_file() {
        bail!(refuse("a file"));
    }

    let bytes = files::map(path)?;
    if !device_code::can_hold_code(&bytes) {
        bail!(refuse("an ELF file, an archive or an offload bundle"));
    }
    device_code::find_anywhere(&bytes, table)
        .with_context(|| format!("{} is damaged", path.display()))
}

/// The GPUs under `sysroot`, in the modes that the runtime would put them in.
pub fn gpus_of_machine(table: &GpuTable, sysroot: &Path) -> Result<BTreeSet<Target>, Problem> {
    let xnack = std::env::var_os("HSA_XNACK").is_some_and(|value| value == "1");

    let mut gpus = BTreeSet::new();
    for node in topology::nodes(sysroot) {
        let mut gpu = Target::plain(&node.acts_as()?);
        for (feature, mode) in [("xnack", Some(xnack)), ("sramecc", node.sram_ecc)] {
            if let Some(is_on) = mode
                && table.has_feature(&gpu.processor, feature)
            {
                gpu.features.insert(feature.to_owned(), is_on);
            }
        }
        gpus.insert(gpu);
    }
    Ok(gpus)
}
