//! What a runtime-only SDK keeps: all that a finished program may load, run or read.

use crate::base::paths;
use crate::base::tree::{Node, Tree};
use crate::engine::audit::linkage;
use crate::engine::layout::LICENSES;
use std::path::Path;

/// Folders of these names, at any depth, serve builds and readers.
const BUILD_FOLDERS: [&str; 3] = ["include", "cmake", "pkgconfig"];
const MANUALS: [&str; 3] = ["share/doc", "share/man", "share/info"];
const BUILD_EXTENSIONS: [&str; 3] = ["a", "la", "cmake"];

/// Whether a runtime-only SDK has the file at `path`.
///
/// A toolchain's libraries stay, since kernels are also compiled at run time. Its programs go.
pub fn keeps(path: &str, is_toolchain: bool) -> bool {
    let path = Path::new(path);
    let is_in = |name: &&str| paths::parent(path).iter().any(|part| part == *name);
    let has_extension =
        |extension: &&str| path.extension().is_some_and(|actual| actual == *extension);
    let serves_builds = BUILD_FOLDERS.iter().any(is_in)
        || MANUALS.iter().any(|folder| path.starts_with(folder))
        || BUILD_EXTENSIONS.iter().any(has_extension)
        || is_toolchain && (is_in(&"bin") || has_extension(&"o"));
    path.starts_with(LICENSES) || !serves_builds
}

/// The links of `tree` whose targets were left out.
pub fn dangling_links(tree: &Tree) -> Vec<String> {
    let links = tree
        .iter()
        .filter(|(_, node)| matches!(node, Node::Link(_)))
        .map(|(path, _)| path);
    links
        .filter(|path| linkage::resolve(tree, Path::new(path)).is_none())
        .cloned()
        .collect()
}
