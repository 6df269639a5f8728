//! The arguments for a remote cache and for other machines.

use crate::base::error::Problem;
use crate::engine::remote::RemoteSettings;
use crate::engine::schedule::slurm::Slurm;
use crate::sys::process::Process;
use crate::sys::storage::Address;
use std::path::PathBuf;

/// Which remote cache to use, and how.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Remote cache")]
pub struct RemoteArgs {
    /// Take builds from a folder, an https:// URL or s3://BUCKET/PREFIX
    #[arg(
        long,
        env = "QUARRY_REMOTE_CACHE",
        hide_env_values = true,
        value_name = "ADDRESS"
    )]
    pub remote_cache: Option<Address>,
    /// Trust builds signed with this minisign key, or the key in this file; may be repeated
    #[arg(
        long = "public-key",
        env = "QUARRY_REMOTE_CACHE_KEY",
        value_name = "KEY"
    )]
    pub public_keys: Vec<String>,
    /// Also take builds made with the host tools of the machines that fill the remote cache
    #[arg(long, requires = "remote_cache")]
    pub accept_remote_host: bool,
    /// Add the builds that the remote cache lacks
    #[arg(long, requires_all = ["remote_cache", "sign_key"])]
    pub push: bool,
    /// The minisign secret key to sign with
    #[arg(long, value_name = "FILE")]
    pub sign_key: Option<PathBuf>,
}

/// The values of `--on`.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// This machine
    #[default]
    Local,
    /// One Slurm job for each component that is not cached
    Slurm,
}

/// Which machines build.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Other machines")]
pub struct EngineArgs {
    /// Where components are built
    #[arg(long, value_enum, default_value_t, value_name = "ENGINE")]
    pub on: Engine,
    /// An argument for `sbatch`, such as --slurm-arg=--partition=build; may be repeated
    #[arg(long = "slurm-arg", value_name = "ARG", allow_hyphen_values = true)]
    pub slurm_args: Vec<String>,
    /// The cache folder on each node; results then travel through the remote cache
    #[arg(long, requires = "push", value_name = "DIR")]
    pub node_cache: Option<PathBuf>,
}

impl RemoteArgs {
    /// `None` if no remote cache is named.
    pub fn settings(&self) -> Option<RemoteSettings> {
        Some(RemoteSettings {
            address: self.remote_cache.clone()?,
            public_keys: self.public_keys.clone(),
            accept_hosts: self.accept_remote_host,
            push: self.push,
            sign_key: self.sign_key.clone(),
        })
    }
}

impl EngineArgs {
    /// Whether components are built on a Slurm cluster.
    pub fn is_slurm(&self) -> bool {
        self.on == Engine::Slurm
    }

    /// How to submit jobs that run `command`, with the same remote cache as ours.
    pub fn slurm(&self, mut command: Process, remote: &RemoteArgs, jobs: Option<u16>) -> Slurm {
        for key in &remote.public_keys {
            command = command.arg(format!("--public-key={key}"));
        }

        if let Some(key) = &remote.sign_key {
            command = command.arg("--sign-key").arg(key);
        }

        if remote.accept_remote_host {
            command = command.arg("--accept-remote-host");
        }

        if remote.push {
            command = command.arg("--push");
        }

        // An address is shown without its secrets, and the jobs need those.
        let in_full = |address: &Address| match address {
            Address::Http(url) => url.to_string(),
            _ => address.to_string(),
        };
        Slurm {
            command,
            remote_cache: remote.remote_cache.as_ref().map(in_full),
            sbatch_args: self.slurm_args.clone(),
            cores: jobs.map(u64::from),
            shares_cache: self.node_cache.is_none(),
        }
    }

    /// Refuses Slurm's arguments without `--on slurm`.
    pub fn check(&self) -> Result<(), Problem> {
        if self.is_slurm() || (self.slurm_args.is_empty() && self.node_cache.is_none()) {
            return Ok(());
        }
        Err(
            Problem::new("`--slurm-arg` and `--node-cache` are for builds on Slurm")
                .help("add `--on slurm`")
                .usage_error(),
        )
    }
}
