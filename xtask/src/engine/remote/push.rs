//! Adds a run's builds to the remote cache as they finish, so that a killed job loses little.

use super::{MAX_RECORD_BYTES, Record, Remote, archive_path, record_path, signed};
use crate::base::digest::Digest;
use crate::base::size::Size;
use crate::base::text::FormatVersion;
use crate::engine::build::Context;
use crate::engine::plan::{Plan, Source};
use crate::sys::cache::store::Entry;
use crate::sys::pack::{Compression, pack};
use crate::sys::signing::SecretKey;
use crate::sys::storage::Storage;
use anyhow::Result;
use std::sync::Arc;

/// The component, built from a folder of the user's, that a step is or depends on.
pub(super) fn checkout_below<'a>(plan: &Plan<'a>, index: usize) -> Option<&'a str> {
    let start = plan.prerequisites(&plan.steps[index]).chain([index]);
    let mut below = plan
        .closure(start, |_| true)
        .into_iter()
        .map(|it| &plan.steps[it]);
    below
        .find(|step| matches!(step.source, Source::Checkout(_)))
        .map(|step| step.name())
}

/// Pushes each of the steps' results that the remote cache lacks, if the run is to push at all.
pub fn push_all(context: &Context, results: impl IntoIterator<Item = (usize, Arc<Entry>)>) {
    let Some((remote, signer)) = context
        .remote
        .and_then(|it| Some((it, it.signer.as_ref()?)))
    else {
        return;
    };
    let mut is_described = false;
    for (index, entry) in results {
        let name = context.plan.steps[index].name();
        if let Some(checkout) = checkout_below(context.plan, index) {
            context.ui.note(format!(
                "{name}: not pushed, since {checkout} is built from a folder"
            ));
            continue;
        }
        let Some(storage) = remote.storage() else {
            return;
        };
        let mut push = || {
            if !std::mem::replace(&mut is_described, true) {
                remote.publish_host(storage, signer, context.host, context.sandboxed)?;
            }
            remote.push(context, storage, signer, name, &entry)
        };
        if let Err(error) = push() {
            return context
                .ui
                .warn(format!("pushing no more to the remote cache: {error:#}"));
        }
    }
}

impl Remote {
    fn push(
        &self,
        context: &Context,
        storage: &Storage,
        signer: &SecretKey,
        name: &str,
        entry: &Entry,
    ) -> Result<()> {
        let inputs = entry.inputs()?;
        let key = Digest::of_json(&inputs)?;
        let (is_pulled, is_spoiled) = {
            let seen = crate::base::sync::locked(&self.seen);
            (seen.pulled.contains(&key), seen.spoiled.contains(&key))
        };
        if is_pulled {
            return Ok(());
        }
        let path = record_path(name, key);
        let known = storage
            .read(&path, MAX_RECORD_BYTES)?
            .and_then(|it| self.open_record(name, key, &it).ok());
        if let Some(known) = known.filter(|_| !is_spoiled)
            && storage.exists(&archive_path(known.sha256))?
        {
            // Other builds there are keyed on the first result, so it stays.
            if known.output.content != entry.output.content {
                context.ui.warn(format!(
                    "{name}: the remote cache has other bytes from the same inputs, and keeps them"
                ));
            }
            return Ok(());
        }

        let scratch = context.cache.scratch()?;
        let archive = scratch.path.join("archive");
        pack(
            &entry.files(),
            &entry.output.tree,
            name,
            Compression::Zst,
            context.jobs.total,
            &archive,
        )?;
        let (sha256, size) = (
            Digest::of_file(&archive)?,
            fs_err::metadata(&archive)?.len(),
        );
        // The archive goes first, so that no record names one that is not there.
        storage.upload(&archive_path(sha256), &archive)?;
        let record = Record {
            format: FormatVersion,
            inputs,
            output: entry.output.clone(),
            sha256,
            size,
        };
        storage.write(&path, &signed::seal(&path, &record, signer)?)?;
        context
            .ui
            .note(format!("{name}: pushed {} to the remote cache", Size(size)));
        Ok(())
    }
}
