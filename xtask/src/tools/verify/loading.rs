//! The checks that ask the dynamic loader.

use super::contents::Binaries;
use super::{Finding, Sdk};
use crate::base::paths::Pattern;
use crate::base::{files, paths};
use crate::sys::elf::{self, Dynamic};
use crate::sys::process::{Process, SELF};
use anyhow::{Result, bail};
use nix::libc;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The hidden command with which Quarry starts itself to load a library.
pub const COMMAND: &str = "__dlopen";
/// The dynamic loader, at the path that the x86-64 ABI gives it.
const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

fn readable<'a>(binaries: &'a Binaries) -> impl Iterator<Item = (&'a str, &'a Dynamic)> {
    binaries
        .iter()
        .filter_map(|(path, dynamic)| Some((*path, dynamic.as_ref().ok()?)))
}

/// The loader gives up on a file that is not ELF, so picking one of these cannot go unnoticed.
pub(super) fn write_decoys(sdk: &Sdk, binaries: &Binaries) -> Result<()> {
    let sonames = readable(binaries).filter_map(|(_, dynamic)| dynamic.soname.as_deref());
    let file_names = sdk
        .tree
        .keys()
        .filter(|path| path.contains(".so"))
        .map(String::as_str);
    for name in sonames
        .chain(file_names)
        .map(paths::file_name)
        .filter(|name| !name.is_empty() && !elf::is_system_library(name))
    {
        files::write(
            &sdk.decoys.join(&*name),
            "stands for another ROCm's library\n".repeat(8),
            false,
        )?;
    }
    Ok(())
}

pub(super) fn check(sdk: &Sdk, binaries: &Binaries) -> Vec<Finding> {
    let load = |path: &str, dynamic: &Dynamic| {
        let file = sdk.root.join(path);
        // With this variable the loader finds a program's libraries and stops there.
        let mut components = sdk.manifest.components.iter();
        if dynamic.is_program {
            Process::new(file).env("LD_TRACE_LOADED_OBJECTS", "1")
        } else if components.any(|component| Pattern::any(&component.loaded_at_start, path)) {
            Process::new(LOADER).arg("--list").arg(file)
        } else {
            Process::new(SELF).arg(COMMAND).arg(file)
        }
    };
    let fault = |path: &str, process: Process| match process.output() {
        Ok(output) if output.status.success() => None,
        Ok(output) => Some(format!(
            "{path}: {} ({})",
            String::from_utf8_lossy(&output.stderr).trim(),
            output.status
        )),
        Err(error) => Some(format!("{path}: {error:#}")),
    };

    let mut plain = Vec::new();
    let mut shadowed = Vec::new();
    for (path, dynamic) in
        readable(binaries).filter(|(_, dynamic)| dynamic.is_program || dynamic.is_library())
    {
        match fault(path, load(path, dynamic)) {
            Some(fault) => plain.push(fault),
            None => shadowed.extend(fault(
                path,
                load(path, dynamic).env("LD_LIBRARY_PATH", &sdk.decoys),
            )),
        }
    }
    vec![
        Finding::new("each library survives dlopen and dlclose", Ok(plain)),
        Finding::new(
            "another ROCm on LD_LIBRARY_PATH displaces nothing",
            Ok(shadowed),
        ),
    ]
}

/// Runs in a process of its own, which a faulty library may crash.
pub fn open_and_close(library: &Path) -> Result<()> {
    let name = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: `name` outlives the calls, a handle is closed once, and `dlerror` follows a failure.
    unsafe {
        let handle = libc::dlopen(name.as_ptr(), libc::RTLD_NOW);
        if handle.is_null() || libc::dlclose(handle) != 0 {
            bail!("{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
        }
    }
    Ok(())
}
