//! Other ROCm installs that users' own builds and programs could take instead of the SDK.

use super::Finding;
use crate::base::env;
use crate::base::paths::Pattern;
use crate::engine::sdk::manifest::MANIFEST;
use std::path::{Path, PathBuf};

const TOPIC: &str = "other-rocm";
/// Each of these sends hipcc, clang or CMake to the ROCm that it names.
const POINTERS: [&str; 6] = [
    "ROCM_PATH",
    "HIP_PATH",
    "HIP_CLANG_PATH",
    "HIP_DEVICE_LIB_PATH",
    "HIPCXX",
    "hip_ROOT",
];
/// Lists of folders, each with what shows that a folder belongs to a ROCm.
const SEARCH_PATHS: [(&str, &str); 4] = [
    ("PATH", "hipcc"),
    (
        "LD_LIBRARY_PATH",
        "lib{amdhip64,hsa-runtime64,amd_comgr}.so*",
    ),
    ("CMAKE_PREFIX_PATH", "lib/cmake/hip"),
    ("CPATH", "hip/hip_runtime.h"),
];
/// Where AMD's and the distributions' packages put ROCm.
const INSTALLS: [&str; 3] = [
    "opt/rocm*",
    "usr/{lib,lib64}/libamdhip64.so*",
    "usr/{lib,local}/*/libamdhip64.so*",
];

fn is_in_an_sdk(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| {
        path.ancestors()
            .any(|folder| folder.join(MANIFEST).is_file())
    })
}

/// What `pattern` names below `folder`, leaving out Quarry's own SDKs.
fn foreign(folder: &Path, pattern: &str) -> Option<PathBuf> {
    let found = Pattern::try_from(pattern.to_owned()).ok()?.find(folder);
    found
        .into_iter()
        .map(|path| folder.join(path))
        .find(|path| !is_in_an_sdk(path))
}

/// Looks for another ROCm in the environment, and on the machine at `sysroot`.
pub fn check(sysroot: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(POINTERS.into_iter().filter_map(check_pointer));
    for (name, sign) in SEARCH_PATHS {
        findings.extend(check_search_path(name, sign));
    }
    for pattern in INSTALLS {
        findings.extend(check_install(sysroot, pattern));
    }

    if findings.is_empty() {
        findings.push(Finding::ok(TOPIC, "no other ROCm would shadow the SDK"));
    }
    findings
}

fn check_pointer(name: &str) -> Option<Finding> {
    let path = env::path(name)?;
    if is_in_an_sdk(&path) {
        return None;
    }

    let message = format!(
        "{name} names {}, which would be used instead of the SDK",
        path.display()
    );
    Some(Finding::warning(TOPIC, message, format!("unset {name}")))
}

fn check_search_path(name: &str, sign: &str) -> Option<Finding> {
    let list = env::path(name)?;
    for folder in std::env::split_paths(&list).filter(|folder| folder.is_absolute()) {
        // What comes after an SDK is shadowed by it.
        if is_in_an_sdk(&folder) {
            break;
        }

        if let Some(file) = foreign(&folder, sign) {
            let (file, folder) = (file.display(), folder.display());
            return Some(Finding::warning(
                TOPIC,
                format!("{name} leads to {file}, which would shadow the SDK's"),
                format!("put the SDK's folder first in {name}, or take {folder} out of it"),
            ));
        }
    }
    None
}

fn check_install(sysroot: &Path, pattern: &str) -> Option<Finding> {
    let path = foreign(sysroot, pattern)?;
    Some(Finding::warning(
        TOPIC,
        format!(
            "another ROCm is at {}; projects that look there by default will use it",
            path.display()
        ),
        "run `. SDK/env.sh` before building them; Quarry's own builds never use it",
    ))
}
