//! The package formats of an SDK other than tarballs. Each is made from the files that the verified tarball
//! holds, and its bytes depend on no time, owner or umask.

mod deb;
pub mod oci;
pub mod program;
pub mod python_index;
pub mod rpm;
mod sdk_wheels;
mod wheel;

use super::index::{File, Kind};
use super::naming::Naming;
use crate::base::events::{self, Ui};
use crate::base::size::Size;
use crate::base::task::Task;
use crate::base::tree::{self, Tree};
use crate::engine::sdk::contents::Contents;
use crate::model::gfx;
use crate::sys::pack::{self, Compression};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The package formats to make, each with what it needs.
#[derive(Default)]
pub struct PackageFormats {
    pub wheels: bool,
    pub deb: bool,
    pub rpm: Option<rpm::Rpmbuild>,
    /// The image's base, which may be the empty one.
    pub oci: Option<oci::Base>,
    /// Quarry itself.
    pub program: Option<program::Program>,
}

/// An SDK that is being packaged.
struct Package<'a> {
    sdk: &'a Contents,
    naming: &'a Naming,
    /// Where the files are written.
    folder: &'a Path,
    threads: usize,
    ui: &'a Ui,
}

impl PackageFormats {
    /// Writes each package of `sdk` to `folder`.
    pub fn write(
        &self,
        sdk: &Contents,
        naming: &Naming,
        folder: &Path,
        threads: usize,
        ui: &Ui,
    ) -> Result<Vec<File>> {
        let package = Package {
            sdk,
            naming,
            folder,
            threads,
            ui,
        };
        let mut files = Vec::new();
        let mut make = |what: &str, write: &dyn Fn() -> Result<Vec<File>>| -> Result<()> {
            ui.note(format!("packing {what}"));
            let start = Instant::now();
            let made = write()?;
            let size = Size(made.iter().map(|file| file.size).sum());
            let took = events::duration(start.elapsed());
            ui.note(format!("packed {what} ({size}) in {took}"));
            files.extend(made);
            Ok(())
        };

        if self.wheels {
            make("the wheels", &|| sdk_wheels::write(&package))?;
        }
        if self.deb {
            make("the deb", &|| Ok(vec![deb::write(&package)?]))?;
        }
        if let Some(rpmbuild) = &self.rpm {
            make("the rpm", &|| Ok(vec![rpmbuild.write(&package)?]))?;
        }
        if let Some(base) = &self.oci {
            make("the image", &|| Ok(vec![oci::write(&package, base)?]))?;
        }
        if let Some(program) = &self.program {
            make("Quarry", &|| program.write(&naming.date, folder))?;
        }
        Ok(files)
    }
}

impl Package<'_> {
    /// Where the SDK is installed, without the first slash.
    fn prefix(&self) -> String {
        format!("opt/{}", self.naming.package())
    }

    /// One line that says what it is.
    fn summary(&self) -> String {
        let version = self.naming.package_version();
        let targets = gfx::join(&self.sdk.manifest.targets, ", ");
        format!("The ROCm {version} SDK for {targets}")
    }

    /// The oldest glibc that it runs on, if it has any binary.
    fn glibc(&self) -> Option<&str> {
        self.sdk.manifest.requires.get("GLIBC").map(String::as_str)
    }

    /// A gzipped tarball of the SDK under its prefix. The deb and the image share it, and gzip is
    /// what every dpkg and every container engine reads.
    fn installed_tarball(&self) -> Result<PathBuf> {
        let path = self.folder.join("installed.tar.gz");
        if path.exists() {
            return Ok(path);
        }

        let prefix = self.prefix() + "/";
        let mut tree = Tree::new();
        for (path, node) in &self.sdk.tree {
            tree.insert(format!("{prefix}{path}"), node.clone());
        }
        let task = Task::begin(self.ui, "packing", tree::size(&tree));
        let open = |path: &str| self.sdk.open_counted(&path[prefix.len()..], &task);
        pack::pack_from(&open, &tree, ".", Compression::Gz, self.threads, &path)?;
        Ok(path)
    }

    /// The index's record of a file that was written, which installs as `package`.
    fn describe(&self, name: String, kind: Kind, package: String) -> Result<File> {
        Ok(File {
            package: Some(package),
            ..File::describe(self.folder, name, kind)?
        })
    }
}

/// This machine's architecture as Debian and OCI call it.
fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}
