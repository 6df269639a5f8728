//! Git commits that no pin fixes yet: what a branch names, and a commit whose tree has no hash.

use super::git::ScratchClone;
use super::{Download, Fetcher};
use crate::base::digest::Digest;
use crate::base::error::bullets;
use crate::base::files;
use crate::base::git::{GitCommit, Repository};
use crate::base::location::Location;
use crate::base::pin::{Archive, Pin};
use crate::sys::cache::Area;
use anyhow::Result;

impl Fetcher<'_> {
    /// The commit that `rev` names in `repository` now. The inner error is the repository's fault.
    pub fn resolve(&self, repository: &Repository, rev: &str) -> Result<Result<GitCommit, String>> {
        let scratch = self.cache.scratch()?;
        let clone = ScratchClone::new(repository, &scratch.path, self.offline);
        match clone.and_then(|clone| clone.resolve(rev)) {
            Ok(commit) => Ok(Ok(commit)),
            Err(failure) => Ok(Err(failure.into_reason()?)),
        }
    }

    /// The tree of `commit`, and a pin for it. Without `sha256`, the cache remembers the hash that
    /// the commit had. The inner error lists why it cannot be had.
    pub fn commit(
        &self,
        name: &str,
        commit: GitCommit,
        sha256: Option<Digest>,
    ) -> Result<Result<(Pin, Download), String>> {
        let notes = self.cache.area(Area::Notes);
        let note = notes.join(format!("commit-{}.json", commit.commit));
        let version = commit.commit.short().to_owned();
        let url = Location::Git(commit);
        let pin_of = |sha256| Pin {
            name: name.to_owned(),
            version: version.clone(),
            archives: vec![Archive::new(sha256, url.clone())],
        };

        if let Some(sha256) = sha256.or_else(|| files::read_json(&note)) {
            let pin = pin_of(sha256);
            return Ok(match self.try_urls(&pin)? {
                Ok(download) => Ok((pin, download)),
                Err(failures) => Err(failures.list()),
            });
        }

        match self.try_unpinned(name, &url)? {
            Ok(download) => {
                files::write_json(&note, &download.archive.sha256)?;
                Ok(Ok((pin_of(download.archive.sha256), download)))
            }
            Err(reason) => Ok(Err(bullets([reason]))),
        }
    }
}
