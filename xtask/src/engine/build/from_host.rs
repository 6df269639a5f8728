//! Copies a component from the machine, with the libraries that it needs.
//!
//! These are the only binaries that Quarry edits after they were linked. Their libraries get
//! names of our own, so that a process's `libz.so.1` and ours never stand in for each other.

use super::Context;
use super::install::LICENSES;
use crate::base::files;
use crate::base::paths::{self, Pattern};
use crate::engine::host::packages;
use crate::model::project::recipe::HostCopy;
use crate::sys::elf::{self, Dynamic};
use crate::sys::process::Process;
use anyhow::{Context as _, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const PRIVATE_PREFIX: &str = "libquarry_";

pub fn copy(context: &Context, name: &str, wanted: &HostCopy, prefix: &Path) -> Result<()> {
    let installed = context
        .host
        .installed
        .get(name)
        .with_context(|| format!("this machine has no {name}"))?;
    let into = prefix.join(&wanted.into);
    let keeps_name = |library: &str| Pattern::any(&wanted.keep_names, library);
    let private_name = |library: &str| {
        format!(
            "{PRIVATE_PREFIX}{}",
            library.strip_prefix("lib").unwrap_or(library)
        )
    };
    let names: BTreeMap<&str, String> = installed
        .libraries
        .keys()
        .map(|it| {
            (
                it.as_str(),
                if keeps_name(it) {
                    it.clone()
                } else {
                    private_name(it)
                },
            )
        })
        .collect();

    // Each file is copied once; its other names become links.
    let libraries = installed
        .libraries
        .iter()
        .map(|(name, path)| (Path::new("lib").join(&names[name.as_str()]), path.clone()));
    let mut shipped: Vec<_> = installed
        .shipped
        .iter()
        .map(|path| (path.clone(), installed.prefix.join(path)))
        .collect();
    shipped.sort_by_key(|(_, original)| original.is_symlink());
    let mut copies: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
    let mut licensed = Vec::new();
    for (path, original) in libraries.chain(shipped) {
        let original = fs_err::canonicalize(original)?;
        let copy = into.join(&path);
        match copies.get(&original) {
            Some(first) if *first == path => {}
            Some(first) => files::symlink(paths::relative(paths::parent(&path), first), &copy)?,
            None => {
                files::copy(&original, &copy)?;
                if let Some(dynamic) = Dynamic::read(&original)? {
                    let run_path = format!(
                        "$ORIGIN/{}",
                        paths::relative(paths::parent(&path), Path::new("lib")).display()
                    );
                    relink(
                        context.host.tool("patchelf")?,
                        &original,
                        &copy,
                        dynamic,
                        &names,
                        run_path.trim_end_matches("/."),
                    )?;
                    licensed.push(original.clone());
                }
                copies.insert(original, path);
            }
        }
    }
    for (package, licences) in licensed.iter().filter_map(|file| packages::licences(file)) {
        for licence in licences {
            let copy = prefix
                .join(LICENSES)
                .join(name)
                .join(&package)
                .join(&*paths::file_name(&licence));
            files::copy(&licence, &copy)?;
        }
    }
    Ok(())
}

fn relink(
    patchelf: &Path,
    original: &Path,
    copy: &Path,
    before: Dynamic,
    names: &BTreeMap<&str, String>,
    run_path: &str,
) -> Result<()> {
    let renamed = |name: &String| names.get(name.as_str()).unwrap_or(name).clone();
    let needs_ours = before
        .needed
        .iter()
        .any(|name| !elf::is_system_library(name));
    let expected = Dynamic {
        soname: before.soname.as_ref().map(renamed),
        needed: before.needed.iter().map(renamed).collect(),
        run_paths: needs_ours
            .then(|| run_path.to_owned())
            .into_iter()
            .collect(),
        is_overridable: false,
        is_program: before.is_program,
        system_versions: before.system_versions.clone(),
    };
    // One kind of edit a run: older versions of patchelf lose some when given several.
    let mut edits: Vec<Vec<&str>> = vec![vec!["--remove-rpath"]];
    edits.extend(needs_ours.then(|| vec!["--force-rpath", "--set-rpath", run_path]));
    edits.extend(
        expected
            .soname
            .as_ref()
            .filter(|_| expected.soname != before.soname)
            .map(|name| vec!["--set-soname", name]),
    );
    let replaced = before
        .needed
        .iter()
        .zip(&expected.needed)
        .filter(|(old, new)| old != new);
    edits.push(
        replaced
            .flat_map(|(old, new)| ["--replace-needed", old, new])
            .collect(),
    );
    for edit in edits.iter().filter(|edit| !edit.is_empty()) {
        Process::new(patchelf).args(edit).arg(copy).read()?;
    }

    let (old, new) = (files::map(original)?, files::map(copy)?);
    let mut is_sound = Dynamic::parse(&new)?.as_ref() == Some(&expected);
    for section in [".text", ".rodata", ".data", ".data.rel.ro", ".rela.dyn"] {
        is_sound &= elf::section(&old, section)? == elf::section(&new, section)?;
    }
    ensure!(
        is_sound,
        "patchelf damaged the copy of {}; try another version of patchelf",
        original.display()
    );
    Ok(())
}
