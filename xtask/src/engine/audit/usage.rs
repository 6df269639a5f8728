//! The files that a build really used, from the records of its build system and compilers.

use crate::base::error::{Problem, bullets};
use crate::base::paths;
use crate::engine::job::Job;
use crate::engine::layout::Layout;
use crate::engine::plan::spec::Method;
use crate::sys::elf;
use crate::sys::process::Process;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::Path;

pub fn check(job: &Job, host_paths: &Layout, build_paths: &Layout) -> Result<()> {
    let toolbox = &job.toolbox;
    // This sandbox holds nothing that a build may not use.
    if job.is_sandboxed() && toolbox.pinned().is_some() {
        return Ok(());
    }
    let mut used = BTreeSet::new();
    let read =
        |path: &Path| std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if let Method::Autotools { .. } = job.spec().method {
        let is_record = |path: &Path| {
            path.extension()
                .is_some_and(|it| it == "Po" || it == "Plo" || it == "d")
        };
        for entry in walkdir::WalkDir::new(host_paths.build())
            .into_iter()
            .flatten()
            .filter(|it| is_record(it.path()))
        {
            used.extend(absolute_words(
                &read(entry.path()).unwrap_or_default(),
                "\\ ",
            ));
        }
    } else {
        // Its build statements list what was linked, and what CMake read while it configured.
        let statements = read(&host_paths.build().join("build.ninja"))?;
        used.extend(
            statements
                .lines()
                .filter(|line| line.starts_with("build "))
                .flat_map(|line| absolute_words(line, "$ ")),
        );
        let list_headers = Process::new(job.ninja()?)
            .args(["-t", "deps"])
            .dir(host_paths.build());
        let status = list_headers.supervised(None, None, |line| {
            used.extend(
                line.strip_prefix("    ")
                    .filter(|path| !used.contains(*path))
                    .map(str::to_owned),
            );
            Ok(())
        })?;
        ensure!(
            status.success(),
            "Ninja cannot list what the compilers read ({status})"
        );
    }
    // In the sandbox, a path in CMake's cache that leads outside can only be an unused default.
    if !job.is_sandboxed() {
        let cache = read(&host_paths.build().join("CMakeCache.txt")).unwrap_or_default();
        let found = cache.lines().filter_map(|line| {
            line.split_once(":FILEPATH=")
                .or(line.split_once("_INCLUDE_DIR:PATH="))
        });
        used.extend(found.map(|(_, path)| path.to_owned()));
    }

    let borrowed: Vec<&Path> = job
        .dependencies
        .iter()
        .filter_map(|dependency| toolbox.root(dependency.name))
        .collect();
    let objection = |path: &String| {
        let path = paths::normalise(&build_paths.build().join(path))?;
        let is_own =
            path.starts_with(&build_paths.root) || (job.is_sandboxed() && path.starts_with("/tmp"));
        let path = path
            .canonicalize()
            .ok()
            .filter(|real_path| !is_own && !real_path.starts_with(&host_paths.root))?;
        let name = paths::file_name(&path);
        let is_undeclared_archive = name.ends_with(".a")
            && toolbox.pinned().is_none()
            && !is_c_runtime(&name)
            && !path.components().any(|part| part.as_os_str() == "gcc")
            && !job.spec().install.system_libs.iter().any(|it| *it == name)
            && !borrowed.iter().any(|prefix| path.starts_with(prefix));
        let objection = toolbox
            .objection(&path)
            .filter(|_| path.is_file() || path.ends_with("include"));
        let objection = objection.or(is_undeclared_archive
            .then_some("is a library of the machine's that the recipe does not declare"))?;
        Some(format!("{} {objection}", path.display()))
    };
    let objections: BTreeSet<String> = used.iter().filter_map(objection).collect();
    if !objections.is_empty() {
        bail!(
            Problem::new(format!("the build used files that it may not:{}", bullets(objections)))
                .help("list the component that should provide them under `depends`, or turn off the project's search for them with a define")
        );
    }
    Ok(())
}

/// Whether an archive is one that a compiler adds to links by itself, under the names that
/// distributions give them: `libc_nonshared.a`, `libm-2.41.a`, `libgcc_eh.a`, `libclang_rt.builtins.a`.
fn is_c_runtime(archive: &str) -> bool {
    let name = archive.trim_end_matches(".a");
    let stem = name.split(['-', '.']).next().unwrap_or(name);
    let stem = stem.trim_end_matches("_nonshared");
    elf::is_system_library(&format!("{stem}.a"))
        || matches!(stem, "libgcc" | "libgcc_eh" | "libssp" | "libclang_rt")
}

/// The absolute paths among the words of `text`, in which `space` stands for a space in a name.
fn absolute_words(text: &str, space: &str) -> Vec<String> {
    let text = text.replace(space, "\0");
    let words = text.split_whitespace().filter(|word| word.starts_with('/'));
    words
        .map(|word| word.trim_end_matches(':').replace('\0', " "))
        .collect()
}
