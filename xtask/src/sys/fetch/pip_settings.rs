//! Reads pip's settings, which say where Python packages come from. pip need not be installed.

use super::endpoint::Endpoint;
use super::pip_index;
use crate::base::error::describe;
use crate::base::size::MIB;
use crate::base::{env, text};
use crate::sys::process::Process;
use crate::sys::retry::{Failure, RetryPolicy};
use crate::sys::{http, programs};
use anyhow::{Context, Result};
use reqwest::blocking::Client;
use reqwest::{Certificate, Proxy};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const MAX_CONFIG_BYTES: u64 = MIB;

/// The values in the `pip.conf` files, by section and option.
#[derive(Default)]
pub struct PipSettings(HashMap<(String, String), String>);

impl PipSettings {
    /// Reads the files that pip would.
    pub fn read() -> Result<Self> {
        let mut settings = Self::default();
        for file in config_files() {
            let bytes = text::read_limited(&file, MAX_CONFIG_BYTES)?;
            settings.add_file(&String::from_utf8_lossy(&bytes));
        }
        Ok(settings)
    }

    /// Adds the options of an INI file, in which a value goes on in lines that are indented further.
    fn add_file(&mut self, text: &str) {
        let mut section = "";
        let mut open_option: Option<((String, String), usize)> = None;

        for whole_line in text.lines() {
            let line = whole_line.trim();
            let indent = whole_line.len() - whole_line.trim_start().len();
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }

            if let Some((key, key_indent)) = &open_option
                && indent > *key_indent
            {
                *self.0.entry(key.clone()).or_default() += &format!(" {line}");
            } else if let Some(name) = line.strip_prefix('[') {
                section = name.split(']').next().unwrap_or(name);
                open_option = None;
            } else if let Some((name, value)) = line.split_once(['=', ':']) {
                let name = name.trim().to_lowercase().replace('_', "-");
                let key = (section.to_owned(), name.trim_start_matches("--").to_owned());
                self.0.insert(key.clone(), value.trim().to_owned());
                open_option = Some((key, indent));
            }
        }
    }

    /// An option as `pip download` sees it: its variable, else its section, else `[global]`.
    fn get(&self, option: &str) -> Option<String> {
        let in_section = |section: &str| {
            let value = self.0.get(&(section.to_owned(), option.to_owned()))?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };

        env::text(&format!("PIP_{}", option.to_uppercase().replace('-', "_")))
            .or_else(|| in_section("download"))
            .or_else(|| in_section("global"))
    }

    fn addresses(&self, option: &str) -> Vec<Result<Endpoint, Failure>> {
        let list = self.get(option).unwrap_or_default();
        let parse = |address| parse_address(option, address);
        list.split_whitespace().map(parse).collect()
    }

    /// Each page that may list the files of `project`, or why its address is not known.
    /// `spare_index` is asked only if no setting names an index and the machine has no pip.
    pub fn pages(
        &self,
        project: &str,
        spare_index: impl FnOnce() -> Result<String>,
    ) -> Vec<Result<Endpoint, Failure>> {
        let no_index = self.get("no-index").unwrap_or_default().to_lowercase();
        let mut indexes = Vec::new();
        if !["y", "yes", "t", "true", "on", "1"].contains(&no_index.as_str()) {
            let address = self
                .get("index-url")
                .map_or_else(|| default_index(spare_index), Ok);
            indexes.push(address.and_then(|address| parse_address("index-url", &address)));
            indexes.extend(self.addresses("extra-index-url"));
        }

        let folder = format!("{}/", pip_index::normalise(project));
        let pages = indexes.into_iter().map(|index| Ok(index?.join(&folder)));
        pages.chain(self.addresses("find-links")).collect()
    }

    /// A client with pip's `cert` and `proxy`, on top of the machine's own settings.
    pub fn client(&self, policy: RetryPolicy) -> Result<Client> {
        let mut builder = http::client_builder(policy)?;
        if let Some(file) = self.get("cert") {
            let bundle = fs_err::read(&file).context("cannot read pip's `cert`")?;
            let certificates = Certificate::from_pem_bundle(&bundle)
                .with_context(|| format!("pip's `cert`, {file}, is not a file of certificates"))?;
            for certificate in certificates {
                builder = builder.add_root_certificate(certificate);
            }
        }
        if let Some(proxy) = self.get("proxy") {
            // The error is left out, since it would show the proxy's password.
            let proxy = Proxy::all(proxy)
                .ok()
                .context("pip's `proxy` is not a URL")?;
            builder = builder.proxy(proxy);
        }
        Ok(builder.build()?)
    }
}

fn parse_address(option: &str, address: &str) -> Result<Endpoint, Failure> {
    Endpoint::parse(address)
        .map_err(|reason| Failure::Final(format!("pip's `{option}` cannot be used: {reason}")))
}

/// The `pip.conf` files that exist, from the lowest precedence up.
fn config_files() -> Vec<PathBuf> {
    let named = env::path("PIP_CONFIG_FILE");
    if named.as_deref() == Some(Path::new("/dev/null")) {
        return Vec::new();
    }

    let system = env::text("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".into());
    let mut folders: Vec<PathBuf> = std::env::split_paths(&system)
        .map(|folder| folder.join("pip"))
        .collect();
    folders.push("/etc".into());

    // A file that the variable names takes the place of the user's own.
    if !named.as_deref().is_some_and(Path::exists) {
        let in_home = |path: &str| Some(env::path("HOME")?.join(path));
        let config = env::path("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
        folders.extend(in_home(".pip"));
        folders.extend(config.map(|config| config.join("pip")));
    }
    folders.extend(env::path("VIRTUAL_ENV"));

    let files = folders.iter().map(|folder| folder.join("pip.conf"));
    files.chain(named).filter(|file| file.is_file()).collect()
}

/// The index that pip uses when no setting names one.
fn default_index(spare_index: impl FnOnce() -> Result<String>) -> Result<String, Failure> {
    let of_machine = programs::find("python3").and_then(|python| default_index_of(&python));
    of_machine.map_or_else(spare_index, Ok).map_err(|error| {
        Failure::Final(format!(
            "no Python package index is known; set PIP_INDEX_URL to one, or install pip ({})",
            describe(&error)
        ))
    })
}

/// pip's help is the one public place that gives its default, as `(default URL)`.
pub fn default_index_of(python: &Path) -> Option<String> {
    let help = Process::new(python)
        // Without -B it writes bytecode beside its modules, which may be the pinned toolchain's.
        .args(["-I", "-B", "-m", "pip", "download", "--help"])
        .inherit(&["HOME"])
        // Wide enough for the option and its default to be on one line.
        .env("COLUMNS", "1000")
        .read()
        .ok()?;

    let line = help.lines().find(|line| line.contains("-i, --index-url"))?;
    let (_, rest) = line.split_once("(default ")?;
    Some(rest.split_once(')')?.0.to_owned())
}
