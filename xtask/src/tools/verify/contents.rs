//! The checks that only read an SDK's files.

use super::{Finding, Sdk};
use crate::base::files;
use crate::base::paths::Pattern;
use crate::base::tree::{self, Node};
use crate::engine::audit::{linkage, relocation};
use crate::engine::layout::SANDBOX_ROOT;
use crate::engine::sdk::manifest::MANIFEST;
use crate::model::device_code;
use crate::model::gfx::{self, Target};
use crate::sys::cache::Area;
use crate::sys::elf::Dynamic;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The SDK's programs and libraries by path, or why one cannot be read.
pub type Binaries<'a> = BTreeMap<&'a str, Result<Dynamic, String>>;

fn regular_files<'a>(sdk: &'a Sdk) -> impl Iterator<Item = &'a str> {
    sdk.tree
        .iter()
        .filter(|(_, node)| matches!(node, Node::File { .. }))
        .map(|(path, _)| path.as_str())
}

/// Reads every program and library of the SDK.
pub fn binaries<'a>(sdk: &'a Sdk) -> Result<Binaries<'a>> {
    let mut binaries = Binaries::new();
    for path in regular_files(sdk) {
        let parsed = Dynamic::parse(&files::map(&sdk.root.join(path))?)
            .map_err(|error| format!("{path}: it is damaged: {error}"));
        binaries.extend(parsed.transpose().map(|parsed| (path, parsed)));
    }
    Ok(binaries)
}

/// Runs the checks that only read the SDK's files.
pub fn check(sdk: &Sdk, binaries: &Binaries) -> Vec<Finding> {
    let mut stated = Vec::new();
    for (family, version) in &sdk.manifest.requires {
        stated.push(format!("{family} {version}"));
    }
    let stated = stated.join(", ");
    let targets = gfx::join(&sdk.manifest.targets, ", ");
    vec![
        Finding::new(
            "the files are those in the manifest",
            Ok(changed_files(sdk)),
        ),
        Finding::new("every link resolves", Ok(dangling_links(sdk))),
        Finding::new(
            "every needed library is in the SDK, glibc or GCC's runtime",
            Ok(missing_libraries(sdk, binaries)),
        ),
        Finding::new(
            format!("nothing needs more than the manifest states [{stated}]"),
            Ok(floors(sdk, binaries)),
        ),
        Finding::new(
            "no build path is left in a .pc file, CMake file or script",
            leaks(sdk),
        ),
        Finding::new(
            format!("device code is for exactly {targets}"),
            all_device_code(sdk),
        ),
    ]
}

fn changed_files(sdk: &Sdk) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, change) in tree::changes(&sdk.manifest.files, &sdk.tree) {
        if path != MANIFEST {
            faults.push(format!("{path}: {change}"));
        }
    }
    faults
}

fn dangling_links(sdk: &Sdk) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, node) in &sdk.tree {
        if let Node::Link(target) = node
            && linkage::resolve(&sdk.tree, Path::new(path)).is_none()
        {
            faults.push(format!(
                "{path}: the link to {target} dangles or leaves the SDK"
            ));
        }
    }
    faults
}

fn missing_libraries(sdk: &Sdk, binaries: &Binaries) -> Vec<String> {
    let mut system_libs = Vec::new();
    for component in &sdk.manifest.components {
        system_libs.extend_from_slice(&component.system_libs);
    }
    let mut faults = Vec::new();
    for (path, dynamic) in binaries {
        match dynamic {
            Ok(dynamic) => faults.extend(linkage::faults(
                path,
                dynamic,
                &sdk.tree,
                &system_libs,
                &|_| None,
            )),
            Err(fault) => faults.push(fault.clone()),
        }
    }
    faults
}

/// The binaries that need a newer glibc or GCC runtime than the manifest states.
fn floors(sdk: &Sdk, binaries: &Binaries) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, dynamic) in binaries {
        let Ok(dynamic) = dynamic else { continue };
        let mut needed = sdk.manifest.requires.clone();
        dynamic.raise_floors(&mut needed);
        let above = tree::changes(&sdk.manifest.requires, &needed);
        faults.extend(
            above
                .iter()
                .map(|(family, _)| format!("{path}: it needs {family} {}", needed[*family])),
        );
    }
    faults
}

fn leaks(sdk: &Sdk) -> Result<Vec<String>> {
    let folders = [
        SANDBOX_ROOT.to_owned(),
        sdk.original.to_string_lossy().into_owned(),
    ];
    let in_any_cache = format!("/{}-v1/", Area::Work.name());
    let mut leaks = Vec::new();
    for path in regular_files(sdk) {
        let bytes = files::map(&sdk.root.join(path))?;
        if relocation::Kind::of(Path::new(path), &bytes).is_some() {
            let text = String::from_utf8_lossy(&bytes);
            let in_cache = || {
                text.lines()
                    .zip(1..)
                    .find(|(line, _)| line.contains(&in_any_cache))
                    .map(|(line, number)| format!("{number}: {line}"))
            };
            leaks.extend(
                relocation::first_mention(&text, &folders)
                    .or_else(in_cache)
                    .map(|line| format!("{path}:{line}")),
            );
        }
    }
    Ok(leaks)
}

/// The faults of a file that must hold code for `wanted` and nothing else.
pub fn device_code_faults(
    sdk: &Sdk,
    name: &str,
    file: &Path,
    wanted: &[Target],
    needs_all: bool,
) -> Vec<String> {
    match files::map(file) {
        Ok(bytes) => device_code::faults(name, &bytes, sdk.gpus, wanted, needs_all),
        Err(error) => vec![format!("{name}: {error:#}")],
    }
}

fn all_device_code(sdk: &Sdk) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    let mut declared = BTreeSet::new();
    for component in sdk
        .manifest
        .components
        .iter()
        .filter(|component| component.in_sdk)
    {
        let wanted = if component.targets.is_empty() {
            &sdk.manifest.targets
        } else {
            &component.targets
        };
        for pattern in &component.device_code {
            let matches = sdk
                .tree
                .keys()
                .filter(|path| Pattern::matches(pattern, path));
            let real: BTreeSet<_> = matches
                .filter_map(|path| linkage::resolve(&sdk.tree, Path::new(path)))
                .collect();
            if real.is_empty() {
                faults.push(format!(
                    "{}: no file of {} matches it",
                    pattern.as_str(),
                    component.name
                ));
            }
            for path in real {
                faults.extend(device_code_faults(
                    sdk,
                    &path.to_string_lossy(),
                    &sdk.root.join(&path),
                    wanted,
                    true,
                ));
                declared.insert(path);
            }
        }
    }
    // Any other file may hold none, but not another GPU's.
    for path in regular_files(sdk).filter(|path| !declared.contains(Path::new(path))) {
        faults.extend(device_code_faults(
            sdk,
            path,
            &sdk.root.join(path),
            &sdk.manifest.targets,
            false,
        ));
    }
    Ok(faults)
}
