//! Finds builds in the remote cache, and brings them into the store.

use super::{Record, Remote, archive_path, record_path, system_versions};
use crate::base::digest::Digest;
use crate::base::events::{Event, Ui};
use crate::base::size::Size;
use crate::base::tree;
use crate::engine::host::Host;
use crate::engine::plan::inputs::{Inputs, Products};
use crate::engine::plan::{Plan, Step};
use crate::engine::schedule::forecast::{Built, Forecast, forecast};
use crate::sys::archive;
use crate::sys::cache::Cache;
use crate::sys::cache::store::Lookup;
use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use std::sync::{Arc, Mutex};

const PARALLEL_PULLS: usize = 4;

/// The places where a step's result may be.
#[derive(Clone, Copy)]
pub struct Finder<'a> {
    pub cache: &'a Cache,
    pub remote: Option<&'a Remote>,
    pub host: &'a Host,
    pub ui: &'a Ui,
}

impl Finder<'_> {
    /// Reads records from the remote cache, but no archive.
    pub fn forecast(&self, step: &Step, inputs: &Inputs) -> Result<Forecast> {
        let local = || Forecast::of(self.cache, step.name(), inputs);
        let Some(remote) = self.remote else {
            return local();
        };
        let (open, hosts) = (inputs.open(), remote.hosts());
        if !open.is_empty() {
            return Ok(match local()? {
                Forecast::Build(reason) if remote.storage().is_some() || !hosts.is_empty() => {
                    Forecast::Maybe(format!(
                        "{reason}, unless the remote cache has it for the new {}",
                        open.join(", ")
                    ))
                }
                other => other,
            });
        }

        // Accepted hosts come before this one: their builds lead to the keys of their other builds.
        let own = inputs.candidates()?;
        let accepted = hosts.iter().filter_map(|host| {
            let (identities, mut candidates) = (host.identities(step, self.host)?, own.clone());
            for (_, description) in &mut candidates {
                description["host"] = json!(identities);
                description["sandbox"] = json!(host.sandboxed);
            }
            Some(candidates)
        });
        for candidates in accepted.chain([own.clone()]) {
            let mut keys = Vec::new();
            for (archive, description) in candidates {
                let (key, archive) = (Digest::of_json(&description)?, archive.map(|it| it.sha256));
                if let Lookup::Found(entry) = self.cache.lookup(step.name(), key)? {
                    let is_pulled = crate::base::sync::locked(&remote.seen)
                        .pulled
                        .contains(&key);
                    return Ok(Forecast::Cached(Built {
                        entry: entry.into(),
                        archive,
                        is_pulled,
                    }));
                }
                keys.push(key);
            }
            if let Some(record) = keys
                .into_iter()
                .find_map(|key| remote.record(step.name(), key, self.ui))
            {
                return Ok(Forecast::Remote(record));
            }
        }
        local()
    }

    /// Like `forecast`, but what the remote cache has is pulled.
    pub fn obtain(&self, step: &Step, inputs: &Inputs) -> Result<Forecast> {
        loop {
            match self.forecast(step, inputs)? {
                Forecast::Remote(record) => self.pull_all(vec![(step.name(), record)])?,
                other => return Ok(other),
            }
        }
    }

    /// A forecast for each step, once all that is known to be in the remote cache is pulled.
    pub fn gather(&self, plan: &Plan, sandboxed: bool) -> Result<(Vec<Forecast>, Box<Products>)> {
        loop {
            let (forecasts, products) =
                forecast(plan, sandboxed, |step, inputs| self.forecast(step, inputs))?;
            let mut wanted = Vec::new();
            for (step, forecast) in plan.steps.iter().zip(&forecasts) {
                if let Forecast::Remote(record) = forecast {
                    wanted.push((step.name(), record.clone()));
                }
            }
            if wanted.is_empty() {
                return Ok((forecasts, products));
            }
            self.pull_all(wanted)?;
        }
    }

    /// After this each record is in the store or is no longer offered, so the caller looks again.
    fn pull_all(&self, mut wanted: Vec<(&str, Arc<Record>)>) -> Result<()> {
        let Some(remote) = self.remote else {
            return Ok(());
        };
        wanted.sort_by_key(|(_, record)| record.size);
        let (count, wanted) = (wanted.len(), Mutex::new(wanted));
        let next = || crate::base::sync::locked(&wanted).pop();
        let work = || -> Result<()> {
            while let Some((name, record)) = next() {
                let key = Digest::of_json(&record.inputs)?;
                let pulled = remote.pull(name, &record, self.cache, self.ui);
                self.ui.send(Event::DownloadEnded { source: name });
                let mut seen = crate::base::sync::locked(&remote.seen);
                seen.records.insert(key, None);
                match pulled {
                    Ok(()) => {
                        seen.pulled.insert(key);
                        self.ui.note(format!(
                            "{name}: pulled {} from the remote cache",
                            Size(record.size)
                        ));
                    }
                    Err(error) => {
                        seen.spoiled.insert(key);
                        self.ui.warn(format!(
                            "{name}: not using the remote cache's build: {error:#}"
                        ));
                    }
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..count.min(PARALLEL_PULLS))
                .map(|_| scope.spawn(work))
                .collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().ok().context("internal error")?)
        })
    }
}

impl Remote {
    /// The record under `key`, if there is one that is trusted and would work here.
    fn record(&self, name: &str, key: Digest, ui: &Ui) -> Option<Arc<Record>> {
        if let Some(known) = crate::base::sync::locked(&self.seen).records.get(&key) {
            return known.clone();
        }
        let check = |bytes: Vec<u8>| {
            let record = self.open_record(name, key, &bytes)?;
            self.check_floor(&record)?;
            Ok(Arc::new(record))
        };
        let refuse = |error: &anyhow::Error| {
            ui.warn(format!(
                "{name}: not using the remote cache's build: {error:#}"
            ))
        };
        let record = self
            .read(&record_path(name, key), ui)
            .and_then(|bytes| check(bytes).inspect_err(refuse).ok());
        crate::base::sync::locked(&self.seen)
            .records
            .insert(key, record.clone());
        record
    }

    fn check_floor(&self, record: &Record) -> Result<()> {
        if record.output.requires.is_empty() {
            return Ok(());
        }
        let mut seen = crate::base::sync::locked(&self.seen);
        let offered = seen
            .offered
            .take()
            .map_or_else(system_versions::offered, Ok)?;
        match system_versions::shortfall(&record.output.requires, seen.offered.insert(offered)) {
            Some(shortfall) => bail!(shortfall),
            None => Ok(()),
        }
    }

    fn pull(&self, name: &str, record: &Record, cache: &Cache, ui: &Ui) -> Result<()> {
        let storage = self.storage().context("it cannot be reached")?;
        let (scratch, path) = (cache.scratch()?, archive_path(record.sha256));
        let download = scratch.path.join("archive");
        let progress = |done| {
            ui.send(Event::Downloading {
                source: name,
                done,
                total: Some(record.size),
            })
        };
        ensure!(
            storage.download(&path, &download, record.size, &progress)?,
            "{} is missing",
            storage.name(&path)
        );
        ensure!(
            Digest::of_file(&download)? == record.sha256,
            "{} does not have the hash that was signed",
            storage.name(&path)
        );
        let files = archive::unpack(&download, &scratch.path.join("unpacked"))?;
        ensure!(
            tree::scan(&files)? == record.output.tree,
            "its files are not those that were signed"
        );
        cache
            .store(name, &record.inputs, &files, record.output.clone())
            .map(drop)
    }
}
