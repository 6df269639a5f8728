//! Writes the files that one SDK is published as: its tarballs, its bill of materials and its
//! other packages. Each tarball passes `verify` before anything is offered.

use super::index::{self, Entry, File, Kind};
use super::naming::{Naming, SBOM_EXTENSION};
use super::packages::PackageFormats;
use super::provenance::Provenance;
use super::{sbom, summary};
use crate::base::error::{Problem, bullets};
use crate::base::events;
use crate::base::files;
use crate::base::size::Size;
use crate::base::task::Task;
use crate::base::tree::{self, Tree};
use crate::engine::sdk::contents::Contents;
use crate::model::gfx::GpuTable;
use crate::sys::pack::{self, Compression};
use crate::tools::emulator::Supplies;
use crate::tools::verify::kernels::GpuChoice;
use crate::tools::verify::{self, Report, Status};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

/// Packs an SDK in each of the wanted formats.
pub struct Packer<'a> {
    pub supplies: Supplies<'a>,
    /// Where `verify` runs kernels.
    pub gpu_choice: GpuChoice,
    pub gpus: &'a GpuTable,

    pub naming: &'a Naming,
    pub provenance: &'a Provenance,
    /// At least one, since it is a tarball that is verified.
    pub formats: BTreeSet<Compression>,
    pub packages: &'a PackageFormats,
    pub threads: usize,
    /// Where the files are written.
    pub folder: &'a Path,
}

impl Packer<'_> {
    /// Writes the files of `sdk`, and returns their index entry. `runtime` is its runtime-only part,
    /// and `debug` is it with its debug files, where those are wanted too.
    pub fn write(
        &self,
        sdk: &Contents,
        runtime: Option<&Contents>,
        debug: Option<&Contents>,
    ) -> Result<Entry> {
        let manifest = &sdk.manifest;
        let (files, report) = self.tarballs(&Kind::Sdk, sdk)?;
        let mut entry = Entry {
            name: self.naming.stem(&Kind::Sdk),
            release: manifest.release.clone(),
            version: manifest.version.clone(),
            gfx: self.naming.gfx.clone(),
            targets: manifest.targets.clone(),
            platform: index::platform(),
            date: self.naming.date.clone(),
            nightly: self.naming.nightly,
            channel: self.naming.channel.clone(),
            set: self.naming.set.clone(),
            provenance: Some(self.provenance.clone()),
            requires: manifest.requires.clone(),
            kernels: report.kernels,
            known_faults: report.known_faults,
            components: summary::components(sdk)?,
            changes: None,
            files,
            forms: Vec::new(),
            packages: Vec::new(),
        };
        if let Some(runtime) = runtime {
            entry
                .files
                .extend(self.tarballs(&Kind::Runtime, runtime)?.0);
        }

        let name = format!("{}.{SBOM_EXTENSION}", entry.name);
        let bill_of_materials = sbom::document(&entry, manifest)?;
        files::write_json(&self.folder.join(&name), &bill_of_materials)?;
        entry
            .files
            .push(File::describe(self.folder, name, Kind::Sbom)?);

        let ui = self.supplies.ui;
        let written = self
            .packages
            .write(sdk, self.naming, self.folder, self.threads, ui)?;
        (entry.packages, entry.forms) = written
            .into_iter()
            .partition(|file| file.kind == Kind::PackageWheel);
        if let Some(debug) = debug {
            // Only what the SDK lacks, so that this is for that SDK alone.
            let mut tree = debug.tree.clone();
            tree.retain(|path, _| !sdk.tree.contains_key(path));
            for format in &self.formats {
                entry
                    .forms
                    .push(self.pack(&Kind::Debug, debug, &tree, *format)?);
            }
        }
        Ok(entry)
    }

    /// Writes one tarball, of the files of `contents` that are in `tree`.
    fn pack(
        &self,
        kind: &Kind,
        contents: &Contents,
        tree: &Tree,
        format: Compression,
    ) -> Result<File> {
        let format = match (kind, format) {
            (Kind::Runtime, Compression::Zst) => Compression::DenseZst,
            _ => format,
        };
        let name = format!("{}.{}", self.naming.stem(kind), format.extension());
        let path = self.folder.join(&name);
        let top_folder = self.naming.top_folder(kind);
        let task = Task::begin(self.supplies.ui, "packing", tree::size(tree));
        let open = |path: &str| contents.open_counted(path, &task);

        let start = Instant::now();
        pack::pack_from(&open, tree, &top_folder, format, self.threads, &path)?;
        drop(task);
        let took = events::duration(start.elapsed());

        let file = File {
            manifest_sha256: contents.manifest_sha256(),
            ..File::describe(self.folder, name, kind.clone())?
        };
        let size = Size(file.size);
        let note = format!("packed {} ({size}) in {took}", file.name);
        self.supplies.ui.note(note);
        Ok(file)
    }

    /// Also returns what `verify` found.
    fn tarballs(&self, kind: &Kind, contents: &Contents) -> Result<(Vec<File>, Report)> {
        let mut tarballs = Vec::new();
        let mut report = Report::default();
        for format in &self.formats {
            let file = self.pack(kind, contents, &contents.tree, *format)?;
            // Every format holds the same tar file, so verifying the first is enough.
            if tarballs.is_empty() {
                report = self.verify(&self.folder.join(&file.name), kind)?;
            }
            tarballs.push(file);
        }
        Ok((tarballs, report))
    }

    fn verify(&self, tarball: &Path, kind: &Kind) -> Result<Report> {
        let report = verify::verify(self.supplies, self.gpus, self.gpu_choice, tarball)?;
        let findings = &report.findings;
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
        if *kind == Kind::Sdk {
            for (target, ran_on) in &report.kernels {
                self.supplies
                    .ui
                    .note(format!("the kernels for {target} {ran_on}"));
            }
        }
        Ok(report)
    }
}
