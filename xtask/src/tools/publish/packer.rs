//! Writes the files that one SDK is published as: its tarballs and its bill of materials.
//! Each tarball passes `verify` before it is offered.

use super::date::Date;
use super::index::{self, Entry, File, Kind};
use super::sbom;
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::events;
use crate::base::files;
use crate::base::size::Size;
use crate::base::tree::Node;
use crate::engine::sdk::contents::Contents;
use crate::engine::sdk::manifest::MANIFEST;
use crate::model::gfx::GpuTable;
use crate::sys::pack::{self, Compression};
use crate::tools::emulator::Supplies;
use crate::tools::verify::kernels::{GpuChoice, RanOn};
use crate::tools::verify::{self, Report, Status};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

const SBOM_EXTENSION: &str = "spdx.json";

/// The names of one SDK's files: `rocm-<kind>-<version>-<gfx>-<platform>[-<date>].<extension>`.
pub struct Naming {
    gfx: String,
    date: Date,
    nightly: bool,
    /// `<version>-<gfx>-<platform>`.
    middle: String,
}

impl Naming {
    /// Fails if the names would be too long for a file system.
    pub fn new(version: &str, gfx: &str, date: Date, nightly: bool) -> Result<Self> {
        let middle = format!("{version}-{gfx}-{}", index::platform());
        let middle = middle.replace(|c| !index::is_name_character(c), "_");
        let naming = Self {
            gfx: gfx.into(),
            date,
            nightly,
            middle,
        };

        let longest = naming.file(Kind::Runtime, SBOM_EXTENSION);
        ensure!(
            longest.len() <= index::MAX_NAME_BYTES,
            Problem::new("the list of targets is too long for a file's name")
                .help("name a family, or add one to manifests/gfx.toml")
                .usage_error()
        );
        Ok(naming)
    }

    /// A tarball's top folder. It has no date, so a night without changes gives the same bytes.
    fn top_folder(&self, kind: Kind) -> String {
        let product = match kind {
            Kind::Runtime => "runtime",
            Kind::Sdk | Kind::Sbom => "sdk",
        };
        format!("rocm-{product}-{}", self.middle)
    }

    fn stem(&self, kind: Kind) -> String {
        if self.nightly {
            format!("{}-{}", self.top_folder(kind), self.date.digits())
        } else {
            self.top_folder(kind)
        }
    }

    fn file(&self, kind: Kind, extension: &str) -> String {
        format!("{}.{extension}", self.stem(kind))
    }
}

/// Packs an SDK in each of the wanted formats.
pub struct Packer<'a> {
    pub supplies: Supplies<'a>,
    /// Where `verify` runs kernels.
    pub gpu_choice: GpuChoice,
    pub gpus: &'a GpuTable,

    pub naming: &'a Naming,
    pub formats: BTreeSet<Compression>,
    pub threads: usize,
    /// Where the files are written.
    pub folder: &'a Path,
}

impl Packer<'_> {
    /// Writes the files of `sdk`, and of its runtime-only part if given. Returns their index entry.
    pub fn write(&self, sdk: &Contents, runtime: Option<&Contents>) -> Result<Entry> {
        let manifest = &sdk.manifest;
        let (files, kernels) = self.tarballs(Kind::Sdk, sdk)?;
        let mut entry = Entry {
            name: self.naming.stem(Kind::Sdk),
            release: manifest.release.clone(),
            version: manifest.version.clone(),
            gfx: self.naming.gfx.clone(),
            targets: manifest.targets.clone(),
            platform: index::platform(),
            date: self.naming.date.clone(),
            nightly: self.naming.nightly,
            requires: manifest.requires.clone(),
            kernels,
            files,
        };
        if let Some(runtime) = runtime {
            entry.files.extend(self.tarballs(Kind::Runtime, runtime)?.0);
        }

        let name = self.naming.file(Kind::Sbom, SBOM_EXTENSION);
        let bill_of_materials = sbom::document(&entry, manifest)?;
        files::write_json(&self.folder.join(&name), &bill_of_materials)?;
        entry.files.push(self.describe(name, Kind::Sbom, None)?);
        Ok(entry)
    }

    /// Also returns where each target's kernels ran.
    fn tarballs(
        &self,
        kind: Kind,
        contents: &Contents,
    ) -> Result<(Vec<File>, BTreeMap<String, RanOn>)> {
        let manifest_sha256 = match contents.tree.get(MANIFEST) {
            Some(Node::File { sha256, .. }) => Some(*sha256),
            _ => None,
        };
        let top_folder = self.naming.top_folder(kind);
        let open = |path: &str| contents.open(path);

        let mut tarballs = Vec::new();
        let mut kernels = BTreeMap::new();
        for format in &self.formats {
            let name = self.naming.file(kind, format.extension());
            let path = self.folder.join(&name);

            let start = Instant::now();
            pack::pack_from(
                &open,
                &contents.tree,
                &top_folder,
                *format,
                self.threads,
                &path,
            )?;
            let took = events::duration(start.elapsed());

            let file = self.describe(name, kind, manifest_sha256)?;
            let size = Size(file.size);
            self.supplies
                .ui
                .note(format!("packed {} ({size}) in {took}", file.name));

            // Every format holds the same tar file, so verifying the first is enough.
            if tarballs.is_empty() {
                kernels = self.verify(&path, kind)?;
            }
            tarballs.push(file);
        }
        Ok((tarballs, kernels))
    }

    fn describe(&self, name: String, kind: Kind, manifest_sha256: Option<Digest>) -> Result<File> {
        let path = self.folder.join(&name);
        Ok(File {
            name,
            kind,
            sha256: Digest::of_file(&path)?,
            size: fs_err::metadata(&path)?.len(),
            manifest_sha256,
        })
    }

    fn verify(&self, tarball: &Path, kind: Kind) -> Result<BTreeMap<String, RanOn>> {
        let Report { findings, kernels } =
            verify::verify(self.supplies, self.gpus, self.gpu_choice, tarball)?;
        let with_status = |status| {
            findings
                .iter()
                .filter(move |finding| finding.status == status)
        };
        let count = |status| with_status(status).count();

        let mut faults = Vec::new();
        for finding in with_status(Status::Failed) {
            for detail in &finding.details {
                faults.push(format!("{}: {detail}", finding.name));
            }
        }
        let (what, help) = match kind {
            Kind::Runtime => (
                "the runtime-only SDK",
                "it needs a file that runtimes leave out; go without `--runtime`",
            ),
            _ => (
                "the SDK",
                "`quarry build` with the same selection gives a folder to run `quarry verify` on",
            ),
        };
        ensure!(
            count(Status::Failed) == 0,
            Problem::new(format!(
                "{what} fails verify, so nothing is published:{}",
                bullets(faults)
            ))
            .help(help)
        );

        self.supplies.ui.note(format!(
            "{} checks passed, {} skipped",
            count(Status::Passed),
            count(Status::Skipped)
        ));
        if kind == Kind::Sdk {
            for (target, ran_on) in &kernels {
                self.supplies
                    .ui
                    .note(format!("the kernels for {target} {ran_on}"));
            }
        }
        Ok(kernels)
    }
}
