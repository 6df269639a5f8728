//! Remembers facts about the machine's files until those files change.

use crate::base::digest::{Digest, Stamp};
use crate::base::files;
use crate::sys::cache::{Area, Cache};
use crate::sys::elf;
use crate::sys::process::Process;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Answers that are slow to work out, kept in the cache between runs.
pub struct Memo {
    path: PathBuf,
    /// For each question, the stamp of the files that it depends on, and the answer.
    facts: BTreeMap<String, (Digest, String)>,
}

impl Memo {
    /// Reads what earlier runs have remembered.
    pub fn open(cache: &Cache) -> Self {
        let path = cache.area(Area::Notes).join("host.json");
        Self {
            facts: files::read_json(&path).unwrap_or_default(),
            path,
        }
    }

    /// The answer to `question`, worked out again only if one of `inputs` has changed.
    pub fn remember(
        &mut self,
        question: String,
        inputs: &[PathBuf],
        work_out: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let mut stamp = Stamp::default();
        for path in inputs {
            if let Ok(metadata) = path.metadata() {
                stamp.add(path, &metadata);
            }
        }
        let stamp = stamp.finish();

        if let Some((known_stamp, answer)) = self.facts.get(&question)
            && *known_stamp == stamp
        {
            return Ok(answer.clone());
        }

        let answer = work_out()?;
        self.facts.insert(question, (stamp, answer.clone()));
        files::write_json(&self.path, &self.facts)?;
        Ok(answer)
    }

    /// All that `program` prints, on either stream.
    pub fn output(&mut self, program: &Path, arguments: &[impl AsRef<str>]) -> Result<String> {
        let process = Process::new(program).args(arguments.iter().map(AsRef::as_ref));
        let run = || {
            let output = process.output()?;
            let printed = [output.stdout, output.stderr].concat();
            Ok(String::from_utf8_lossy(&printed).trim().to_owned())
        };

        // A script can answer differently without changing, unless it is replaced with its package.
        let is_packaged = program
            .canonicalize()
            .is_ok_and(|path| path.starts_with("/usr/bin"));
        if !is_packaged && !files::map(program).is_ok_and(|bytes| elf::is_elf(&bytes)) {
            return run();
        }
        self.remember(process.to_string(), &[program.to_owned()], run)
    }

    /// A hash of the contents of `inputs`, and of their names as seen from `base`.
    pub fn identity(
        &mut self,
        what: &str,
        base: Option<&Path>,
        inputs: &[PathBuf],
    ) -> Result<Digest> {
        let hash = || {
            let mut parts = Vec::new();
            for path in inputs.iter().filter(|path| path.is_file()) {
                let name = base
                    .and_then(|base| path.strip_prefix(base).ok())
                    .map(Path::to_string_lossy);
                parts.push((name, Digest::of_file(path)?));
            }
            Ok(Digest::of_json(&parts)?.to_string())
        };

        let remembered = self.remember(format!("identity of {what}"), inputs, hash)?;
        Digest::try_from(remembered).map_err(anyhow::Error::msg)
    }
}
