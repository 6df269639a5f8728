//! Descriptions of the machines that fill a remote cache. A key holds the identities of the host
//! tools, so these are what another machine needs to work out the same keys.

use super::{FOLDER, MAX_RECORD_BYTES, Remote, signed};
use crate::base::digest::Digest;
use crate::base::events::Ui;
use crate::base::files;
use crate::base::text::FormatVersion;
use crate::engine::host::Host;
use crate::engine::host::installed::Installed;
use crate::engine::plan::spec::Spec;
use crate::sys::cache::{Area, Cache};
use crate::sys::signing::SecretKey;
use crate::sys::storage::Storage;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Each costs a few requests for every component that has to be built.
const MOST_HOSTS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
struct List {
    format: FormatVersion,
    /// The one that last pushed comes first.
    hosts: Vec<Description>,
}

/// What one machine puts into its keys.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub sandboxed: bool,
    tools: BTreeMap<String, Digest>,
    /// The components that were copied from the machine, such as its LLVM.
    borrowed: BTreeMap<String, Borrowed>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Borrowed {
    version: String,
    identity: Digest,
    processors: Option<BTreeSet<String>>,
}

fn path() -> String {
    format!("{FOLDER}/hosts")
}

impl Description {
    fn of(host: &Host, sandboxed: bool) -> Self {
        let borrowed = |installed: &Installed| Borrowed {
            version: installed.version.clone(),
            identity: installed.identity,
            processors: installed.processors.clone(),
        };
        Self {
            sandboxed,
            tools: host
                .tools
                .iter()
                .map(|(name, tool)| (name.clone(), tool.identity))
                .collect(),
            borrowed: host
                .installed
                .iter()
                .map(|(name, installed)| (name.clone(), borrowed(installed)))
                .collect(),
        }
    }

    /// Whether both may describe the same machine.
    ///
    /// A run describes only the tools that it needed, so one machine gives many descriptions.
    fn agrees_with(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(one: &BTreeMap<String, T>, other: &BTreeMap<String, T>) -> bool {
            one.iter()
                .all(|(name, value)| other.get(name).is_none_or(|theirs| theirs == value))
        }
        self.sandboxed == other.sandboxed
            && agree(&self.tools, &other.tools)
            && agree(&self.borrowed, &other.borrowed)
    }

    /// What `Spec::host` is on the described machine, if that has all of the step's tools.
    pub fn identities(&self, spec: &Spec, host: &Host) -> Option<BTreeMap<String, Digest>> {
        let mut identities = spec.host.clone();
        if spec.pinned.is_some() {
            return Some(identities);
        }
        for name in &host.needs.get(&spec.name)?.in_key {
            identities.insert(name.clone(), *self.tools.get(name)?);
        }
        Some(identities)
    }

    /// Enough of a borrowed component to plan with. It has no files on this machine.
    pub fn installed(&self, name: &str) -> Option<Installed> {
        let Borrowed {
            version,
            identity,
            processors,
        } = self.borrowed.get(name)?.clone();
        Some(Installed {
            prefix: PathBuf::new(),
            version,
            identity,
            shipped: Vec::new(),
            libraries: BTreeMap::new(),
            processors,
        })
    }
}

impl Remote {
    /// The machines that the remote cache describes.
    ///
    /// The last list that was read stands in when the remote cache cannot be reached, so that
    /// the builds which were pulled are still found.
    pub(super) fn published_hosts(&self, cache: &Cache, ui: &Ui) -> Vec<Description> {
        let copy = cache
            .area(Area::Notes)
            .join(format!("hosts-{}", Digest::of(&self.name).short()));
        let open = |bytes: &[u8]| signed::open::<List>(&path(), bytes, &self.keys);
        if let Some(bytes) = self.read(&path(), ui) {
            match open(&bytes) {
                Ok(list) => {
                    files::write_atomically(&copy, bytes).ok();
                    return list.hosts;
                }
                Err(error) => ui.warn(format!("not using {}/{}: {error:#}", self.name, path())),
            }
        }

        let last_read = std::fs::read(&copy)
            .ok()
            .and_then(|bytes| open(&bytes).ok());
        last_read.unwrap_or_default().hosts
    }

    /// Puts this machine at the head of the list.
    pub(super) fn publish_host(
        &self,
        storage: &Storage,
        signer: &SecretKey,
        host: &Host,
        sandboxed: bool,
    ) -> Result<()> {
        let ours = Description::of(host, sandboxed);
        // Most runs change nothing, and need not wait for their turn.
        if self.updated_list(storage, &ours)?.is_none() {
            return Ok(());
        }

        storage.exclusively(
            || {},
            |is_our_turn| {
                let Some(list) = self.updated_list(storage, &ours)? else {
                    return Ok(());
                };
                is_our_turn()?;
                storage.write(&path(), &signed::seal(&path(), &list, signer)?)
            },
        )
    }

    /// The published list with `ours` at its head. `None` if the list is right as it is.
    fn updated_list(&self, storage: &Storage, ours: &Description) -> Result<Option<List>> {
        let bytes = storage.read(&path(), MAX_RECORD_BYTES)?;
        let old: List = bytes
            .and_then(|bytes| signed::open(&path(), &bytes, &self.keys).ok())
            .unwrap_or_default();

        let mut hosts = old.hosts.clone();
        let mut ours = ours.clone();
        if let Some(position) = hosts.iter().position(|known| known.agrees_with(&ours)) {
            let known = hosts.remove(position);
            ours.tools.extend(known.tools);
            ours.borrowed.extend(known.borrowed);
        }
        hosts.insert(0, ours);
        hosts.truncate(MOST_HOSTS);

        if hosts == old.hosts {
            return Ok(None);
        }
        Ok(Some(List {
            format: FormatVersion,
            hosts,
        }))
    }
}
