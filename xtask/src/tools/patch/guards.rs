//! Reads and changes guards, and works out which GPUs a change reaches.

use super::diff::{self, ChangedLine};
use crate::base::error::Problem;
use crate::model::gfx::{GpuTable, Target};
use crate::model::project::queue::Patch;
use std::collections::{BTreeSet, HashMap, HashSet};

const EXCLUSIVE: &str = "exclusive";
/// What a trailer holds for a patch with no guard.
pub const ALL: &str = "all";

/// Reads a list of GPUs as a trailer or `--gfx` has it. Returns what `Entry::guard_words` would.
pub fn parse(gpus: &GpuTable, typed: &str) -> Result<Vec<String>, Problem> {
    let mut list = String::new();
    let (mut is_exclusive, mut is_for_all) = (false, false);
    for entry in typed.split([',', ';']) {
        for word in entry.split_whitespace() {
            let word = word.trim_start_matches(['#', '+']);
            match word.to_ascii_lowercase().as_str() {
                EXCLUSIVE => is_exclusive = true,
                ALL => is_for_all = true,
                _ => list += &format!(" {word}"),
            }
        }
        list.push(',');
    }

    let mut words = Vec::new();
    for name in gpus.resolve(&list, &mut Vec::new())? {
        gpus.expand(&name)?;
        if !words.contains(&name) {
            words.push(name);
        }
    }
    if is_for_all && !words.is_empty() {
        return Err(
            Problem::new(format!("`{ALL}` stands beside {}", words.join(", ")))
                .help("keep either it or the targets"),
        );
    }
    if is_exclusive && words.is_empty() {
        return Err(Problem::new(format!("`{EXCLUSIVE}` needs a guard"))
            .help("add the targets that the patch is for"));
    }
    if is_exclusive {
        words.push(EXCLUSIVE.to_owned());
    }
    Ok(words)
}

/// Gives `patch` the guards in `words`, which `parse` has checked.
pub fn set(gpus: &GpuTable, patch: &mut Patch, words: &[String]) -> Result<(), Problem> {
    patch.entry.exclusive = words.iter().any(|word| word == EXCLUSIVE);
    patch.entry.guards.clear();
    patch.targets.clear();
    for word in words.iter().filter(|word| *word != EXCLUSIVE) {
        if !patch.entry.guards.contains(word) {
            patch.entry.guards.push(word.clone());
            patch.targets.extend(gpus.expand(word)?);
        }
    }
    Ok(())
}

/// Whether two lists of guards are the same, in any order.
pub fn are_same(one: &[String], other: &[String]) -> bool {
    BTreeSet::from_iter(one) == BTreeSet::from_iter(other)
}

/// The guards of `patch`, for a message.
pub fn describe(patch: &Patch) -> String {
    if patch.is_guarded() {
        patch.entry.guard_words().join(" ")
    } else {
        ALL.to_owned()
    }
}

/// The targets that get `patch` and not `other`. `None` is a patch that does not exist.
pub fn only_in(gpus: &GpuTable, patch: Option<&Patch>, other: Option<&Patch>) -> Vec<Target> {
    let Some(patch) = patch else {
        return Vec::new();
    };
    let mut targets = BTreeSet::from_iter(patch.targets.iter().cloned());
    if !patch.is_guarded() {
        targets.extend(gpus.processors().map(Target::plain));
    }
    targets.retain(|target| !other.is_some_and(|other| other.is_for(target)));
    targets.into_iter().collect()
}

/// One patch before and after a command. Either may not exist.
pub type BeforeAndAfter<'a> = (Option<&'a Patch>, Option<&'a Patch>);

/// Each pair of patches for different GPUs, of which the second has taken a change from the first.
pub fn moved_changes<'a>(
    gpus: &GpuTable,
    patches: &[BeforeAndAfter<'a>],
) -> Vec<(&'a Patch, &'a Patch)> {
    let lines = |patch: Option<&Patch>| patch.map(diff::changed_lines).unwrap_or_default();
    let mut lost_by: HashMap<ChangedLine, &Patch> = HashMap::new();
    let mut takers: Vec<(&Patch, HashSet<ChangedLine>)> = Vec::new();
    for &(before, after) in patches {
        if before.map(|patch| patch.sha256) == after.map(|patch| patch.sha256) {
            continue;
        }
        let (old, new) = (lines(before), lines(after));
        if let Some(before) = before {
            lost_by.extend(old.difference(&new).map(|line| (line.clone(), before)));
        }
        takers.extend(after.map(|after| (after, &new - &old)));
    }

    let differ = |one: &Patch, other: &Patch| {
        !only_in(gpus, Some(one), Some(other)).is_empty()
            || !only_in(gpus, Some(other), Some(one)).is_empty()
    };
    let mut moves = Vec::new();
    for (taker, taken) in takers {
        let mut givers: Vec<&Patch> = (taken.iter())
            .filter_map(|line| lost_by.get(line).copied())
            .collect();
        givers.sort_by_key(|giver| &giver.entry.name);
        givers.dedup_by_key(|giver| &giver.entry.name);
        givers.retain(|giver| differ(giver, taker));
        moves.extend(givers.into_iter().map(|giver| (giver, taker)));
    }
    moves
}
