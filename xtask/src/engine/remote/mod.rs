//! The remote cache, through which machines share builds.
//!
//! Nothing that goes wrong with a remote cache fails a build; it costs a warning and a compile.

pub mod hosts;
mod pull;
pub mod push;
mod signed;
mod system_versions;

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::size::MIB;
use crate::base::text::FormatVersion;
use crate::sys::cache::Cache;
use crate::sys::cache::store::Output;
use crate::sys::signing::{PublicKey, SecretKey};
use crate::sys::storage::{Address, Storage};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

const FOLDER: &str = "cache-v1";
/// A record lists every file of a build.
const MAX_RECORD_BYTES: u64 = 256 * MIB;

/// How the user wants a remote cache to be used.
pub struct RemoteSettings {
    pub address: Address,
    /// Each is a minisign key, or the file that holds one.
    pub public_keys: Vec<String>,
    /// Also take builds that were made with other machines' host tools.
    pub accept_hosts: bool,
    pub push: bool,
    pub sign_key: Option<PathBuf>,
}

/// An open remote cache.
pub struct Remote {
    /// `None` if it may not be reached.
    storage: Option<Storage>,
    /// The address, as it may be shown.
    name: String,
    keys: Vec<PublicKey>,
    /// Set if builds are to be pushed.
    signer: Option<SecretKey>,
    pub accepts_hosts: bool,
    needs_sandbox: bool,
    /// Set at the first failure, so that a dead server is waited for once.
    is_down: AtomicBool,
    seen: Mutex<Seen>,
}

/// What this run has learnt of the remote cache.
#[derive(Default)]
struct Seen {
    /// The machines whose builds are accepted, the newest first.
    hosts: Vec<hosts::Description>,
    /// By key; `None` where there is nothing to use.
    records: BTreeMap<Digest, Option<Arc<Record>>>,
    /// The keys whose archives turned out to be missing or damaged.
    spoiled: BTreeSet<Digest>,
    pulled: BTreeSet<Digest>,
    offered: Option<system_versions::Versions>,
}

/// The signed link from a key to the archive of its files.
#[derive(Serialize, Deserialize)]
pub struct Record {
    format: FormatVersion,
    inputs: serde_json::Value,
    pub output: Output,
    sha256: Digest,
    size: u64,
}

fn record_path(name: &str, key: Digest) -> String {
    format!("{FOLDER}/builds/{name}/{key}")
}

fn archive_path(sha256: Digest) -> String {
    format!("{FOLDER}/archives/{sha256}.tar.zst")
}

impl Remote {
    /// With `needs_sandbox`, no build is accepted that was made without one.
    pub fn open(
        settings: &RemoteSettings,
        offline: bool,
        needs_sandbox: bool,
        cache: &Cache,
        ui: &Ui,
    ) -> Result<Self> {
        let address = &settings.address;
        let mut keys = settings
            .public_keys
            .iter()
            .map(|key| PublicKey::load(key))
            .collect::<Result<Vec<_>>>()?;
        let mut signer = settings
            .sign_key
            .as_deref()
            .map(SecretKey::load)
            .transpose()?;
        keys.extend(signer.as_ref().map(|signer| signer.public.clone()));
        if keys.is_empty() {
            bail!(
                Problem::new(format!(
                    "no key is given to check the builds in {address} with"
                ))
                .help("pass `--public-key KEY`, or set QUARRY_REMOTE_CACHE_KEY")
                .wrong_call()
            );
        }
        let storage = if offline && !address.is_local() {
            ui.note(format!(
                "not using the remote cache {address}, because of `--offline`"
            ));
            None
        } else {
            let unusable = |error: &_| {
                ui.warn(format!(
                    "going on without the remote cache {address}: {error:#}"
                ))
            };
            Storage::open(address).inspect_err(unusable).ok()
        };
        if settings.push && !address.is_writable() {
            ui.warn(format!(
                "nothing is pushed: {address} can only be read; push to a folder or to s3://BUCKET"
            ));
        }
        signer.take_if(|_| !settings.push || !address.is_writable() || storage.is_none());
        let remote = Self {
            storage,
            name: address.to_string(),
            keys,
            signer,
            accepts_hosts: settings.accept_hosts,
            needs_sandbox,
            is_down: false.into(),
            seen: Mutex::default(),
        };
        remote.look_again(cache, ui);
        if remote.accepts_hosts && remote.storage().is_some() && remote.hosts().is_empty() {
            ui.warn(format!(
                "{address} describes no host whose builds can be accepted"
            ));
        }
        Ok(remote)
    }

    /// Forgets what was absent, which another machine may have pushed since.
    pub fn look_again(&self, cache: &Cache, ui: &Ui) {
        let mut hosts = if self.accepts_hosts {
            self.published_hosts(cache, ui)
        } else {
            Vec::new()
        };
        hosts.retain(|host| host.sandboxed || !self.needs_sandbox);
        let mut seen = crate::base::sync::locked(&self.seen);
        seen.hosts = hosts;
        seen.records.retain(|_, record| record.is_some());
    }

    pub fn hosts(&self) -> Vec<hosts::Description> {
        crate::base::sync::locked(&self.seen).hosts.clone()
    }

    pub fn is_reachable(&self) -> bool {
        self.storage().is_some()
    }

    /// Whether this run took the build with `key` from here.
    pub fn was_pulled(&self, key: Digest) -> bool {
        crate::base::sync::locked(&self.seen).pulled.contains(&key)
    }

    fn storage(&self) -> Option<&Storage> {
        self.storage
            .as_ref()
            .filter(|_| !self.is_down.load(Ordering::Relaxed))
    }

    fn read(&self, path: &str, ui: &Ui) -> Option<Vec<u8>> {
        self.storage()?
            .read(path, MAX_RECORD_BYTES)
            .unwrap_or_else(|error| {
                if !self.is_down.swap(true, Ordering::Relaxed) {
                    ui.warn(format!("going on without the remote cache: {error:#}"));
                }
                None
            })
    }

    fn open_record(&self, name: &str, key: Digest, bytes: &[u8]) -> Result<Record> {
        let record: Record = signed::open(&record_path(name, key), bytes, &self.keys)?;
        ensure!(
            Digest::of_json(&record.inputs)? == key,
            "it describes another build"
        );
        Ok(record)
    }
}
