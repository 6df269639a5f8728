//! Sources that are some folders of a git commit, as in a monorepo.
//!
//! Only those folders are read from the commit's archive, and only they are in the key. So when the
//! commit moves, a component is rebuilt only if its own folders have changed.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::files;
use crate::base::pin::{Archive, Pin};
use crate::sys::cache::{Area, Cache};
use crate::sys::fetch::{Download, Fetcher, git_tree};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Whether `archive` is a git commit of which only some folders are used.
pub fn is_part(archive: &Archive) -> bool {
    archive.git().is_some() && !archive.layout.is_empty()
}

/// The hash of the folders that `pin` uses. `None` if it is no part. The commit is fetched unless
/// the cache remembers the answer.
pub fn digest(cache: &Cache, fetcher: &Fetcher, pin: &Pin) -> Result<Option<Digest>> {
    let archive = &pin.archives[0];
    if !is_part(archive) {
        return Ok(None);
    }
    let name = format!("part-{}.json", Digest::of_json(archive)?);
    let note = cache.area(Area::Notes).join(name);
    if let Some(known) = files::read_json(&note) {
        return Ok(Some(known));
    }

    let download = fetcher.find_or_download(pin)?;
    let mut placer = Placer::new(archive);
    let digest = git_tree::digest_of_part(&download.path, |path| placer.place(path))?;
    placer.refuse_unused()?;
    files::write_json(&note, &digest)?;
    Ok(Some(digest))
}

/// Unpacks the folders that `download` uses into the new folder `into`.
pub fn unpack(download: &Download, into: &Path) -> Result<()> {
    let mut placer = Placer::new(&download.archive);
    git_tree::unpack_part(&download.path, into, |path| placer.place(path))?;
    Ok(placer.refuse_unused()?)
}

/// Applies a layout to the paths of a tree.
struct Placer<'a> {
    archive: &'a Archive,
    used: BTreeSet<&'a str>,
}

impl<'a> Placer<'a> {
    fn new(archive: &'a Archive) -> Self {
        Self {
            archive,
            used: BTreeSet::new(),
        }
    }

    /// Where `path` goes, by the innermost folder of the layout that holds it.
    fn place(&mut self, path: &Path) -> Option<PathBuf> {
        let mut innermost_first = self.archive.layout.iter().rev();
        let (from, to) = innermost_first.find(|(from, _)| path.starts_with(from))?;
        self.used.insert(from.as_str());
        let below = path.strip_prefix(from).ok()?;
        let place: PathBuf = to.as_ref().components().chain(below.components()).collect();
        Some(place).filter(|place| !place.as_os_str().is_empty())
    }

    fn refuse_unused(&self) -> Result<(), Problem> {
        let mut folders = self.archive.layout.keys();
        let Some(missing) = folders.find(|from| !self.used.contains(from.as_str())) else {
            return Ok(());
        };
        let mut problem = Problem::new(format!(
            "the pin's `layout` names `{missing}`, which is not in the commit"
        ));
        if let Some(written) = &self.archive.written {
            problem = problem.at(written.place());
        }
        Err(problem.help("name it from the top of the repository"))
    }
}
