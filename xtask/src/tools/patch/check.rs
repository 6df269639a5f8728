//! Tries a queue on its source in every combination that its guards give, compiling nothing.

use super::git::Git;
use super::{Sources, header};
use crate::model::gfx::{self, Target};
use crate::model::project::Component;
use crate::model::project::queue::{Patch, Queue};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

/// Mixed selections double with each independent guard. Those of the fewest targets come first.
const MOST_COMBINATIONS: usize = 256;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(into = "&'static str")]
pub enum Status {
    Applies,
    Blocked,
    Upstream,
    Conflicts,
    Unlisted,
}

impl From<Status> for &'static str {
    fn from(status: Status) -> Self {
        match status {
            Status::Applies => "applies",
            Status::Blocked => "blocked",
            Status::Upstream => "upstream",
            Status::Conflicts => "conflicts",
            Status::Unlisted => "unlisted",
        }
    }
}

/// The worst that became of a patch in any combination.
#[derive(serde::Serialize)]
pub struct Finding {
    pub component: String,
    pub name: String,
    pub status: Status,
    pub detail: String,
    /// The smallest selection that shows it. Empty for a target that no guard names.
    pub targets: Vec<Target>,
}

impl Finding {
    pub fn is_fault(&self) -> bool {
        self.status != Status::Applies
    }

    pub fn explanation(&self) -> String {
        match &self.targets[..] {
            [] => self.detail.clone(),
            targets => format!("for {}: {}", gfx::join(targets, ","), self.detail),
        }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "patches/{}/{}: {}",
            self.component,
            self.name,
            self.explanation()
        )
    }
}

/// A selection of targets for each distinct list of patches that a build can get.
fn combinations(queue: &Queue) -> Vec<(Vec<Target>, Vec<Patch>)> {
    let named: BTreeSet<&Target> = queue
        .patches
        .iter()
        .flat_map(|patch| &patch.targets)
        .collect();
    let mut found = vec![(Vec::new(), queue.select(&[]).unwrap_or_default())];
    let mut seen = HashSet::new();
    let mut next = 0;
    while next < found.len() && found.len() <= MOST_COMBINATIONS {
        let (targets, patches) = &found[next];
        let lines = |patches: &[Patch]| {
            patches
                .iter()
                .map(|patch| patch.entry.line)
                .collect::<Vec<_>>()
        };
        seen.insert(lines(patches));
        let start = targets.clone();
        for target in &named {
            let wider = [&start[..], &[(*target).clone()]].concat();
            // A selection that `#exclusive` forbids is no combination.
            if let Some(patches) = queue
                .select(&wider)
                .ok()
                .filter(|patches| seen.insert(lines(patches)))
            {
                found.push((wider, patches));
            }
        }
        next += 1;
    }
    found
}

/// Checks a queue against the component's pin.
pub fn on_pin(sources: &Sources, component: &Component, queue: &Queue) -> Result<Vec<Finding>> {
    if queue.patches.is_empty() {
        return Ok(Vec::new());
    }
    let source = sources.pristine(component)?;
    let (git, base) = Git::create(sources.cache, &source.path)?;
    on_tree(sources, &git, &base, &component.name, queue)
}

pub fn on_tree(
    sources: &Sources,
    git: &Git,
    base: &str,
    component: &str,
    queue: &Queue,
) -> Result<Vec<Finding>> {
    let combinations = combinations(queue);
    if combinations.len() > MOST_COMBINATIONS {
        let count = combinations.len();
        sources.ui.warn(format!(
            "{component}: trying only the {count} combinations with the fewest targets"
        ));
    }
    let mut worst = HashMap::new();
    for (targets, patches) in &combinations {
        for (patch, (status, detail)) in patches.iter().zip(try_in_order(git, base, patches)?) {
            let name = &patch.entry.name;
            if worst
                .get(name)
                .is_none_or(|known: &Finding| known.status < status)
            {
                let targets = if status == Status::Applies {
                    Vec::new()
                } else {
                    targets.clone()
                };
                worst.insert(
                    name,
                    Finding {
                        component: component.into(),
                        name: name.clone(),
                        status,
                        detail,
                        targets,
                    },
                );
            }
        }
    }
    Ok(queue
        .patches
        .iter()
        .filter_map(|patch| worst.remove(&patch.entry.name))
        .collect())
}

fn try_in_order(git: &Git, base: &str, patches: &[Patch]) -> Result<Vec<(Status, String)>> {
    let mut tree = base.to_owned();
    let mut results = Vec::new();
    // The files that lack a change, each with the patch that failed to make it.
    let mut unpatched: HashMap<String, &str> = HashMap::new();
    while let Some(patch) = patches.get(results.len()) {
        let conflict = match git.apply(&tree, patch)? {
            Ok(patched) => {
                tree = patched;
                results.push((Status::Applies, String::new()));
                continue;
            }
            Err(conflict) => conflict,
        };
        if let held @ 1.. = git.holds(&tree, &patches[results.len()..])? {
            results.extend(vec![
                (Status::Upstream, "already upstream".to_owned());
                held
            ]);
            continue;
        }
        let files = git.files_of(patch)?;
        results.push(match files.iter().find_map(|file| unpatched.get(file)) {
            Some(earlier) => (Status::Blocked, format!("blocked by {earlier}")),
            None => (Status::Conflicts, conflict),
        });
        for file in files {
            unpatched.entry(file).or_insert(&patch.entry.name);
        }
    }
    Ok(results)
}

/// The patch files in `folder` that `patches` does not name.
pub fn unlisted(folder: &Path, patches: &[Patch]) -> Vec<Finding> {
    let is_patch = |path: &Path| {
        path.extension()
            .is_some_and(|it| it == "patch" || it == "diff")
            || std::fs::read(path).is_ok_and(|bytes| !header::split(&bytes).1.is_empty())
    };
    let walk = walkdir::WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    let visible =
        walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let finding = |entry: walkdir::DirEntry| {
        let name = entry
            .path()
            .strip_prefix(folder)
            .ok()?
            .to_string_lossy()
            .into_owned();
        let is_backup = name.ends_with('~');
        let is_listed = patches.iter().any(|patch| patch.entry.name == name);
        (entry.path().is_file() && !is_listed && !is_backup && is_patch(entry.path())).then(|| {
            Finding {
                component: crate::base::paths::file_name(folder).into_owned(),
                name,
                status: Status::Unlisted,
                detail: "no series names it".to_owned(),
                targets: Vec::new(),
            }
        })
    };
    visible.flatten().filter_map(finding).collect()
}
