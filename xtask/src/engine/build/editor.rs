//! Gives editors a component's compile commands, with paths that exist on this machine.

use super::workspace::Workspace;
use crate::base::{files, paths};
use crate::engine::plan::Source;
use anyhow::Result;
use serde_json::{Value, json};
use std::path::PathBuf;

const NAME: &str = "compile_commands.json";

/// Writes them above the source folder, where editors look. `None` if the build system has none.
pub fn write_compile_commands(source: &Source, workspace: &Workspace) -> Result<Option<PathBuf>> {
    let Workspace {
        host_paths,
        build_paths,
        ..
    } = workspace;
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
    let translated = |entry: &Value| {
        let text = |key: &str| entry[key].as_str();
        // Split first, since the new paths may hold spaces. Meson names the source from the build folder.
        let arguments = shlex::split(text("command")?)?;
        let translate = |text: &str| translate(&text.replace("../source", &moves[0].0), &moves);
        Some(json!({
            "directory": translate(text("directory")?),
            "file": translate(text("file")?),
            "arguments": arguments.iter().map(|it| translate(it)).collect::<Vec<_>>(),
        }))
    };
    files::write_json(
        &folder.join(NAME),
        &entries.iter().filter_map(translated).collect::<Vec<_>>(),
    )?;
    Ok(Some(folder.join(NAME)))
}

/// In one pass, so that no new path is taken for an old one.
fn translate(mut text: &str, moves: &[(String, String)]) -> String {
    let mut result = String::new();
    while let Some((index, (from, to))) = moves
        .iter()
        .filter_map(|it| Some((text.find(&it.0)?, it)))
        .min()
    {
        result.extend([&text[..index], to]);
        text = &text[index + from.len()..];
    }
    result + text
}
