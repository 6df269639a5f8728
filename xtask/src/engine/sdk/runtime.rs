//! What a runtime-only SDK keeps: all that a finished program may load, run or read.

use crate::base::paths;
use crate::base::tree::{Node, Tree};
use crate::engine::audit::linkage;
use crate::engine::layout::{LICENSES, WHEELS};
use crate::sys::elf::Dynamic;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Folders of these names, at any depth, serve builds and readers.
const BUILD_FOLDERS: [&str; 3] = ["include", "cmake", "pkgconfig"];
const MANUALS: [&str; 3] = ["share/doc", "share/man", "share/info"];
const BUILD_EXTENSIONS: [&str; 3] = ["a", "la", "cmake"];

/// One file or link of the full SDK.
pub struct Candidate<'a> {
    pub path: &'a str,
    pub node: &'a Node,
    /// Where its bytes are.
    pub stored: PathBuf,
    pub is_toolchain: bool,
    /// Its recipe lists it under `sdk-only`.
    pub is_sdk_only: bool,
}

impl Candidate<'_> {
    fn serves_builds(&self) -> bool {
        let path = Path::new(self.path);
        let is_in = |name: &&str| paths::parent(path).iter().any(|part| part == *name);
        let has_extension =
            |extension: &&str| path.extension().is_some_and(|actual| actual == *extension);
        let serves_builds = self.is_sdk_only
            || BUILD_FOLDERS.iter().any(is_in)
            || path.starts_with(WHEELS)
            || MANUALS.iter().any(|folder| path.starts_with(folder))
            || BUILD_EXTENSIONS.iter().any(has_extension)
            || self.is_toolchain && (is_in(&"bin") || has_extension(&"o"));
        serves_builds && !path.starts_with(LICENSES)
    }

    /// The names of the libraries that it is linked with.
    fn needed(&self) -> Result<Vec<String>> {
        let Node::File { executable, .. } = self.node else {
            return Ok(Vec::new());
        };
        if !executable && !self.path.contains(".so") {
            return Ok(Vec::new());
        }
        Ok(Dynamic::read(&self.stored)?.map_or_else(Vec::new, |dynamic| dynamic.needed))
    }
}

/// The paths that a runtime-only SDK leaves out.
///
/// A toolchain's library goes if it is there for the toolchain's programs, and nothing that stays
/// is linked with it. One that those do not need, such as an OpenMP runtime, is for users' programs.
pub fn left_out(candidates: &[Candidate]) -> Result<BTreeSet<String>> {
    let tree: Tree = candidates
        .iter()
        .map(|file| (file.path.to_owned(), file.node.clone()))
        .collect();
    let graph = LinkGraph::new(candidates, &tree)?;

    let for_builds = candidates.iter().filter(|file| file.serves_builds());
    let mut left_out: BTreeSet<String> = for_builds.map(|file| file.path.to_owned()).collect();
    let mut compiler_libraries = graph.libraries_of(left_out.iter());
    for file in candidates.iter().filter(|file| !file.is_toolchain) {
        compiler_libraries.remove(file.path);
    }

    let stays = |path: &&String| !left_out.contains(*path) && !compiler_libraries.contains(*path);
    let still_needed = graph.libraries_of(tree.keys().filter(stays));
    left_out.extend(&compiler_libraries - &still_needed);

    let mut kept = tree.clone();
    kept.retain(|path, _| !left_out.contains(path));
    for (path, node) in &kept {
        if matches!(node, Node::Link(_)) && linkage::resolve(&kept, Path::new(path)).is_none() {
            left_out.insert(path.clone());
        }
    }
    Ok(left_out)
}

/// For each binary, the SDK's own libraries that it is linked with.
struct LinkGraph(BTreeMap<String, Vec<String>>);

impl LinkGraph {
    fn new(candidates: &[Candidate], tree: &Tree) -> Result<Self> {
        let mut by_name: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for path in tree.keys() {
            let name = paths::file_name(path).into_owned();
            by_name.entry(name).or_default().push(path);
        }

        let mut graph = BTreeMap::new();
        for file in candidates {
            let mut libraries = Vec::new();
            for name in file.needed()? {
                for path in by_name.get(&name).into_iter().flatten() {
                    let real = linkage::resolve(tree, Path::new(path));
                    libraries.extend(real.map(|real| real.to_string_lossy().into_owned()));
                }
            }
            graph.insert(file.path.to_owned(), libraries);
        }
        Ok(Self(graph))
    }

    /// All that `binaries` load, directly or not.
    fn libraries_of<'a>(&'a self, binaries: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
        let mut pending: Vec<&String> = binaries.collect();
        let mut reached = BTreeSet::new();
        while let Some(path) = pending.pop() {
            for library in self.0.get(path).into_iter().flatten() {
                if reached.insert(library.clone()) {
                    pending.push(library);
                }
            }
        }
        reached
    }
}
