//! Whether a binary finds its libraries inside the SDK, wherever that is and whatever is set.

use crate::base::paths;
use crate::base::tree::{Node, Tree};
use crate::sys::elf::{self, Dynamic};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Where `path` leads in `tree`, following links. `None` if nowhere, or out of the tree.
pub fn resolve(tree: &Tree, path: &Path) -> Option<PathBuf> {
    let mut pending: Vec<Component> = path.components().rev().collect();
    let mut reached = PathBuf::new();
    let mut links = 0;
    while let Some(part) = pending.pop() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                if !reached.pop() {
                    return None;
                }
            }
            Component::Normal(name) => {
                reached.push(name);
                let key = reached.to_str()?;

                match tree.get(key) {
                    Some(Node::Link(target)) if links < MAX_LINKS => {
                        links += 1;
                        reached.pop();
                        pending.extend(Path::new(target).components().rev());
                    }
                    Some(Node::Link(_)) => return None,
                    Some(_) => {}
                    None if has_entries_below(tree, key) => {}
                    None => return None,
                }
            }
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(reached)
}

/// Whether `folder` exists by implication, as a tree lists only the folders that are empty.
fn has_entries_below(tree: &Tree, folder: &str) -> bool {
    let below = format!("{folder}/");
    let next = tree.range(below.clone()..).next();
    next.is_some_and(|(path, _)| path.starts_with(&below))
}

/// The rest of a run path that starts at its binary's folder.
pub fn from_origin(run_path: &str) -> Option<&str> {
    (run_path.strip_prefix("$ORIGIN")).or(run_path.strip_prefix("${ORIGIN}"))
}

/// The fault of any other run path.
pub fn not_from_origin(path: &str, run_path: &str) -> String {
    format!(
        "{path}: the run path `{run_path}` is not relative to $ORIGIN; stop the \
         project from adding it, with a define or a patch"
    )
}

/// The libraries that a binary needs, and may not take from the machine.
pub fn needed_from_sdk<'a>(dynamic: &'a Dynamic, system_libs: &[String]) -> Vec<&'a String> {
    let is_ours = |name: &&String| !elf::is_system_library(name) && !system_libs.contains(name);
    dynamic.needed.iter().filter(is_ours).collect()
}

/// Why the binary at `path` in `tree` would not load its libraries from the SDK.
///
/// `provider` names the declared dependency that holds a library, if one does.
pub fn faults<'a>(
    path: &str,
    dynamic: &Dynamic,
    tree: &Tree,
    system_libs: &[String],
    provider: &dyn Fn(&str) -> Option<&'a str>,
) -> Vec<String> {
    let mut faults = Vec::new();
    let mut folders = Vec::new();
    for run_path in &dynamic.run_paths {
        match from_origin(run_path) {
            Some(rest) => folders.push(paths::parent(path).join(rest.trim_start_matches('/'))),
            None => faults.push(not_from_origin(path, run_path)),
        }
    }

    let from_sdk = needed_from_sdk(dynamic, system_libs);
    if dynamic.is_overridable && !from_sdk.is_empty() {
        faults.push(format!(
            "{path}: it has DT_RUNPATH, so LD_LIBRARY_PATH can displace its \
             libraries; link it with --disable-new-dtags"
        ));
    }

    for library in from_sdk {
        let is_found = folders
            .iter()
            .any(|folder| resolve(tree, &folder.join(library)).is_some());
        if !is_found {
            let advice = advice_for_missing(path, library, tree, provider(library));
            faults.push(format!("{path}: it needs {library}, {advice}"));
        }
    }
    faults
}

/// Where `library` is, if anywhere, and how the binary at `path` can get it.
fn advice_for_missing(path: &str, library: &str, tree: &Tree, provider: Option<&str>) -> String {
    if let Some(other) = tree.keys().find(|other| paths::file_name(other) == library) {
        let way = paths::relative(paths::parent(path), paths::parent(other));
        return format!(
            "which its run paths do not reach; add \"$ORIGIN/{}\" to `run-paths`",
            way.display()
        );
    }

    match provider {
        Some(name) => {
            format!("from `{name}`, which does not go into the SDK; list that under `depends`")
        }
        None => "which no declared dependency provides; list its component under \
     `depends`, or the library under `system-libs`"
            .to_owned(),
    }
}

/// A fault for each symbol version that the binary needs and that is past the limit of its family.
pub fn too_new(path: &str, dynamic: &Dynamic, limits: &BTreeMap<String, String>) -> Vec<String> {
    let mut raised = limits.clone();
    dynamic.raise_floors(&mut raised);
    let mut faults = Vec::new();
    for (family, limit) in limits {
        let needed = &raised[family];
        if needed != limit {
            faults.push(format!(
                "{path}: it needs {family} {needed}, and the manifest's `runs-on` \
                 promises {limit}; \
                 stop the project from dropping Quarry's linker flags, \
                 or from naming that library itself"
            ));
        }
    }
    faults
}
