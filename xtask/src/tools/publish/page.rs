//! The download page: one static file, with no script.

use super::index::{Entry, File, Index, Kind};
use crate::base::size::Size;
use crate::model::gfx;
use crate::sys::signing::{PublicKey, SIGNATURE_SUFFIX};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const STYLE: &str = include_str!("page.css");
/// S3 reads a bare `+` in a path as a space.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn link(name: &str) -> String {
    format!(
        "<a href=\"{}\">{}</a>",
        utf8_percent_encode(name, RESERVED),
        escape(name)
    )
}

fn download(file: &File) -> String {
    format!(
        "{} <span class=\"size\">{}</span>",
        link(&file.name),
        Size(file.size)
    )
}

fn table(first: &str, rows: impl Iterator<Item = String>) -> String {
    let head = [first, "Date", "Version", "Needs glibc", "Download"]
        .map(|it| format!("<th>{it}</th>"))
        .concat();
    format!(
        "<div class=\"wide\"><table>\n<tr>{head}</tr>\n{}</table></div>",
        rows.collect::<String>()
    )
}

fn row(targets: &str, entry: &Entry, files: &str) -> String {
    let glibc = entry.requires.get("GLIBC").map_or("any", String::as_str);
    let cells = [targets, &entry.date.to_string(), &entry.version, glibc]
        .map(|it| format!("<td>{}</td>", escape(it)));
    format!("<tr>{}<td>{files}</td></tr>\n", cells.concat())
}

pub fn render(index: &Index, index_name: &str, key: Option<&PublicKey>) -> String {
    let latest = index.latest().into_iter().filter_map(|(target, entry)| {
        Some(row(
            &target.to_string(),
            entry,
            &download(entry.file(Kind::Sdk)?),
        ))
    });
    let all = index.sdks.iter().map(|entry| {
        let file =
            |file: &File| format!("<p>{}<br><code>{}</code></p>", download(file), file.sha256);
        row(
            &gfx::join(&entry.targets, ", "),
            entry,
            &entry.files.iter().map(file).collect::<String>(),
        )
    });
    let example = index.sdks.iter().flat_map(|entry| &entry.targets).next();
    let example = example.map_or("GFX".to_owned(), |target| escape(&target.to_string()));
    let (key_flag, signature) = key.map_or_else(Default::default, |key| {
        let signature = link(&format!("{index_name}{SIGNATURE_SUFFIX}"));
        (
            format!(" \\\n    --public-key {key}"),
            format!(
                " The index is signed in {signature}; compare the key with a copy from elsewhere."
            ),
        )
    });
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
        latest = table("Target", latest),
        all = table("Targets", all),
    )
}
