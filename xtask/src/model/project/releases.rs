//! The manifests of a stack of roots: which one is meant, and what it extends.

use super::manifest::Manifest;
use super::roots::{ROOT_FILE, Root, Roots};
use crate::base::error::Problem;
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The file in `manifests/` that is the GPU table, and no release.
pub const GPU_TABLE: &str = "gfx";

/// The manifest files of all roots.
pub struct Releases<'a> {
    roots: &'a Roots,
    /// For each name, its files from the top root down.
    files: BTreeMap<String, Vec<(&'a Root, PathBuf)>>,
}

/// A manifest's name as it may be typed, without its extension.
fn plain(name: &str) -> &str {
    name.trim().trim_end_matches(".toml")
}

impl<'a> Releases<'a> {
    /// Lists the manifests. Fails if there is none.
    pub fn find(roots: &'a Roots) -> Result<Self> {
        let mut files: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for root in roots.iter() {
            for (name, path) in root.toml_files("manifests")? {
                files.entry(name).or_default().push((root, path));
            }
        }
        files.remove(GPU_TABLE);

        if files.is_empty() {
            let folder = roots.top.shown.join("manifests");
            let problem = Problem::new(format!("{} holds no release manifest", folder.display()));
            bail!(problem.help(format!(
                "pass `--root DIR` for a folder with `manifests/<release>.toml`, \
                 or with `extends` in its {ROOT_FILE}"
            )));
        }
        Ok(Self { roots, files })
    }

    /// The names of all manifests.
    pub fn names(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    /// The manifest that counts when none is asked for, if there is one.
    pub fn default_name(&self) -> Option<&str> {
        match self.roots.default_manifest() {
            Some((name, _)) => Some(plain(name)),
            None if self.files.len() == 1 => self.files.keys().next().map(String::as_str),
            None => None,
        }
    }

    /// The name of the manifest that is `wanted`, or else of the default one.
    pub fn choose(&self, wanted: Option<&str>) -> Result<String, Problem> {
        let wanted = wanted.map(plain).filter(|name| !name.is_empty());
        let Some(name) = wanted.or(self.default_name()) else {
            let names = self.names().join(", ");
            let help = format!(
                "choose one with `--manifest NAME`, \
                 or with `default-manifest = \"NAME\"` in {ROOT_FILE}: {names}"
            );
            let problem = Problem::new("there is more than one manifest");
            return Err(problem.help(help).usage_error());
        };
        if self.files.contains_key(name) {
            return Ok(name.to_owned());
        }

        let problem = self.unknown(name);
        Err(match self.roots.default_manifest() {
            Some((_, place)) if wanted.is_none() => problem.at(place),
            _ => problem.usage_error(),
        })
    }

    fn unknown(&self, name: &str) -> Problem {
        Problem::new(format!("unknown manifest `{name}`")).suggest(name, self.files.keys())
    }

    /// The manifest `name`, with all that it takes from those which it extends.
    pub fn load(&self, name: &str) -> Result<Manifest> {
        let mut manifest = self.read(name, 0)?;
        // Each manifest so far, with how many roots above its own have one of the same name.
        let mut chain = vec![(name.to_owned(), 0)];

        while let Some((base, place)) = manifest.extends.take() {
            let base = plain(&base);
            let Some(files) = self.files.get(base) else {
                bail!(self.unknown(base).at(place));
            };
            // A manifest that extends its own name means that of a lower root.
            let depth = match chain.last() {
                Some((last, depth)) if last == base => depth + 1,
                _ => 0,
            };

            let link = (base.to_owned(), depth);
            if depth == files.len() || chain.contains(&link) {
                let names: Vec<&str> = chain.iter().map(|(name, _)| name.as_str()).collect();
                let cycle = names.join(" -> ");
                let problem =
                    Problem::new(format!("the manifests form a cycle: {cycle} -> {base}"));
                bail!(
                    problem
                        .at(place)
                        .help("remove this line, or name another manifest")
                );
            }
            chain.push(link);
            manifest.inherit(self.read(base, depth)?);
        }

        manifest.resolve_parts()?;
        Ok(manifest)
    }

    fn read(&self, name: &str, depth: usize) -> Result<Manifest> {
        let Some((root, path)) = self.files.get(name).and_then(|files| files.get(depth)) else {
            bail!(self.unknown(name));
        };
        Manifest::parse_at(name, root.read_file(path)?, path)
    }
}
