//! The pinned toolchain's tools, for commands that need one which the machine lacks.

use super::{InstalledEnvironments, Installer};
use crate::base::events::Ui;
use crate::engine::built_in;
use crate::engine::host::view;
use crate::model::project::pinned::TOOLS;
use crate::sys::cache::Cache;
use crate::sys::fetch::Fetcher;
use anyhow::Result;
use std::path::PathBuf;

/// They are safe from clean-ups for as long as this value lives.
pub struct SpareTools(InstalledEnvironments);

impl SpareTools {
    pub fn install(cache: &Cache, fetcher: &Fetcher, ui: &Ui) -> Result<Self> {
        let project = built_in::load(cache, None)?;
        let environment = project.manifest.pinned_toolchain()?.environment(TOOLS)?;
        let installer = Installer {
            cache,
            fetcher,
            ui,
            // The same copy as builds use, so that it is not unpacked twice.
            sandboxed: view::sandbox_obstacle()?.is_none(),
        };
        Ok(Self(installer.install_all(&[environment])?))
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.0[TOOLS].files().join("bin").join(name)
    }
}
