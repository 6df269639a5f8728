//! Which folder `build` puts the SDK in, and what the user is told about the SDK that was there.

use super::request::SelectionArgs;
use crate::base::digest::Digest;
use crate::base::events::Ui;
use crate::engine::plan::Plan;
use crate::engine::sdk::manifest;
use crate::engine::sdk::name::{MAX_NAME_BYTES, shortened};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A longer list of components and sets is hashed, to keep the folder's name within its limit.
const MAX_SUFFIX_BYTES: usize = 48;

/// The folder for the SDK of `plan`: `chosen`, or else one in `out` for the targets in `label`.
///
/// A build of named components or sets never takes anything away from the default folder's SDK.
pub fn choose(
    chosen: Option<&Path>,
    out: &Path,
    label: &str,
    selection: &SelectionArgs,
    plan: &Plan,
    ui: &Ui,
) -> PathBuf {
    let in_out = |name: String| out.join(shortened(&name, MAX_NAME_BYTES));
    let default = in_out(format!("sdk-{label}"));
    let folder = chosen.unwrap_or(&default);
    let lost = components_lost(folder, plan).join(", ");
    if lost.is_empty() {
        return folder.to_owned();
    }

    let named: BTreeSet<&str> = (selection.sets.iter())
        .chain(&selection.components)
        .map(String::as_str)
        .collect();
    let shown = folder.display();
    if chosen.is_some() || named.is_empty() {
        ui.warn(format!("the SDK in {shown} will no longer have {lost}"));
        return folder.to_owned();
    }

    let beside = in_out(format!("sdk-{label}-{}", suffix(named)));
    ui.note(format!(
        "{shown} is left as it is, since it would lose {lost}\n\
         this SDK goes to {}; `--out {shown}` replaces that one instead",
        beside.display()
    ));
    beside
}

/// The components that the SDK in `folder` has, and that of `plan` would not.
fn components_lost(folder: &Path, plan: &Plan) -> Vec<String> {
    let stays = |name: &str| (plan.steps.iter()).any(|step| step.in_sdk && step.name() == name);
    let mut names = manifest::components_in(folder).unwrap_or_default();
    names.retain(|name| !stays(name));
    names
}

/// The names as a part of a file name.
fn suffix(names: BTreeSet<&str>) -> String {
    let joined = Vec::from_iter(names).join("_");
    if joined.len() > MAX_SUFFIX_BYTES || joined.contains(['/', ':']) {
        return Digest::of(joined.as_bytes()).short();
    }
    joined
}
