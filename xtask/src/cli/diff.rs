//! `quarry diff`.

use super::Global;
use super::output::{print, print_json, print_table};
use crate::base::digest::Digest;
use crate::base::error::bullets;
use crate::base::size::Size;
use crate::base::tree;
use crate::engine::sdk::difference::{self, Difference, Kind};
use crate::engine::sdk::manifest::{MANIFEST, Manifest};
use crate::sys::archive;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The older SDK: a folder, a tarball, or its manifest.json
    #[arg(value_name = "A")]
    old: PathBuf,
    /// The newer one
    #[arg(value_name = "B")]
    new: PathBuf,
}

fn manifest(global: &Global, path: &Path) -> Result<Manifest> {
    if fs_err::metadata(path)?.is_dir() {
        return Manifest::read(path);
    } else if path.extension().is_some_and(|it| it == "json") {
        return Manifest::read_file(path);
    }
    let scratch = global.cache()?.scratch()?;
    let top = archive::unpack(path, &scratch.path)
        .with_context(|| format!("cannot unpack {}", path.display()))?;
    ensure!(
        top.join(MANIFEST).is_file(),
        "{} is not a Quarry SDK: it has no {MANIFEST}",
        path.display()
    );
    Manifest::read(&top).with_context(|| path.display().to_string())
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let (old, new) = (manifest(global, &args.old)?, manifest(global, &args.new)?);
    let differences = difference::between(&old, &new);
    let files = tree::changes(&old.files, &new.files);
    let is_identical = differences.is_empty() && files.is_empty();
    if global.json {
        let files = files.iter().map(|(path, change)| {
            let [old, new] = [&old, &new].map(|it| it.files.get(*path).map(tree::Node::size));
            json!({ "path": path, "change": change.to_string(), "old-size": old, "new-size": new })
        });
        let files: Vec<_> = files.collect();
        return print_json(
            &json!({ "identical": is_identical, "changes": differences, "files": files }),
        );
    }
    if is_identical {
        return print("no differences");
    }
    if !differences.is_empty() {
        print_table(
            ["component", "what", "old", "new"],
            differences.iter().map(row),
        )?;
    }
    if !files.is_empty() {
        let lines = bullets(
            files
                .iter()
                .map(|(path, change)| format!("{path}: {change}")),
        );
        print(format!(
            "{}files that differ ({}):{lines}",
            if differences.is_empty() { "" } else { "\n" },
            files.len()
        ))?;
    }
    Ok(())
}

fn row(
    Difference {
        component,
        kind,
        name,
        old,
        new,
    }: &Difference,
) -> [String; 4] {
    let what = format!(
        "{} {}",
        text(&json!(kind)),
        name.as_deref().unwrap_or_default()
    );
    let [before, after] = match (kind, old.as_u64(), new.as_u64()) {
        (Kind::Size, Some(old), Some(new)) => {
            let sign = if new > old { '+' } else { '-' };
            [
                Size(old).to_string(),
                format!("{} ({sign}{})", Size(new), Size(new.abs_diff(old))),
            ]
        }
        _ => [text(old), text(new)],
    };
    [
        component.as_deref().unwrap_or("(SDK)").to_owned(),
        what,
        before,
        after,
    ]
}

/// With hashes cut short.
fn text(value: &Value) -> String {
    let short =
        |word: &str| Digest::try_from(word.to_owned()).map_or(word.to_owned(), |it| it.short());
    match value.as_str() {
        None | Some("") => "-".into(),
        Some(text) => text.split(' ').map(short).collect::<Vec<_>>().join(" "),
    }
}
