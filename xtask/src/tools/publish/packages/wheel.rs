//! Writes one wheel, as PyPA's "Binary distribution format" describes it.

use crate::base::digest::Digest;
use crate::base::version::Version;
use crate::sys::pack;
use crate::tools::publish::index::{File, Kind};
use anyhow::{Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::write::DeflateEncoder;
use flate2::{Compression, CrcReader};
use fs_err as fs;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};
use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

/// glibc 2.17 is the oldest that installers look for on every architecture.
const OLDEST_GLIBC_MINOR: u64 = 17;

/// What installers know a wheel by.
pub struct Metadata {
    /// In lower case, with hyphens.
    pub name: String,
    /// In the normal form of PEP 440.
    pub version: String,
    pub summary: String,
    /// The oldest glibc that it runs on.
    pub glibc: Option<String>,
    pub requires: Option<String>,
    /// What it also requires if it is asked for as `NAME[EXTRA]`, by that extra.
    pub extras: BTreeMap<String, String>,
}

/// A wheel that is being written.
pub struct Wheel<'a> {
    metadata: Metadata,
    folder: &'a Path,
    zip: ZipArchiveWriter<BufWriter<fs::File>>,
    record: String,
}

/// Numbers as the start of a version, such as `6.4.3`.
pub fn release_number(version: &str) -> String {
    let numbers = Version::parse(version).numbers;
    if numbers.is_empty() {
        return "0".to_owned();
    }
    Vec::from_iter(numbers.iter().map(u64::to_string)).join(".")
}

impl Metadata {
    /// How its file and its own folders start.
    pub fn stem(&self) -> String {
        format!("{}-{}", self.name.replace('-', "_"), self.version)
    }

    /// What to give pip for exactly this wheel.
    pub fn requirement(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    fn tag(&self) -> String {
        let glibc = Version::parse(self.glibc.as_deref().unwrap_or_default()).numbers;
        let minor = OLDEST_GLIBC_MINOR.max(glibc.get(1).copied().unwrap_or(0));
        format!("py3-none-manylinux_2_{minor}_{}", std::env::consts::ARCH)
    }

    fn file_name(&self) -> String {
        format!("{}-{}.whl", self.stem(), self.tag())
    }

    fn text(&self) -> String {
        let mut text = format!(
            "Metadata-Version: 2.1\nName: {}\nVersion: {}\nSummary: {}\nRequires-Python: >=3.8\n",
            self.name, self.version, self.summary
        );
        if let Some(requirement) = &self.requires {
            text += &format!("Requires-Dist: {requirement}\n");
        }
        for (extra, requirement) in &self.extras {
            text += &format!(
                "Provides-Extra: {extra}\nRequires-Dist: {requirement}; extra == \"{extra}\"\n"
            );
        }
        text
    }
}

impl<'a> Wheel<'a> {
    /// Starts a wheel in `folder`.
    pub fn create(metadata: Metadata, folder: &'a Path) -> Result<Self> {
        let file = fs::File::create(folder.join(metadata.file_name()))?;
        Ok(Self {
            metadata,
            folder,
            zip: ZipArchiveWriter::new(BufWriter::new(file)),
            record: String::new(),
        })
    }

    /// Adds a file whose hash and size are known.
    pub fn add(
        &mut self,
        path: &str,
        bytes: impl Read,
        sha256: Digest,
        size: u64,
        executable: bool,
    ) -> Result<()> {
        let written = self.compress(path, bytes, executable)?;
        ensure!(written == size, "{path} has changed");

        let hash = BASE64_URL_SAFE_NO_PAD.encode(hex::decode(sha256.to_string())?);
        // RECORD is CSV.
        let mut field = path.to_owned();
        if path.contains([',', '"', '\n', '\r']) {
            field = format!("\"{}\"", path.replace('"', "\"\""));
        }
        self.record += &format!("{field},sha256={hash},{size}\n");
        Ok(())
    }

    /// Adds a small file.
    pub fn add_text(&mut self, path: &str, text: &str) -> Result<()> {
        let size = text.len() as u64;
        self.add(path, text.as_bytes(), Digest::of(text), size, false)
    }

    /// Adds a file to the `.dist-info` folder.
    pub fn add_info(&mut self, name: &str, text: &str) -> Result<()> {
        self.add_text(&self.info_path(name), text)
    }

    fn info_path(&self, name: &str) -> String {
        format!("{}.dist-info/{name}", self.metadata.stem())
    }

    /// Returns how many bytes there were.
    fn compress(&mut self, path: &str, bytes: impl Read, executable: bool) -> Result<u64> {
        let (mut entry, _) = self
            .zip
            .new_file(path)
            .compression_method(CompressionMethod::DEFLATE)
            .last_modified(UtcDateTime::from_unix(pack::FILE_TIME as i64))
            .unix_permissions(if executable { 0o100_755 } else { 0o100_644 })
            .start()?;

        let mut reader = BufReader::with_capacity(1 << 17, CrcReader::new(bytes));
        let mut encoder = DeflateEncoder::new(&mut entry, Compression::default());
        let size = io::copy(&mut reader, &mut encoder)?;
        encoder.finish()?;
        entry.finish(DataDescriptorOutput::new(
            reader.get_ref().crc().sum(),
            size,
        ))?;
        Ok(size)
    }

    /// Writes the metadata, and returns the index's record of the wheel.
    pub fn finish(mut self, kind: Kind) -> Result<File> {
        let tag = self.metadata.tag();
        self.add_info("METADATA", &self.metadata.text())?;
        self.add_info(
            "WHEEL",
            &format!("Wheel-Version: 1.0\nGenerator: quarry\nRoot-Is-Purelib: false\nTag: {tag}\n"),
        )?;
        let path = self.info_path("RECORD");
        let record = format!("{}{path},,\n", self.record);
        self.compress(&path, record.as_bytes(), false)?;
        self.zip.finish()?.flush()?;

        Ok(File {
            package: Some(self.metadata.requirement()),
            ..File::describe(self.folder, self.metadata.file_name(), kind)?
        })
    }
}
