//! Quarry itself, as one file and as a wheel.

use super::wheel::{Metadata, Wheel};
use crate::base::date::Date;
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::files;
use crate::base::version::Version;
use crate::engine::audit::linkage;
use crate::sys::elf::{self, Dynamic};
use crate::sys::process::Process;
use crate::tools::publish::index::{self, File, Kind};
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const NAME: &str = "rocm-quarry";
/// A published Quarry runs wherever the pinned toolchain's SDKs do.
const GLIBC: &str = "2.28";

/// A build of Quarry that is fit to publish.
pub struct Program {
    path: PathBuf,
    version: String,
}

impl Program {
    /// Fails unless `path` is a Quarry that needs nothing but an old glibc.
    pub fn check(path: &Path) -> Result<Self> {
        let path = fs::canonicalize(path)?;
        let shown = path.display().to_string();
        if let Some(dynamic) = Dynamic::read(&path)? {
            let limits = BTreeMap::from([("GLIBC".to_owned(), GLIBC.to_owned())]);
            let mut faults = linkage::too_new(&shown, &dynamic, &limits);
            let foreign = dynamic.needed.iter();
            for library in foreign.filter(|name| !elf::is_system_library(name)) {
                faults.push(format!("{shown}: it needs {library}"));
            }
            ensure!(
                faults.is_empty(),
                Problem::new(format!(
                    "this Quarry would not start on every machine with glibc {GLIBC}:{}",
                    bullets(faults)
                ))
                .help("`ci/setup/portable-quarry` builds one that does")
            );
        }

        let said = Process::new(&path).arg("--version").read()?;
        let version = said.strip_prefix("quarry ").map(str::trim);
        let version = version
            .filter(|version| Version::plain(version).is_some())
            .with_context(|| format!("{shown} is not a release of Quarry"))?;
        Ok(Self {
            version: version.to_owned(),
            path,
        })
    }

    /// Builds of one version differ in their recipes, so both names have the program's hash.
    pub(super) fn write(&self, date: &Date, folder: &Path) -> Result<Vec<File>> {
        let hash = Digest::of_file(&self.path)?.short();
        let name = format!("{NAME}-{}-{hash}-{}", self.version, index::platform());
        files::copy(&self.path, &folder.join(&name))?;
        let program = File::describe(folder, name, Kind::Quarry)?;

        let metadata = Metadata {
            name: NAME.into(),
            version: format!("{}.post{}+h{hash}", self.version, date.digits()),
            summary: env!("CARGO_PKG_DESCRIPTION").into(),
            glibc: Some(GLIBC.into()),
            requires: None,
            extras: Default::default(),
        };
        let script = format!("{}.data/scripts/quarry", metadata.stem());
        let mut wheel = Wheel::create(metadata, folder)?;
        let bytes = fs::File::open(&self.path)?;
        wheel.add(&script, bytes, program.sha256, program.size, true)?;
        Ok(vec![program, wheel.finish(Kind::QuarryWheel)?])
    }
}
