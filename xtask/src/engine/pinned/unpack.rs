//! Downloads an environment's packages and lays them over each other.

use super::{FILES, Installer, LICENSES, OWNERS};
use crate::base::events::{self, Event};
use crate::base::files;
use crate::base::paths::{self, InnerPath, Pattern};
use crate::base::size::Size;
use crate::base::sync::{in_parallel, locked};
use crate::model::project::pinned::{Environment, Package};
use crate::sys::conda::{self, Destination, Unpacked};
use crate::sys::fetch::PARALLEL_DOWNLOADS;
use crate::sys::process::Process;
use anyhow::{Context, Result};
use fs_err as fs;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

/// Fills the empty folder `entry` with an environment that will be seen at `prefix`.
pub(super) fn environment(
    installer: &Installer,
    environment: &Environment,
    prefix: &Path,
    entry: &Path,
) -> Result<()> {
    let started = Instant::now();
    let name = &environment.name;
    let packages = environment.packages()?;
    let size = Size(total_size(packages.iter()));
    installer.ui.note(format!(
        "installing the pinned {name}: {} packages, {size}",
        packages.len()
    ));

    let scratch = installer.cache.scratch()?;
    let python = environment.package("python").ok();
    let destination = Destination {
        prefix: &prefix.to_string_lossy(),
        python: python.map(|python| python.pin.version.as_str()),
    };
    let unpacked = unpack_all(installer, name, packages, &destination, &scratch.path)?;

    // In the lock file's order, so that the same package always wins a path that two have.
    let root = entry.join(FILES);
    fs::create_dir(&root)?;
    fs::create_dir(entry.join(LICENSES))?;
    let mut owners = BTreeMap::new();
    for (package, unpacked) in packages.iter().zip(unpacked) {
        let added = move_files(&unpacked.files, &root, &environment.omit)
            .with_context(|| package.pin.name.clone())?;
        owners.extend(added.into_iter().map(|path| (path, &package.name)));
        if unpacked.licenses.is_dir() {
            fs::rename(unpacked.licenses, entry.join(LICENSES).join(&package.name))?;
        }
    }

    for (link, target) in &environment.links {
        add_link(&root, link, target).with_context(|| format!("cannot make the link `{link}`"))?;
    }
    for path in owners.keys() {
        if Pattern::any(&environment.empty, path) {
            files::write(&inside(&root, path)?, "", false)?;
        } else if Pattern::any(&environment.strip, path) {
            strip(&root, path).with_context(|| format!("cannot strip {}", path.display()))?;
        }
    }
    files::write_json(&entry.join(OWNERS), &owners)?;

    installer.ui.note(format!(
        "installed the pinned {name} in {}",
        events::duration(started.elapsed())
    ));
    Ok(())
}

fn total_size<'a>(packages: impl Iterator<Item = &'a Package>) -> u64 {
    packages.fold(0, |sum, package| sum.saturating_add(package.size))
}

/// Unpacks each package as it arrives, and stops at the first failure.
fn unpack_all(
    installer: &Installer,
    name: &str,
    packages: &[Package],
    destination: &Destination,
    into: &Path,
) -> Result<Vec<Unpacked>> {
    let label = format!("pinned {name}");
    // The largest is taken first, so that no thread is left with it at the end.
    let mut order: Vec<usize> = (0..packages.len()).collect();
    order.sort_by_key(|index| Reverse(packages[*index].size));
    let results = Mutex::new(BTreeMap::new());

    let outcome = in_parallel(order, PARALLEL_DOWNLOADS, |index| {
        let pin = &packages[index].pin;
        let downloads = installer.fetcher.get_all(&[pin])?;
        let download = downloads.values().next().context("nothing was fetched")?;
        let unpacked = conda::unpack(&download.path, &into.join(index.to_string()), destination)
            .with_context(|| format!("cannot unpack {}", pin.name))?;

        let mut results = locked(&results);
        results.insert(index, unpacked);
        installer.ui.send(Event::Downloading {
            source: &label,
            done: total_size(results.keys().map(|index| &packages[*index])),
            total: Some(total_size(packages.iter())),
        });
        Ok(())
    });
    installer.ui.send(Event::DownloadEnded { source: &label });
    outcome?;
    let results = std::mem::take(&mut *locked(&results));
    Ok(results.into_values().collect())
}

/// Moves what is below `from` to the same paths below `root`, and returns those paths.
fn move_files(from: &Path, root: &Path, omit: &[Pattern]) -> Result<Vec<PathBuf>> {
    let is_kept = |entry: &walkdir::DirEntry| {
        entry
            .path()
            .strip_prefix(from)
            .is_ok_and(|name| !Pattern::any(omit, name))
    };
    let walk = walkdir::WalkDir::new(from)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_kept);
    let mut moved = Vec::new();
    for entry in walk.collect::<Result<Vec<_>, _>>()? {
        let name = entry.path().strip_prefix(from)?;
        if entry.file_type().is_dir() {
            // An earlier package may have a link here, which must not lead out.
            fs::create_dir_all(inside(root, name)?)?;
        } else {
            fs::rename(entry.path(), root.join(name))?;
            moved.push(name.to_owned());
        }
    }
    Ok(moved)
}

fn add_link(root: &Path, link: &InnerPath, target: &InnerPath) -> Result<()> {
    let folder = inside(root, paths::parent(link))?;
    fs::create_dir_all(&folder)?;
    let target = fs::canonicalize(target.below(root)?)?;
    let way = paths::relative(&fs::canonicalize(&folder)?, &target);
    files::symlink(way, &folder.join(&*paths::file_name(link)))
}

/// Removes the debug information of the file `name`, with the environment's own `strip`.
fn strip(root: &Path, name: &Path) -> Result<()> {
    let strip = Process::new(root.join("bin/strip"));
    let strip = strip.args(["--strip-debug", "--enable-deterministic-archives"]);
    strip.arg(inside(root, name)?).read()?;
    Ok(())
}

/// `name` below `root`, or an error if it leads out.
fn inside(root: &Path, name: &Path) -> Result<PathBuf> {
    InnerPath::try_from(name.to_string_lossy().into_owned())
        .map_err(anyhow::Error::msg)?
        .below(root)
}
