//! The download page: one static file, with no script.

use super::index::{Entry, File, Index, Kind};
use crate::base::size::Size;
use crate::model::gfx::{self, Target};
use crate::sys::http;
use crate::sys::signing::{PublicKey, SIGNATURE_SUFFIX};
use crate::tools::verify::kernels::RanOn;

const STYLE: &str = include_str!("page.css");
fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn link(name: &str) -> String {
    format!("<a href=\"{}\">{}</a>", http::escape(name), escape(name))
}

fn download(file: &File) -> String {
    format!(
        "{} <span class=\"size\">{}</span>",
        link(&file.name),
        Size(file.size)
    )
}

fn table(first_heading: &str, rows: &str) -> String {
    let headings = [
        first_heading,
        "Date",
        "Version",
        "Needs glibc",
        "Kernels",
        "Download",
    ];
    let head = headings
        .map(|heading| format!("<th>{heading}</th>"))
        .concat();
    format!("<div class=\"wide\"><table>\n<tr>{head}</tr>\n{rows}</table></div>")
}

/// Where the kernels for `targets` ran. Each is named only if they differ.
fn kernels(targets: &[Target], entry: &Entry) -> String {
    let ran_on = |target: &Target| {
        *entry
            .kernels
            .get(&target.to_string())
            .unwrap_or(&RanOn::NotRun)
    };
    match targets {
        [first, rest @ ..] if rest.iter().all(|other| ran_on(other) == ran_on(first)) => {
            ran_on(first).to_string()
        }
        _ => {
            let each = targets
                .iter()
                .map(|target| format!("{target} {}", ran_on(target)));
            each.collect::<Vec<_>>().join("; ")
        }
    }
}

fn row(targets: &[Target], entry: &Entry, files: &str) -> String {
    let glibc = entry.requires.get("GLIBC").map_or("any", String::as_str);
    let cells = [
        &gfx::join(targets, ", "),
        &entry.date.to_string(),
        &entry.version,
        glibc,
        &kernels(targets, entry),
    ]
    .map(|text| format!("<td>{}</td>", escape(text)));
    format!("<tr>{}<td>{files}</td></tr>\n", cells.concat())
}

/// One row for each target, with its newest SDK.
fn latest_table(index: &Index) -> String {
    let mut rows = String::new();
    for (target, entry) in index.latest() {
        if let Some(file) = entry.file(Kind::Sdk) {
            rows += &row(std::slice::from_ref(target), entry, &download(file));
        }
    }
    table("Target", &rows)
}

/// One row for each SDK, with all of its files and their hashes.
fn full_table(index: &Index) -> String {
    let mut rows = String::new();
    for entry in &index.sdks {
        let mut files = String::new();
        for file in &entry.files {
            files += &format!("<p>{}<br><code>{}</code></p>", download(file), file.sha256);
        }
        rows += &row(&entry.targets, entry, &files);
    }
    table("Targets", &rows)
}

/// The page for `index`, which is stored as `index_name` and signed by `key`, if one is given.
pub fn render(index: &Index, index_name: &str, key: Option<&PublicKey>) -> String {
    let example = match index.sdks.iter().flat_map(|entry| &entry.targets).next() {
        Some(target) => escape(&target.to_string()),
        None => "GFX".to_owned(),
    };

    let mut key_flag = String::new();
    let mut signature = String::new();
    if let Some(key) = key {
        let file = link(&format!("{index_name}{SIGNATURE_SUFFIX}"));
        key_flag = format!(" \\\n    --public-key {key}");
        signature =
            format!(" The index is signed in {file}; compare the key with a copy from elsewhere.");
    }

    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ROCm SDK downloads</title>
<style>
{STYLE}</style>
<h1>ROCm SDK downloads</h1>
<p>Unpack a tarball anywhere, or have Quarry fetch and check it, with this folder's address as URL:</p>
<pre>quarry install --from URL --gfx {example} ./rocm{key_flag}</pre>
<p>For scripts there are {index_link} and {checksums}.{signature}</p>
<h2>Latest</h2>
{latest}
<h2>All files, with their SHA-256</h2>
{all}
</html>
"#,
        index_link = link(index_name),
        checksums = link("SHA256SUMS"),
        latest = latest_table(index),
        all = full_table(index),
    )
}
