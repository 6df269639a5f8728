//! The variables that put an SDK first, and the two files that set them: `env.sh` and the
//! modulefile.

use crate::base::paths::InnerPath;
use anyhow::Result;
use std::collections::BTreeMap;

const ENV_SCRIPT: &str = include_str!("../../../data/env.sh");
const ENV_SCRIPT_MARK: &str = "# @CHANGES@\n";

/// The folder of an SDK to give to `module use`.
pub const MODULEFILES: &str = "share/modulefiles";
/// The name to give to `module load`.
pub const MODULE: &str = "rocm";
/// Names the top of the SDK.
pub const ROOT_VARIABLE: &str = "ROCM_PATH";
/// These would send hipcc and hiprtc to another ROCm.
pub const CLEARED_VARIABLES: [&str; 3] = ["HIP_PATH", "HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH"];
const STANDARD_PATHS: [(&str, &str); 3] = [
    ("PATH", "bin"),
    ("CMAKE_PREFIX_PATH", ""),
    ("PKG_CONFIG_PATH", "lib/pkgconfig"),
];

/// For each variable, the folders of the SDK that go at the start of its list.
pub type SearchPaths = BTreeMap<String, Vec<String>>;

/// The paths of every SDK, and after them those that recipes export.
pub fn search_paths<'a>(exports: impl Iterator<Item = (&'a str, &'a InnerPath)>) -> SearchPaths {
    let exports = exports.map(|(name, path)| (name, path.as_str()));
    let mut paths = SearchPaths::new();
    for (name, path) in STANDARD_PATHS.into_iter().chain(exports) {
        let list = paths.entry(name.to_owned()).or_default();
        if !list.iter().any(|known| known == path) {
            list.push(path.to_owned());
        }
    }
    paths
}

/// Each variable and folder, in the order to put them first in.
fn prepends(paths: &SearchPaths) -> impl Iterator<Item = (&String, &String)> {
    paths
        .iter()
        .flat_map(|(name, list)| list.iter().rev().map(move |path| (name, path)))
}

/// The text of `env.sh`.
pub fn env_script(paths: &SearchPaths) -> Result<String> {
    let mut changes = format!("quarry_replace {ROOT_VARIABLE} \"$quarry_sdk\"\n");
    for name in CLEARED_VARIABLES {
        changes += &format!("quarry_replace {name}\n");
    }
    for (name, path) in prepends(paths) {
        let words = shlex::try_join(["quarry_prepend", name, path])?;
        changes += &format!("{words}\n");
    }
    Ok(ENV_SCRIPT.replace(ENV_SCRIPT_MARK, &changes))
}

/// The modulefile's path in an SDK, which is also the module's name and version.
pub fn modulefile_path(version: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
    let version = version.replace(|c| !is_plain(c), "_");
    // A module whose version starts with a dot is hidden.
    match version.trim_start_matches('.') {
        "" => format!("{MODULEFILES}/{MODULE}/0"),
        version => format!("{MODULEFILES}/{MODULE}/{version}"),
    }
}

/// The modulefile. It is in Tcl, which both Lmod and Environment Modules read.
pub fn modulefile(summary: &str, paths: &SearchPaths) -> String {
    let mut text = format!(
        "#%Module1.0
module-whatis \"{summary}\"
conflict {MODULE}

# The SDK is wherever this file really is. Tcl resolves every link in a path but its last part.
set this [file dirname [file normalize $ModulesCurrentModulefile/_]]
set root [file dirname [file dirname [file dirname [file dirname $this]]]]

setenv {ROOT_VARIABLE} $root
",
        summary = tcl_text(summary)
    );
    for name in CLEARED_VARIABLES {
        text += &format!("unsetenv {name}\n");
    }
    for (name, path) in prepends(paths) {
        let slash = if path.is_empty() { "" } else { "/" };
        text += &format!("prepend-path {name} \"$root{slash}{}\"\n", tcl_text(path));
    }
    text
}

/// Escapes text for use between double quotes in Tcl.
fn tcl_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' | '"' | '$' | '[' | ']' | '{' | '}' => escaped.extend(['\\', c]),
            _ if c.is_control() => escaped += &format!("\\u{:04x}", u32::from(c)),
            _ => escaped.push(c),
        }
    }
    escaped
}
