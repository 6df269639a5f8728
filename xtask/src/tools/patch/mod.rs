//! Applying patches to source trees, and maintaining the queues.

pub mod check;
mod commit;
pub mod draft;
pub mod earlier;
pub mod edit;
mod git;
pub mod header;
pub mod import;
mod incoming;
pub mod rebase;
pub mod save;
pub mod tree;

use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::pin::Pin;
use crate::engine::build::source::{self, SourceTree};
use crate::engine::plan::Checkout;
use crate::engine::plan::edit::Edit;
use crate::model::project::queue::Patch;
use crate::model::project::{Component, Project};
use crate::sys::cache::Cache;
use crate::sys::fetch::Fetcher;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;
use tree::WorkTree;

/// What every command on a queue works with.
pub struct Sources<'a> {
    pub project: &'a Project,
    pub cache: &'a Cache,
    pub fetcher: &'a Fetcher<'a>,
    pub ui: &'a Ui,
}

impl Sources<'_> {
    pub fn pin(&self, component: &Component) -> Result<&Pin, Problem> {
        let problem = || {
            Problem::new(format!("{} has no source to patch", component.name))
                .at(component.file.line(1))
        };
        self.project.pin(component)?.ok_or_else(problem)
    }

    fn pristine(&self, component: &Component) -> Result<SourceTree> {
        let pin = self.pin(component)?;
        let download = self
            .fetcher
            .get_all(&[pin])?
            .into_values()
            .next()
            .context("nothing was fetched")?;
        source::unpack(self.cache, &download)
            .with_context(|| format!("cannot unpack {} {}", pin.name, pin.version))
    }

    pub fn queue_folder(&self, component: &Component) -> PathBuf {
        self.project.root.join("patches").join(&component.name)
    }
}

/// Whether `other` is applied too in the smallest build that applies `patch`.
fn is_below(other: &Patch, patch: &Patch) -> bool {
    patch
        .targets
        .first()
        .map_or(!other.is_guarded(), |target| other.is_for(target))
}

/// The work trees that `patch edit` has open, which builds use in place of pin and patches.
pub fn open_trees(project: &Project) -> Result<BTreeMap<String, Checkout>> {
    let mut checkouts = BTreeMap::new();
    if !tree::folder(project).is_dir() {
        return Ok(checkouts);
    }
    for component in project.components.values() {
        // Until a rebase is finished, the queue on disk is what counts.
        let tree = WorkTree::find(project, component)?.filter(|tree| tree.state.rebase.is_none());
        if let Some(WorkTree {
            component,
            path,
            state,
        }) = tree
        {
            let patches = state
                .held
                .into_iter()
                .map(|held| (held.name, held.sha256))
                .collect();
            let edit = Some(Edit {
                archive: state.archive,
                patches,
            });
            checkouts.insert(
                component,
                Checkout {
                    edit,
                    ..source::open_checkout(&path)?
                },
            );
        }
    }
    Ok(checkouts)
}
