//! Finds a Python package's file on a page of links, as the simple repository API (PEP 503) has.
//! Nothing of the package is run.

use super::endpoint::Endpoint;
use crate::base::digest::Digest;
use crate::base::paths;
use crate::base::size::MIB;
use crate::sys::retry::{Failure, RetryPolicy};
use percent_encoding::percent_decode_str;
use reqwest::blocking::Client;
use url::Url;

const MAX_PAGE_BYTES: u64 = 64 * MIB;
const SOURCE_SUFFIXES: [&str; 5] = [".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar"];

/// The release to look for.
pub struct Wanted<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub sha256: Option<Digest>,
}

/// A file that a page lists.
pub struct Link {
    pub file: Endpoint,
    /// The hash that the page gives for it.
    pub sha256: Option<Digest>,
}

/// A project's name as indexes spell it: in lower case, with `-` for each run of `-`, `_` and `.`.
pub fn normalise(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

/// The file on `page` that is listed with the wanted hash, or else the release's source archive.
pub fn find(
    client: &Client,
    policy: RetryPolicy,
    page: &Endpoint,
    wanted: &Wanted,
) -> Result<Link, Failure> {
    let urls = listed_urls(client, policy, page)?;
    let has_wanted_hash = |url: &&Url| wanted.sha256.is_some() && listed_hash(url) == wanted.sha256;
    let by_hash = urls.iter().find(has_wanted_hash);
    let Some(url) = by_hash.or_else(|| urls.iter().find(|url| is_source_of(url, wanted))) else {
        return Err(Failure::Final(
            "the index lists no source archive of this version".into(),
        ));
    };

    Ok(Link {
        file: Endpoint::parse(url.as_str()).map_err(Failure::Final)?,
        sha256: listed_hash(url),
    })
}

fn listed_hash(url: &Url) -> Option<Digest> {
    let hex = url.fragment()?.strip_prefix("sha256=")?;
    Digest::try_from(hex.to_owned()).ok()
}

fn is_source_of(url: &Url, wanted: &Wanted) -> bool {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    let file = paths::file_name(&*path);
    SOURCE_SUFFIXES.iter().any(|suffix| {
        file.strip_suffix(&format!("-{}{suffix}", wanted.version))
            .is_some_and(|name| normalise(name) == normalise(wanted.name))
    })
}

/// The links on a page, or the files in a folder that has no `index.html`.
fn listed_urls(client: &Client, policy: RetryPolicy, page: &Endpoint) -> Result<Vec<Url>, Failure> {
    let mut page = page.clone();
    if let Endpoint::File(folder) = &page
        && let Ok(entries) = std::fs::read_dir(folder)
    {
        if !folder.join("index.html").exists() {
            let files = entries.flatten().map(|entry| entry.path());
            return Ok(files.flat_map(Url::from_file_path).collect());
        }
        page = page.join("index.html");
    }

    let contents = page.read(client, policy, MAX_PAGE_BYTES, &|_, _| {})?;
    let html = String::from_utf8_lossy(&contents.bytes);
    let mut urls: Vec<Url> = link_targets(&html)
        .flat_map(|target| contents.url.join(&target))
        .collect();

    if let Endpoint::Http(index) = &page {
        // A server's page cannot send us to this machine's files.
        urls.retain(|url| matches!(url.scheme(), "http" | "https"));
        for url in &mut urls {
            share_credentials(index, url);
        }
    }
    Ok(urls)
}

/// Gives `url` the index's user name and password, if it is on the same server.
fn share_credentials(index: &Url, url: &mut Url) {
    if url.origin() == index.origin() && url.username().is_empty() {
        url.set_username(index.username()).ok();
        url.set_password(index.password()).ok();
    }
}

/// The value of each `href` attribute. Of HTML's escapes, only `&amp;` occurs in URLs.
fn link_targets(html: &str) -> impl Iterator<Item = String> {
    html.split("href=").skip(1).filter_map(|rest| {
        let target = match rest.chars().next()? {
            quote @ ('"' | '\'') => rest[1..].split(quote).next()?,
            _ => rest.split([' ', '\n', '>']).next()?,
        };
        Some(target.replace("&amp;", "&"))
    })
}
