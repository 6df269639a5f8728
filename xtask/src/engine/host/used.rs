//! The machine's files that a build was seen to use. A stored build counts only while they stay
//! the same, so a tool or a header that no recipe names is as good as in the key.

use super::view::View;
use crate::base::digest::{Digest, Stamp};
use crate::base::files;
use crate::base::sync::locked;
use crate::sys::cache::{Area, Cache};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const ABSENT: &str = "absent";
const PRESENT: &str = "present";
/// These only say how to find libraries, or how to show text and times.
const IGNORED: [&str; 6] = [
    "/etc/",
    "/locale",
    "/gconv/",
    "/zoneinfo/",
    "/terminfo/",
    "/__pycache__/",
];

/// The hashes of the machine's files, each with the stamp that the file had. Read on first use.
static HASHES: Mutex<Option<BTreeMap<String, (Digest, Digest)>>> = Mutex::new(None);

/// How much of a file a build depended on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    /// It only asked whether there is such a program.
    Sought,
    Read,
    Run,
}

/// For each path, its hash, or whether it was there.
pub type MachineFiles = BTreeMap<String, String>;

/// The present state of those files in `needs` that can change what a build gives.
pub fn describe(
    cache: &Cache,
    view: &View,
    is_sandboxed: bool,
    needs: &BTreeMap<String, Need>,
) -> MachineFiles {
    let mut wanted = Vec::new();
    for (name, need) in needs {
        let path = Path::new(name);
        let real = path.canonicalize().unwrap_or(path.to_owned());
        let is_in_view = view.objection(&real).is_none();
        // Ninja, like the number of jobs, decides only when things are done.
        let is_ignored = path.ends_with("ninja") || IGNORED.iter().any(|part| name.contains(part));
        if !is_ignored && !real.is_dir() && (is_in_view || (*need == Need::Run && !is_sandboxed)) {
            wanted.push((name, *need != Need::Sought));
        }
    }
    states(cache, wanted)
}

/// The machine's files at one moment. Most builds use the same ones, and each is looked at once.
#[derive(Default)]
pub struct Snapshot {
    /// The files that were found as some build recorded them.
    unchanged: HashMap<String, String>,
}

impl Snapshot {
    /// The first of `recorded` that is different now, if any is.
    pub fn first_change(&mut self, cache: &Cache, recorded: &MachineFiles) -> Option<String> {
        let mut wanted = Vec::new();
        for (path, state) in recorded {
            if self.unchanged.get(path) != Some(state) {
                wanted.push((path, state != ABSENT && state != PRESENT));
            }
        }

        for (path, state) in states(cache, wanted) {
            let verb = match (recorded[&path].as_str(), state.as_str()) {
                (before, now) if before == now => {
                    self.unchanged.insert(path, state);
                    continue;
                }
                (ABSENT, _) => "has appeared",
                (_, ABSENT) => "is gone",
                _ => "changed",
            };
            return Some(format!("the machine's {path} {verb}"));
        }
        None
    }
}

fn notes_file(cache: &Cache) -> PathBuf {
    cache.area(Area::Notes).join("machine.json")
}

/// The state of each path: its hash if that is wanted, and else whether it is there.
fn states(cache: &Cache, wanted: Vec<(&String, bool)>) -> MachineFiles {
    let mut states = MachineFiles::new();
    if wanted.is_empty() {
        return states;
    }
    let mut hashes = locked(&HASHES);
    let hashes =
        hashes.get_or_insert_with(|| files::read_json(&notes_file(cache)).unwrap_or_default());

    let mut has_learnt = false;
    for (name, wants_hash) in wanted {
        let path = Path::new(name);
        let state = match path.metadata() {
            Err(_) => ABSENT.to_owned(),
            Ok(metadata) if !wants_hash || !metadata.is_file() => PRESENT.to_owned(),
            Ok(metadata) => {
                let mut stamp = Stamp::default();
                stamp.add(path, &metadata);
                let stamp = stamp.finish();
                if hashes.get(name).is_none_or(|(known, _)| *known != stamp) {
                    hashes.insert(
                        name.clone(),
                        (stamp, Digest::of_file(path).unwrap_or_default()),
                    );
                    has_learnt = true;
                }
                hashes[name].1.to_string()
            }
        };
        states.insert(name.clone(), state);
    }

    if has_learnt && let Ok(bytes) = serde_json::to_vec(hashes) {
        // Without the notes, the next run only takes longer.
        files::write_atomically(&notes_file(cache), bytes).ok();
    }
    states
}
