//! The files that a build really used, from the records of its build system and compilers.

use crate::base::error::{Problem, bullets};
use crate::base::paths;
use crate::engine::host::used::Need;
use crate::engine::job::Job;
use crate::engine::layout::Layout;
use crate::engine::plan::spec::Method;
use crate::sys::elf;
use crate::sys::process::Process;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};
use walkdir::WalkDir;

/// Fails if the build used a file of the machine's that is not in its key.
pub fn check(
    job: &Job,
    host_paths: &Layout,
    build_paths: &Layout,
    needs: &BTreeMap<String, Need>,
) -> Result<()> {
    // This sandbox holds nothing that a build may not use.
    if job.is_sandboxed() && job.toolbox.pinned().is_some() {
        return Ok(());
    }

    let build = host_paths.build();
    let mut used = match &job.spec().method {
        Method::Autotools { .. } => used_by_make(&build),
        method if method.is_script() => headers_and_archives(needs),
        _ => used_by_ninja(job, &build)?,
    };
    // In the sandbox, a path in CMake's cache that leads outside can only be an unused default.
    if !job.is_sandboxed() {
        used.extend(found_by_cmake(&build));
    }

    let objections: BTreeSet<String> = used
        .iter()
        .filter_map(|path| objection(job, path, host_paths, build_paths))
        .collect();
    if !objections.is_empty() {
        let problem = Problem::new(format!(
            "the build used files that it may not:{}",
            bullets(objections)
        ));
        bail!(problem.help(
            "list the component that should provide them under `depends`, or turn \
             off the project's search for them with a define"
        ));
    }
    Ok(())
}

fn headers_and_archives(needs: &BTreeMap<String, Need>) -> BTreeSet<String> {
    let is_built_in = |path: &&String| [".h", ".hpp", ".a"].iter().any(|end| path.ends_with(end));
    needs.keys().filter(is_built_in).cloned().collect()
}

fn read_text(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// The paths in the dependency files that the compilers wrote for make.
fn used_by_make(build: &Path) -> BTreeSet<String> {
    let mut used = BTreeSet::new();
    for entry in WalkDir::new(build).into_iter().flatten() {
        let extension = entry.path().extension().unwrap_or_default();
        if matches!(extension.to_str(), Some("Po" | "Plo" | "d")) {
            let rules = read_text(entry.path()).unwrap_or_default();
            used.extend(absolute_words(&rules, "\\ "));
        }
    }
    used
}

/// The paths in Ninja's build statements and in its log of the headers that were read.
fn used_by_ninja(job: &Job, build: &Path) -> Result<BTreeSet<String>> {
    let mut used = BTreeSet::new();

    // The statements list what was linked, and what CMake read while it configured.
    for line in read_text(&build.join("build.ninja"))?.lines() {
        if line.starts_with("build ") {
            used.extend(absolute_words(line, "$ "));
        }
    }

    let list_headers = Process::new(job.ninja()?).args(["-t", "deps"]).dir(build);
    let status = list_headers.supervised(None, None, |line| {
        // Most lines repeat a header, and need no copy.
        if let Some(path) = line.strip_prefix("    ")
            && !used.contains(path)
        {
            used.insert(path.to_owned());
        }
        Ok(())
    })?;
    ensure!(
        status.success(),
        "Ninja cannot list what the compilers read ({status})"
    );
    Ok(used)
}

/// The files and include folders that CMake's searches found.
fn found_by_cmake(build: &Path) -> Vec<String> {
    let cache = read_text(&build.join("CMakeCache.txt")).unwrap_or_default();
    let found = cache.lines().filter_map(|line| {
        line.split_once(":FILEPATH=")
            .or(line.split_once("_INCLUDE_DIR:PATH="))
    });
    found.map(|(_, path)| path.to_owned()).collect()
}

/// Why the build may not use `path`, which is as the build named it. `None` if it may.
fn objection(job: &Job, path: &str, host_paths: &Layout, build_paths: &Layout) -> Option<String> {
    let path = paths::normalise(&build_paths.build().join(path))?;
    let is_own =
        path.starts_with(&build_paths.root) || (job.is_sandboxed() && path.starts_with("/tmp"));
    if is_own {
        return None;
    }
    let path = path.canonicalize().ok()?;
    if path.starts_with(&host_paths.root) {
        return None;
    }

    if let Some(objection) = job.toolbox.objection(&path)
        && (path.is_file() || path.ends_with("include"))
    {
        return Some(format!("{} {objection}", path.display()));
    }
    if is_undeclared_archive(job, &path) {
        return Some(format!(
            "{} is a library of the machine's that the recipe does not declare",
            path.display()
        ));
    }
    None
}

/// Whether `path` is a static library of the machine's, which leaves no trace in what it is linked
/// into.
fn is_undeclared_archive(job: &Job, path: &Path) -> bool {
    let name = paths::file_name(path);
    if !name.ends_with(".a") || job.toolbox.pinned().is_some() {
        return false;
    }

    let is_from_compiler = is_c_runtime(&name) || path.iter().any(|part| part == "gcc");
    let is_declared = job
        .spec()
        .install
        .system_libs
        .iter()
        .any(|library| *library == name);
    let is_from_dependency = job
        .dependencies
        .iter()
        .filter_map(|dependency| job.toolbox.root(dependency.name))
        .any(|prefix| path.starts_with(prefix));
    !is_from_compiler && !is_declared && !is_from_dependency
}

/// Whether an archive is one that a compiler adds to links by itself, under the names that
/// distributions give them: `libc_nonshared.a`, `libm-2.41.a`, `libgcc_eh.a`,
/// `libclang_rt.builtins.a`.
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
