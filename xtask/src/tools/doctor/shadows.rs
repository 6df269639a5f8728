//! Other ROCm installs that users' own builds and programs could take instead of the SDK.

use super::Finding;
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

pub fn check(sysroot: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    for name in POINTERS {
        let path = PathBuf::from(std::env::var_os(name).unwrap_or_default());
        if !path.as_os_str().is_empty() && !is_in_an_sdk(&path) {
            let message = format!(
                "{name} names {}, which would be used instead of the SDK",
                path.display()
            );
            findings.push(Finding::warning(TOPIC, message, format!("unset {name}")));
        }
    }
    for (name, sign) in SEARCH_PATHS {
        let list = std::env::var_os(name).unwrap_or_default();
        // What comes after an SDK is shadowed by it.
        let mut folders = std::env::split_paths(&list)
            .filter(|it| it.is_absolute())
            .take_while(|it| !is_in_an_sdk(it));
        if let Some((file, folder)) =
            folders.find_map(|folder| Some((foreign(&folder, sign)?, folder)))
        {
            findings.push(Finding::warning(
                TOPIC,
                format!(
                    "{name} leads to {}, which would shadow the SDK's",
                    file.display()
                ),
                format!(
                    "put the SDK's folder first in {name}, or take {} out of it",
                    folder.display()
                ),
            ));
        }
    }
    for path in INSTALLS
        .iter()
        .filter_map(|pattern| foreign(sysroot, pattern))
    {
        findings.push(Finding::warning(
            TOPIC,
            format!(
                "another ROCm is at {}; projects that look there by default will use it",
                path.display()
            ),
            "run `. SDK/env.sh` before building them; Quarry's own builds never use it",
        ));
    }
    if findings.is_empty() {
        findings.push(Finding::ok(TOPIC, "no other ROCm would shadow the SDK"));
    }
    findings
}
