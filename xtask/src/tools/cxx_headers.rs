//! Whether Clang will find the machine's C++ headers, without which no HIP program compiles.
//!
//! Clang takes the newest GCC that it finds, even one that was installed for C alone, and then says
//! only "'cmath' file not found".

use crate::base::paths::{self, Pattern};
use crate::sys::programs;
use std::path::{Path, PathBuf};

/// Clang knows a GCC installation by this start file, in a folder named for the version.
const START_FILES: &str = "usr/{lib,lib64}/gcc/x86_64-*{linux,linux-gnu}/*/crtbegin.o";

/// What the machine lacks, and how to get it.
pub struct MissingHeaders {
    pub message: String,
    pub fix: String,
}

/// The version of the GCC whose C++ headers Clang takes on the machine at `sysroot`.
pub fn find(sysroot: &Path) -> Result<String, MissingHeaders> {
    let Some(gcc) = newest_gcc(sysroot) else {
        return Err(MissingHeaders {
            message: "this machine has no GCC, whose C++ headers HIP programs need".into(),
            fix: advice("g++"),
        });
    };
    let version = paths::file_name(&gcc).into_owned();
    let major = version.split(['.', '-']).next().unwrap_or(&version);

    let header_folders = [
        sysroot.join("usr/include/c++").join(&version),
        // With `--enable-version-specific-runtime-libs`, and on Gentoo.
        gcc.join("include/c++"),
        gcc.join(format!("include/g++-v{major}")),
    ];
    if header_folders
        .iter()
        .any(|folder| folder.join("cmath").exists())
    {
        return Ok(version);
    }

    Err(MissingHeaders {
        message: format!(
            "Clang takes the newest GCC, {version}, which has no C++ headers: \
             HIP programs fail with \"'cmath' file not found\""
        ),
        fix: advice(&format!("libstdc++-{major}-dev")),
    })
}

fn newest_gcc(sysroot: &Path) -> Option<PathBuf> {
    let start_files = Pattern::try_from(START_FILES.to_owned()).ok()?;
    let folders = start_files.find(sysroot).into_iter();
    folders
        .map(|file| sysroot.join(paths::parent(&file)))
        .max_by_key(|folder| programs::version_in(&paths::file_name(folder)))
}

fn advice(debian_package: &str) -> String {
    format!("install {debian_package} (Debian, Ubuntu), gcc-c++ (Fedora) or gcc (Arch)")
}
