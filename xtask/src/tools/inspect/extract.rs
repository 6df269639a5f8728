//! Takes the code objects out of a file, to keep or to disassemble.

use crate::base::error::Problem;
use crate::base::{files, paths};
use crate::engine::layout::SDK_MANIFEST;
use crate::engine::sdk::environment::ROOT_VARIABLE;
use crate::engine::sdk::name::shortened;
use crate::model::device_code::{self, Bundle, CodeObject};
use crate::model::gfx::{GpuTable, Target};
use crate::model::loadability::{self, Loads};
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const OBJDUMP: &str = "llvm-objdump";
/// Leaves room in a file's name for a number and a target.
const MOST_STEM_BYTES: usize = 150;

/// A code object in a file of its own.
#[derive(serde::Serialize)]
pub struct Extracted {
    #[serde(flatten)]
    pub object: CodeObject,
    pub name: String,
}

/// Writes the code objects of `file` into `folder`: those that one of `gpus` may load, or with no
/// `gpus` all. A file with other contents is never replaced.
pub fn extract(
    table: &GpuTable,
    file: &Path,
    gpus: &BTreeSet<Target>,
    folder: &Path,
) -> Result<Vec<Extracted>> {
    let stem = shortened(&paths::file_name(file), MOST_STEM_BYTES);
    let mut counts: BTreeMap<Target, usize> = BTreeMap::new();
    let mut extracted = Vec::new();
    device_code::for_each(&files::map(file)?, table, |object, bytes| {
        let number = counts.entry(object.target.clone()).or_default();
        *number += 1;
        if !gpus.is_empty() && !gpus.iter().any(|gpu| is_for(table, gpu, &object)) {
            return Ok(());
        }

        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-".contains(c);
        let target = object.target.to_string().replace(|c| !is_plain(c), "_");
        let extension = if object.version.is_some() { "co" } else { "bc" };
        let name = format!("{stem}.{target}.{number}.{extension}");
        write_new(&folder.join(&name), bytes)?;
        extracted.push(Extracted { object, name });
        Ok(())
    })?;
    Ok(extracted)
}

fn is_for(table: &GpuTable, gpu: &Target, object: &CodeObject) -> bool {
    let alone = BTreeSet::from([Bundle::from([object.clone()])]);
    gpu.processor == object.target.processor
        || loadability::judge(table, gpu, &alone).loads != Loads::No
}

fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return files::write(path, bytes, false);
    }
    if !files::map(path).is_ok_and(|old| *old == *bytes) {
        let problem = Problem::new(format!("{} exists, with other contents", path.display()));
        bail!(problem.help("delete it, or extract into another folder"));
    }
    Ok(())
}

/// LLVM's disassembler.
pub struct Disassembler(PathBuf);

impl Disassembler {
    /// That of the SDK that `file` is in, or else of the one in use, or else the machine's.
    pub fn find(file: &Path) -> Result<Self> {
        let file = fs_err::canonicalize(file)?;
        let around = file
            .ancestors()
            .find(|folder| folder.join(SDK_MANIFEST).is_file());
        let in_use = std::env::var_os(ROOT_VARIABLE).map(PathBuf::from);
        for root in around.into_iter().chain(in_use.as_deref()) {
            let program = root.join("lib/llvm/bin").join(OBJDUMP);
            if program.is_file() {
                return Ok(Self(std::path::absolute(program)?));
            }
        }

        let problem = Problem::new(format!("disassembling takes {OBJDUMP}, and none was found"))
            .help(format!(
                "run `. SDK/env.sh` first, or set {ROOT_VARIABLE} to an SDK's folder"
            ));
        Ok(Self(programs::find(OBJDUMP).ok_or(problem)?))
    }

    /// The instructions of a code object that was extracted into `folder`. `None` for bitcode.
    pub fn read(&self, folder: &Path, extracted: &Extracted) -> Result<Option<String>> {
        if extracted.object.version.is_none() {
            return Ok(None);
        }
        // llvm-objdump refuses `--`, so `./` keeps a name from being taken for an option.
        let file = format!("./{}", extracted.name);
        let objdump = Process::new(&self.0).dir(folder);
        let text = objdump.args(["--disassemble", "--demangle", &file]);
        Ok(Some(text.read()?))
    }
}
