//! Reads the GPU code in a file, and finds the GPUs of a machine to judge it for.

pub mod extract;
pub mod libraries;

use crate::base::error::Problem;
use crate::base::files;
use crate::model::device_code::{self, Bundle};
use crate::model::gfx::{GpuTable, Target, topology};
use crate::model::offload;
use crate::sys::{elf, static_library};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::path::Path;

/// The kinds of bundle in the file at `path`. It is an error if no such file can hold GPU code.
pub fn bundles_in(table: &GpuTable, path: &Path) -> Result<BTreeSet<Bundle>> {
    let refuse = |what: &str| {
        Problem::new(format!("{} is not {what}", path.display()))
            .help("name a program, library, object file, archive, wheel, .co or .hsaco")
    };
    if !fs_err::metadata(path)?.is_file() {
        bail!(refuse("a file"));
    }

    let bytes = files::map(path)?;
    if !device_code::can_hold_code(&bytes) {
        bail!(refuse(
            "an ELF file, an archive, a wheel or an offload bundle"
        ));
    }
    device_code::find_anywhere(&bytes, table)
        .with_context(|| format!("{} is damaged", path.display()))
}

/// The GPUs under `sysroot`, in the modes that the runtime would put them in.
pub fn gpus_of_machine(table: &GpuTable, sysroot: &Path) -> Result<BTreeSet<Target>, Problem> {
    let nodes = topology::nodes(sysroot);
    nodes.iter().map(|node| node.target(table)).collect()
}

/// The error that the SDK's runtime gives if the file at `path` has no code for the GPU.
pub fn runtime_error(path: &Path) -> Result<&'static str> {
    let bytes = files::map(path)?;
    // Code that is linked in is missed when a kernel is launched, and a module when it is loaded.
    let is_linked_in = static_library::is_archive(&bytes)
        || elf::section(&bytes, ".hip_fatbin").is_ok_and(|section| section.is_some());
    Ok(if is_linked_in {
        "hipErrorInvalidDeviceFunction"
    } else if offload::is_bundle(&bytes) {
        "hipErrorInvalidValue"
    } else {
        "hipErrorNoBinaryForGpu"
    })
}
