//! The checks that use an SDK as its users do: the recipes' own, and one for each CMake package.

use super::contents::device_code_faults;
use super::{Check, Finding, Sdk, Status};
use crate::base::{files, paths};
use crate::engine::sdk::manifest::{CHECKS, Component};
use crate::model::gfx::{self, topology};
use crate::model::project::{placeholder, recipe};
use crate::sys::process::{Process, SYSTEM_PATH};

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

const CONSUMER_PROJECT: &str = include_str!("../../../data/consumer.cmake");
const QUOTED_LINES: usize = 25;

pub fn checks<'a>(sdk: &'a Sdk) -> Vec<Check<'a>> {
    let mut checks: Vec<Check> = Vec::new();
    let mut folders = (0..).map(|number| sdk.scratch.path.join(format!("check-{number}")));
    for component in sdk
        .manifest
        .components
        .iter()
        .filter(|component| component.in_sdk)
    {
        for (check, folder) in component.checks.iter().zip(&mut folders) {
            checks.push(Box::new(move || {
                from_recipe(sdk, component, check, &folder)
            }));
        }
    }
    for ((package, config), folder) in sdk
        .tree
        .keys()
        .filter_map(|path| Some((package_name(path)?, path)))
        .zip(folders)
    {
        let name = format!("the CMake package {package} can be found and linked");
        checks.push(Box::new(move || {
            vec![Finding::new(
                &name,
                link_package(sdk, &package, config, &folder).map(|()| Vec::new()),
            )]
        }));
    }
    checks
}

/// The package that a file defines, if it is one that `find_package` would find in a prefix.
fn package_name(path: &str) -> Option<String> {
    let file = paths::file_name(path);
    let name = file
        .strip_suffix("Config.cmake")
        .or(file.strip_suffix("-config.cmake"))?;
    let is_named = |folder: &str| folder.to_lowercase().starts_with(&name.to_lowercase());
    match path.split('/').collect::<Vec<_>>()[..] {
        ["lib" | "share", "cmake", folder, _]
        | ["lib" | "share", folder, "cmake", _]
        | ["lib" | "share", folder, _] => is_named(folder).then(|| name.to_owned()),
        _ => None,
    }
}

fn run(process: Process, folder: &Path) -> Result<()> {
    let process = process
        .dir(folder)
        .env("TMPDIR", folder)
        .env("HOME", folder);
    let mut said = Vec::new();
    let status = process.supervised(None, None, |line| {
        said.extend(
            (!line.starts_with("-- ") && said.len() < QUOTED_LINES)
                .then(|| format!("\n    | {line}")),
        );
        Ok(())
    })?;
    if !status.success() {
        bail!("`{process}` failed ({status}){}", said.concat());
    }
    Ok(())
}

/// Nothing of the SDK is on `PATH`; only CMake and Ninja are added to it.
fn process(sdk: &Sdk, program: impl AsRef<std::ffi::OsStr>) -> Result<Process> {
    let tools = sdk.build_tools.folders.iter().cloned();
    let path: Vec<PathBuf> = tools.chain(std::env::split_paths(SYSTEM_PATH)).collect();
    Ok(Process::new(program).env("PATH", std::env::join_paths(path)?))
}

fn link_package(sdk: &Sdk, package: &str, config: &str, folder: &Path) -> Result<()> {
    files::write(&folder.join("CMakeLists.txt"), CONSUMER_PROJECT, false)?;
    let cmake = process(sdk, "cmake")?;
    let in_sdk = |path: &Path| sdk.root.join(path).display().to_string();
    let mut defines = vec![
        format!("-DPACKAGE={package}"),
        format!("-DPACKAGE_FOLDER={}", in_sdk(paths::parent(config))),
        format!("-DCMAKE_PREFIX_PATH={}", sdk.root.display()),
        format!("-DGPU_TARGETS={}", gfx::join(&sdk.manifest.targets, ";")),
    ];
    defines.extend(
        sdk.manifest
            .cxx
            .as_ref()
            .map(|cxx| format!("-DCMAKE_CXX_COMPILER={}", in_sdk(cxx.as_ref()))),
    );
    run(
        cmake
            .clone()
            .args([
                "-G",
                "Ninja",
                "--no-warn-unused-cli",
                "-S",
                ".",
                "-B",
                "build",
            ])
            .args(defines),
        folder,
    )?;
    run(cmake.args(["--build", "build"]), folder)?;
    run(process(sdk, "build/consumer")?, folder)
}

fn from_recipe(
    sdk: &Sdk,
    component: &Component,
    check: &recipe::Check,
    folder: &Path,
) -> Vec<Finding> {
    let name = format!("{}: {}", component.name, check.name);
    let targets = if component.targets.is_empty() {
        &sdk.manifest.targets
    } else {
        &component.targets
    };
    let value = |name: &str| match name {
        "sdk" => Some(sdk.root.to_string_lossy().into_owned()),
        "gfx" => Some(gfx::join(targets, ";")),
        _ => None,
    };
    let run_all = |commands: &[Vec<String>], decoys: Option<&Path>| -> Result<Vec<String>> {
        for command in commands {
            let words = command
                .iter()
                .map(|word| placeholder::fill(word, value))
                .collect::<Result<Vec<_>, _>>()?;
            let (program, arguments) = words.split_first().context("a command is empty")?;
            let process = decoys
                .into_iter()
                .fold(process(sdk, program)?, |it, decoys| {
                    it.env("LD_LIBRARY_PATH", decoys)
                });
            run(process.args(arguments), folder)?;
        }
        Ok(Vec::new())
    };
    let gpus = topology::processors(Path::new("/"));
    let build = || {
        fs_err::create_dir_all(folder)?;
        for file in &check.files {
            files::copy(
                &sdk.root.join(CHECKS).join(&component.name).join(file),
                &folder.join(file),
            )?;
        }
        run_all(&check.run, None)?;
        run_all(&check.run_shadowed, Some(&sdk.decoys))?;
        // A command that names no target builds for the machine's GPUs, where it has any.
        let names_targets = check
            .run
            .iter()
            .flatten()
            .any(|word| word.contains("{gfx}"));
        let own: Vec<_> = gpus
            .iter()
            .map(|processor| gfx::Target::plain(processor))
            .collect();
        let wanted = if names_targets || own.is_empty() {
            targets
        } else {
            &own
        };
        Ok(check
            .device_code
            .iter()
            .flat_map(|file| {
                device_code_faults(sdk, file.as_str(), &folder.join(file), wanted, true)
            })
            .collect())
    };
    let mut findings = vec![Finding::new(&name, build())];
    if !check.run_on_gpu.is_empty() {
        let name = format!("{name}, run on a GPU");
        findings.push(match gpus.first() {
            _ if findings[0].status == Status::Failed => Finding::skipped(name, "it did not build"),
            None => Finding::skipped(name, "this machine has no AMD GPU"),
            Some(gpu) if !targets.iter().any(|target| target.processor == *gpu) => {
                Finding::skipped(
                    name,
                    format!("the first GPU is {gpu}, which the SDK is not for"),
                )
            }
            Some(_) => Finding::new(name, run_all(&check.run_on_gpu, None)),
        });
    }
    findings
}
