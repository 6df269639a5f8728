//! An SDK as two wheels: one with what is the same for all GPUs, and one with the rest.
//!
//! A wheel cannot hold links, so these hold only the SDK's files. `data/rocm_sdk.py` puts the two
//! parts together on first use, with hard links, and makes the links that the manifest lists.
//!
//! Each wheel in the SDK's `share/wheels` is published beside them, as an extra of the second.

use super::Package;
use super::wheel::{Metadata, Wheel, release_number};
use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::paths;
use crate::base::task::Task;
use crate::base::tree::Node;
use crate::base::version::{Stage, Version};
use crate::engine::layout::WHEELS;
use crate::tools::publish::index::{self, File, Kind};
use crate::tools::publish::naming::{Naming, simplified};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::path::Path;

const MODULE: &str = include_str!("../../../../data/rocm_sdk.py");
/// The module's own name. AMD's package `rocm` owns `rocm_sdk` in `site-packages`.
const MODULE_NAME: &str = "quarry_sdk";
/// This folder comes after `site-packages` in Python's path, so its `rocm_sdk` counts only where
/// AMD's is absent.
const FALLBACK_FOLDER: &str = "quarry_sdk/fallback";
const FALLBACK_MODULE: &str = "\
from quarry_sdk import SdkError, find_libraries, installed, main, root

