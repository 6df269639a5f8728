//! Finds the address of the conda-forge channel, as conda and mamba would.

use super::endpoint::Endpoint;
use crate::base::error::Problem;
use crate::base::size::MIB;
use crate::base::{env, text};
use anyhow::Result;
use rattler_conda_types::ChannelConfig;
use serde_yaml::Value;
use std::path::{Path, PathBuf};

const CHANNEL: &str = "conda-forge";
const MAX_CONDARC_BYTES: u64 = MIB;

/// The addresses of the channel, in the order to try them.
pub struct Channel {
    /// There is at least one.
    pub mirrors: Vec<Endpoint>,
}

impl Channel {
    /// The channel that this user's settings name.
    pub fn from_settings() -> Result<Self> {
        let expected = "the URL of the conda-forge channel, or a folder that holds `linux-64`";
        if let Some(mirror) = Endpoint::from_variable("QUARRY_CONDA_MIRROR", expected)? {
            return Ok(Self {
                mirrors: vec![mirror],
            });
        }

        let mut settings = Vec::new();
        if let Some(alias) = env::text("CONDA_CHANNEL_ALIAS") {
            settings.push(Setting::server("CONDA_CHANNEL_ALIAS", Rank::Alias, &alias));
        }
        for file in condarc_files().iter().rev() {
            settings.extend(read_condarc(file)?);
        }

        // Of equal ranks this takes the first, which is the one of the highest precedence.
        if let Some(setting) = settings.into_iter().min_by_key(|setting| setting.rank) {
            return setting.into_channel();
        }
        let server = ChannelConfig::default_with_root_dir("/".into()).channel_alias;
        Ok(Self {
            mirrors: vec![Endpoint::Http(server).join(CHANNEL)],
        })
    }
}

/// A setting that names this channel outranks the alias for all channels, wherever each is set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Mirrored,
    Custom,
    Alias,
}

struct Setting {
    set_by: String,
    rank: Rank,
    channel_urls: Vec<String>,
}

impl Setting {
    /// A setting whose URL is that of the folder above the channel.
    fn server(set_by: &str, rank: Rank, url: &str) -> Self {
        Self {
            set_by: set_by.to_owned(),
            rank,
            channel_urls: vec![format!("{}/{CHANNEL}", url.trim_end_matches('/'))],
        }
    }

    fn into_channel(self) -> Result<Channel> {
        let mut mirrors = Vec::new();
        for url in &self.channel_urls {
            let mirror = Endpoint::parse(&expand_variables(url));
            mirrors.push(mirror.map_err(|reason| unusable(&self.set_by, reason))?);
        }

        Ok(Channel { mirrors })
    }
}

fn unusable(set_by: &str, reason: impl std::fmt::Display) -> Problem {
    Problem::new(format!("{set_by} cannot be used: {reason}"))
        .help("correct it, or name the conda-forge channel in QUARRY_CONDA_MIRROR")
}

/// Replaces each `${NAME}` whose variable is set, which is how tokens are kept out of a `.condarc`.
fn expand_variables(text: &str) -> String {
    let mut expanded = text.to_owned();
    for rest in text.split("${").skip(1) {
        if let Some((name, _)) = rest.split_once('}')
            && let Some(value) = env::text(name)
        {
            expanded = expanded.replace(&format!("${{{name}}}"), &value);
        }
    }
    expanded
}

fn read_condarc(file: &Path) -> Result<Vec<Setting>> {
    let set_by = file.display().to_string();
    let bytes = text::read_limited(file, MAX_CONDARC_BYTES)?;
    let document: Value =
        serde_yaml::from_slice(&bytes).map_err(|error| unusable(&set_by, error))?;

    let mut settings = Vec::new();
    if let Some(mirrors) = document["mirrored_channels"][CHANNEL].as_sequence() {
        let urls = mirrors.iter().filter_map(Value::as_str);
        let channel_urls: Vec<String> = urls.map(str::to_owned).collect();
        if !channel_urls.is_empty() {
            settings.push(Setting {
                set_by: set_by.clone(),
                rank: Rank::Mirrored,
                channel_urls,
            });
        }
    }
    if let Some(url) = document["custom_channels"][CHANNEL].as_str() {
        settings.push(Setting::server(&set_by, Rank::Custom, url));
    }
    if let Some(url) = document["channel_alias"].as_str() {
        settings.push(Setting::server(&set_by, Rank::Alias, url));
    }
    Ok(settings)
}

/// The files of conda's and mamba's search paths that exist, from the lowest precedence up.
fn condarc_files() -> Vec<PathBuf> {
    let in_home = |path: &str| Some(env::path("HOME")?.join(path));
    let base_environment = env::path("CONDA_ROOT").or_else(|| {
        let program = env::path("CONDA_EXE")?;
        Some(program.parent()?.parent()?.to_owned())
    });
    let folders = [
        Some("/etc/conda".into()),
        Some("/var/lib/conda".into()),
        base_environment,
        env::path("MAMBA_ROOT_PREFIX"),
        env::path("XDG_CONFIG_HOME").map(|config| config.join("conda")),
        in_home(".config/conda"),
        in_home(".conda"),
    ];

    let mut files: Vec<PathBuf> = folders.into_iter().flatten().flat_map(files_in).collect();
    files.extend(in_home(".condarc"));
    files.extend(in_home(".mambarc"));
    files.extend(env::path("CONDA_PREFIX").into_iter().flat_map(files_in));
    files.extend(env::path("CONDARC"));
    files.extend(env::path("MAMBARC"));
    files.retain(|file| file.is_file());
    files
}

fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let is_yaml = |path: &PathBuf| {
        path.extension()
            .is_some_and(|extension| extension == "yml" || extension == "yaml")
    };
    let entries = std::fs::read_dir(folder.join("condarc.d"));
    let entries = entries.into_iter().flatten().flatten();
    let mut drop_ins: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(is_yaml).collect();
    drop_ins.sort();

    let mut files = vec![folder.join(".condarc"), folder.join("condarc")];
    files.extend(drop_ins);
    files.push(folder.join(".mambarc"));
    files
}
