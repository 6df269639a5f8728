//! Gives editors a component's compile commands, with paths that exist on this machine.

use super::workspace::Workspace;
use crate::base::{files, paths};
use crate::engine::plan::Source;
use anyhow::Result;
use serde_json::{Value, json};
use std::path::PathBuf;

const NAME: &str = "compile_commands.json";

/// Writes the commands above the source folder, where editors look. `None` if the build system has
/// none.
pub fn write_compile_commands(source: &Source, workspace: &Workspace) -> Result<Option<PathBuf>> {
    let host_paths = &workspace.host_paths;
    let build_paths = &workspace.build_paths;
    let Some(entries) = files::read_json::<Vec<Value>>(&host_paths.build().join(NAME)) else {
        return Ok(None);
    };

    let (source, folder) = match source {
        Source::Checkout(tree) if tree.edit.is_some() => {
            (tree.path.clone(), paths::parent(&tree.path))
        }
        Source::Checkout(tree) => (tree.path.clone(), host_paths.root.as_path()),
        Source::Pinned(_) | Source::None => (host_paths.source(), host_paths.root.as_path()),
    };
    let moves = [
        (build_paths.source(), source),
        (build_paths.build(), host_paths.build()),
        (build_paths.deps(), host_paths.deps()),
        (build_paths.tools(), host_paths.tools()),
    ];
    let moves = moves.map(|(from, to)| {
        (
            from.to_string_lossy().into_owned(),
            to.to_string_lossy().into_owned(),
        )
    });
    let entries: Vec<Value> = entries
        .iter()
        .filter_map(|entry| translate_entry(entry, &moves))
        .collect();
    let path = folder.join(NAME);
    files::write_json(&path, &entries)?;
    Ok(Some(path))
}

/// One compile command with its paths moved. The first of `moves` is the source folder's.
fn translate_entry(entry: &Value, moves: &[(String, String); 4]) -> Option<Value> {
    // Meson names the source from the build folder.
    let (source, _) = &moves[0];
    let moved = |text: &str| translate(&text.replace("../source", source), moves);

    // Split first, since the new paths may hold spaces.
    let words = shlex::split(entry["command"].as_str()?)?;
    let arguments: Vec<String> = words.iter().map(|word| moved(word)).collect();
    Some(json!({
                "directory": moved(entry["directory"].as_str()?),
                "file": moved(entry["file"].as_str()?),
                "arguments": arguments,
    }))
}

/// Replaces each old path in `text` with its new one, in one pass, so that no new path is taken for
/// an old one.
fn translate(mut text: &str, moves: &[(String, String)]) -> String {
    let mut result = String::new();
    loop {
        let found = moves
            .iter()
            .filter_map(|(from, to)| Some((text.find(from)?, from, to)));
        let Some((start, from, to)) = found.min() else {
            return result + text;
        };
        result.push_str(&text[..start]);
        result.push_str(to);
        text = &text[start + from.len()..];
    }
}