__all__ = [\"SdkError\", \"find_libraries\", \"installed\", \"root\"]

if __name__ == \"__main__\":
    main()
";
const COMMON_NAME: &str = "rocm-sdk-common";
/// The folders in `site-packages` that `data/rocm_sdk.py` looks in.
const COMMON_FOLDER: &str = "_rocm_sdk_common";
const GPU_FOLDER_START: &str = "_rocm_sdk_for_";

type Part<'a> = BTreeMap<&'a String, &'a Node>;

pub(super) fn write(package: &Package) -> Result<Vec<File>> {
    let sdk = package.sdk;
    let is_common = |path: &str| {
        sdk.provider(path)
            .is_some_and(|from| !from.depends_on_targets)
    };
    let (carried, own): (Part, Part) = sdk.tree.iter().partition(|(path, _)| is_carried(path));
    let (common_files, gpu_files): (Part, Part) =
        own.into_iter().partition(|(path, _)| is_common(path));
    let mut files = Vec::new();
    let mut extras = BTreeMap::new();
    for path in carried.keys() {
        let (project, file) = copy_wheel(package, path)?;
        extras.extend(
            file.package
                .clone()
                .map(|requirement| (project, requirement)),
        );
        files.push(file);
    }

    // Its version is a hash of all that it holds. So SDKs share it exactly when they can, and a
    // public index, which refuses such versions, cannot offer another in its place.
    let commands = commands(package);
    let entry_points = entry_points(&commands);
    let python_files = [
        (format!("{MODULE_NAME}/__init__.py"), MODULE.to_owned()),
        (format!("{MODULE_NAME}/py.typed"), String::new()),
        (
            format!("{FALLBACK_FOLDER}/rocm_sdk.py"),
            FALLBACK_MODULE.to_owned(),
        ),
        (format!("{MODULE_NAME}.pth"), path_file(&commands)),
    ];
    let release = release_number(&package.naming.version);
    let content = Digest::of_json(&(&common_files, &python_files, &entry_points, package.glibc()))?;
    let common = Metadata {
        name: COMMON_NAME.into(),
        version: format!("{release}+h{}", content.short()),
        summary: "The part of the ROCm SDK that is the same for all GPUs".into(),
        glibc: package.glibc().map(str::to_owned),
        requires: None,
        extras: BTreeMap::new(),
    };
    let for_gpu = Metadata {
        name: package.naming.project(),
        version: version(package.naming),
        summary: package.summary(),
        glibc: common.glibc.clone(),
        requires: Some(common.requirement()),
        extras,
    };

    let mut common = Wheel::create(common, package.folder)?;
    add_files(&mut common, package, COMMON_FOLDER, &common_files)?;
    for (path, text) in &python_files {
        common.add_text(path, text)?;
    }
    common.add_info("entry_points.txt", &entry_points)?;

    let own_name = for_gpu.name.trim_start_matches("rocm-sdk-");
    let folder = format!("{GPU_FOLDER_START}{}", own_name.replace('-', "_"));
    let mut for_gpu = Wheel::create(for_gpu, package.folder)?;
    add_files(&mut for_gpu, package, &folder, &gpu_files)?;
    files.push(for_gpu.finish(Kind::Wheel)?);
    files.push(common.finish(Kind::CommonWheel)?);
    Ok(files)
}

fn is_carried(path: &str) -> bool {
    paths::parent(path) == Path::new(WHEELS) && path.ends_with(".whl")
}

/// Copies the SDK's wheel at `path`. Returns the name of its project, and its record.
fn copy_wheel(package: &Package, path: &str) -> Result<(String, File)> {
    let name = paths::file_name(path).into_owned();
    let words = Vec::from_iter(name.split('-'));
    let (true, [project, version, _, _, _, ..]) = (index::is_published_name(&name), &words[..])
    else {
        let problem = Problem::new(format!("{path} is not named as a wheel must be"));
        bail!(problem.help("have its recipe name it PROJECT-VERSION-PYTHON-ABI-PLATFORM.whl"));
    };
    let project = simplified(project, "-");
    let requirement = format!("{project}=={version}");

    let task = Task::begin(package.ui, "packing", package.sdk.tree[path].size());
    let mut copy = fs_err::File::create(package.folder.join(&name))?;
    std::io::copy(&mut package.sdk.open_counted(path, &task)?, &mut copy)?;
    Ok((
        project,
        package.describe(name, Kind::PackageWheel, requirement)?,
    ))
}

fn add_files(wheel: &mut Wheel, package: &Package, folder: &str, part: &Part) -> Result<()> {
    let size = part.values().map(|node| node.size()).sum();
    let task = Task::begin(package.ui, "packing", size);
    for (path, node) in part {
        if let Node::File {
            sha256,
            size,
            executable,
        } = node
        {
            let name = format!("{folder}/files/{path}");
            let bytes = package.sdk.open_counted(path, &task)?;
            wheel.add(&name, bytes, *sha256, *size, *executable)?;
        }
    }
    Ok(())
}

/// A nightly comes after the release of its version, and pip takes it for a pre-release.
fn version(naming: &Naming) -> String {
    let parsed = Version::parse(&naming.version);
    let mut version = release_number(&naming.version);
    let mut revision = 0;
    match parsed.stage {
        // PEP 440 puts nothing after `dev`, where a nightly's date has to go.
        Stage::Development => version += "a0",
        Stage::Alpha => version += &format!("a{}", parsed.count),
        Stage::Beta => version += &format!("b{}", parsed.count),
        Stage::Candidate => version += &format!("rc{}", parsed.count),
        Stage::Release => revision = parsed.count,
    }
    if naming.nightly {
        version += &format!(".post{revision}.dev{}", naming.date.digits());
    } else if revision > 0 {
        version += &format!(".post{revision}");
    }

    let rest = simplified(parsed.label, ".");
    let normal = |word: &str| word.parse::<u64>().map_or(word.into(), |n| n.to_string());
    if !rest.is_empty() {
        version += &format!("+{}", Vec::from_iter(rest.split('.').map(normal)).join("."));
    }
    version
}

/// What Python reads at each start. AMD's wheels have commands of the same names, and those that
/// were installed last are the ones on the `PATH`, so this is the one place to warn from.
fn path_file(commands: &[&str]) -> String {
    let names = commands.join(" ");
    format!(
        "{FALLBACK_FOLDER}\n\
         import sys; getattr(sys, 'argv', [''])[0].rpartition('/')[2] in '{names}'.split() \
         and __import__('{MODULE_NAME}')._warn_if_shared()\n"
    )
}

/// The function for each of `commands` has that one's name, in hex.
fn entry_points(commands: &[&str]) -> String {
    let mut text = format!("[console_scripts]\nquarry-sdk = {MODULE_NAME}:main\n");
    for name in commands {
        text += &format!("{name} = {MODULE_NAME}:_run_{}\n", hex::encode(name));
    }
    text
}

/// `rocm-sdk`, and the programs in `bin`.
fn commands<'a>(package: &Package<'a>) -> Vec<&'a str> {
    let mut names = vec!["rocm-sdk"];
    for (path, node) in &package.sdk.tree {
        let Some(name) = path.strip_prefix("bin/") else {
            continue;
        };
        let is_program = matches!(
            node,
            Node::Link(_)
                | Node::File {
                    executable: true,
                    ..
                }
        );
        let is_plain = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
        if is_program && is_plain && !matches!(name, "rocm-sdk" | "quarry-sdk") {
            names.push(name);
        }
    }
    names
}
