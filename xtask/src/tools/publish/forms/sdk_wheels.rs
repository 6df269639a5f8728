//! An SDK as two wheels: one with what is the same for all GPUs, and one with the rest.
//!
//! A wheel cannot hold links, so these hold only the SDK's files. `data/rocm_sdk.py` puts the two
//! parts together on first use, with hard links, and makes the links that the manifest lists.

use super::Package;
use super::wheel::{Metadata, Wheel, release_number};
use crate::base::digest::Digest;
use crate::base::tree::Node;
use crate::tools::publish::index::{File, Kind};
use crate::tools::publish::naming::{Naming, simplified, split_version};
use anyhow::Result;
use std::collections::BTreeMap;

const MODULE: &str = include_str!("../../../../data/rocm_sdk.py");
const MODULE_MAIN: &str = "from rocm_sdk import main\n\nmain()\n";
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
    let (common_files, gpu_files): (Part, Part) =
        sdk.tree.iter().partition(|(path, _)| is_common(path));

    // Its version is a hash of all that it holds. So SDKs share it exactly when they can, and a
    // public index, which refuses such versions, cannot offer another in its place.
    let entry_points = entry_points(package);
    let release = release_number(&package.naming.version);
    let content = Digest::of_json(&(&common_files, MODULE, &entry_points, package.glibc()))?;
    let common = Metadata {
        name: COMMON_NAME.into(),
        version: format!("{release}+h{}", content.short()),
        summary: "The part of the ROCm SDK that is the same for all GPUs".into(),
        glibc: package.glibc().map(str::to_owned),
        requires: None,
    };
    let for_gpu = Metadata {
        name: package.naming.project(),
        version: version(package.naming),
        summary: package.summary(),
        glibc: common.glibc.clone(),
        requires: Some(common.requirement()),
    };

    let mut common = Wheel::create(common, package.folder)?;
    add_files(&mut common, package, COMMON_FOLDER, &common_files)?;
    common.add_text("rocm_sdk/__init__.py", MODULE)?;
    common.add_text("rocm_sdk/__main__.py", MODULE_MAIN)?;
    common.add_text("rocm_sdk/py.typed", "")?;
    common.add_info("entry_points.txt", &entry_points)?;

    let own_name = for_gpu.name.trim_start_matches("rocm-sdk-");
    let folder = format!("{GPU_FOLDER_START}{}", own_name.replace('-', "_"));
    let mut for_gpu = Wheel::create(for_gpu, package.folder)?;
    add_files(&mut for_gpu, package, &folder, &gpu_files)?;
    Ok(vec![
        for_gpu.finish(Kind::Wheel)?,
        common.finish(Kind::CommonWheel)?,
    ])
}

fn add_files(wheel: &mut Wheel, package: &Package, folder: &str, part: &Part) -> Result<()> {
    for (path, node) in part {
        if let Node::File {
            sha256,
            size,
            executable,
        } = node
        {
            let name = format!("{folder}/files/{path}");
            wheel.add(&name, package.sdk.open(path)?, *sha256, *size, *executable)?;
        }
    }
    Ok(())
}

/// A nightly comes after the release of its version, and pip takes it for a pre-release.
fn version(naming: &Naming) -> String {
    let mut version = release_number(&naming.version);
    if naming.nightly {
        version += &format!(".post0.dev{}", naming.date.digits());
    }

    let rest = simplified(split_version(&naming.version).1, ".");
    let normal = |word: &str| word.parse::<u64>().map_or(word.into(), |n| n.to_string());
    if !rest.is_empty() {
        version += &format!("+{}", Vec::from_iter(rest.split('.').map(normal)).join("."));
    }
    version
}

/// A command for each program in `bin`. The function's name is the program's, in hex.
fn entry_points(package: &Package) -> String {
    let mut text = "[console_scripts]\nrocm-sdk = rocm_sdk:main\n".to_owned();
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
        if is_program && is_plain && name != "rocm-sdk" {
            text += &format!("{name} = rocm_sdk:_run_{}\n", hex::encode(name));
        }
    }
    text
}
