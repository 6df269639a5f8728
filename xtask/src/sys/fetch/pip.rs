//! Downloads a Python package's source archive from the index that the machine's pip uses.

use super::Failure;
use crate::base::digest::Digest;
use crate::sys::process::Process;
use crate::sys::programs;
use fs_err as fs;
use std::path::Path;

/// Where pip finds its index, its certificates and its proxy, besides the `PIP_` variables.
const SETTINGS: [&str; 9] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "SSL_CERT_FILE",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];

/// Puts the archive in `into` and returns pip's complaints.
pub(super) fn download(
    name: &str,
    version: &str,
    pinned: Option<Digest>,
    into: &Path,
) -> Result<String, Failure> {
    // pip runs an archive's code to read its metadata, so it must check the hash first.
    let pinned = pinned.ok_or_else(|| {
        Failure::Final(
            "pip would run it before it has a hash; pin it from an https:// or file: URL".into(),
        )
    })?;
    let python = programs::find("python3")
        .ok_or_else(|| Failure::Final("this machine has no python3".into()))?;
    let requirements = into.with_extension("txt");
    fs::write(
        &requirements,
        format!("{name}=={version} --hash=sha256:{pinned}\n"),
    )?;
    let own: Vec<String> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .collect();
    let own = own
        .iter()
        .map(String::as_str)
        .filter(|name| name.starts_with("PIP_"));
    let output = Process::new(python)
        .inherit(&Vec::from_iter(own.chain(SETTINGS)))
        .args([
            "-I",
            "-m",
            "pip",
            "download",
            "--quiet",
            "--no-input",
            "--no-cache-dir",
        ])
        .args([
            "--disable-pip-version-check",
            "--no-deps",
            "--no-binary",
            name,
            "--requirement",
        ])
        .arg(requirements)
        .dir(into)
        .output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let is_error =
        |line: &&str| line.to_lowercase().starts_with("error") || line.contains("No module named");
    Ok(said.lines().filter(is_error).collect::<Vec<_>>().join("; "))
}
