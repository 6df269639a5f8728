//! Finds builds in the remote cache, and brings them into the store.

use super::{Record, Remote, archive_path, record_path, system_versions};
use crate::base::digest::Digest;
use crate::base::events::{Event, Ui};
use crate::base::size::Size;
use crate::base::tree;
use crate::sys::archive;
use crate::sys::cache::Cache;
use anyhow::{Context, Result, bail, ensure};
use std::sync::{Arc, Mutex};

const PARALLEL_PULLS: usize = 4;

impl Remote {
    /// After this each record is in the store or is no longer offered, so the caller looks again.
    pub fn pull_all(
        &self,
        mut wanted: Vec<(&str, Arc<Record>)>,
        cache: &Cache,
        ui: &Ui,
    ) -> Result<()> {
        wanted.sort_by_key(|(_, record)| record.size);
        let (count, wanted) = (wanted.len(), Mutex::new(wanted));
        let next = || crate::base::sync::locked(&wanted).pop();
        let work = || -> Result<()> {
            while let Some((name, record)) = next() {
                let key = Digest::of_json(&record.inputs)?;
                let pulled = self.pull(name, &record, cache, ui);
                ui.send(Event::DownloadEnded { source: name });
                let mut seen = crate::base::sync::locked(&self.seen);
                seen.records.insert(key, None);
                match pulled {
                    Ok(()) => {
                        seen.pulled.insert(key);
                        ui.note(format!(
                            "{name}: pulled {} from the remote cache",
                            Size(record.size)
                        ));
                    }
                    Err(error) => {
                        seen.spoiled.insert(key);
                        ui.warn(format!(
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

    /// The record under `key`, if there is one that is trusted and would work here.
    pub fn record(&self, name: &str, key: Digest, ui: &Ui) -> Option<Arc<Record>> {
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
