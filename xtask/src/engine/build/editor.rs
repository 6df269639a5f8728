//! Gives editors a component's compile commands, with paths that exist on this machine.

use super::workspace::Workspace;
use crate::base::{files, paths};
use crate::engine::plan::{Source, Step};
use anyhow::Result;
use serde_json::{Value, json};
use std::path::PathBuf;

const NAME: &str = "compile_commands.json";

/// Writes them above the source folder, where editors look. `None` if the build system has none.
pub fn write_compile_commands(step: &Step, workspace: &Workspace) -> Result<Option<PathBuf>> {
    let Workspace { real, seen, .. } = workspace;
    let Some(entries) = files::read_json::<Vec<Value>>(&real.build().join(NAME)) else {
        return Ok(None);
    };
    let (source, folder) = match &step.source {
        Source::Checkout(tree) if tree.edit.is_some() => {
            (tree.path.clone(), paths::parent(&tree.path))
        }
        Source::Checkout(tree) => (tree.path.clone(), real.root.as_path()),
        Source::Pinned(_) | Source::None => (real.source(), real.root.as_path()),
    };
    let moves = [
        (seen.source(), source),
        (seen.build(), real.build()),
        (seen.deps(), real.deps()),
        (seen.tools(), real.tools()),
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
