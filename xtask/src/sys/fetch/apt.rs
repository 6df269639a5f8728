//! Downloads Debian packages by name, with a private apt state that needs no root.

use super::Failure;
use crate::base::digest::Digest;
use crate::base::location::Package;
use crate::sys::cache::lock::Lock;
use crate::sys::cache::{Area, Cache};
use crate::sys::process::Process;
use fs_err as fs;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The machine's hooks would act on the machine, and its extra indexes are of no use here.
const PRIVATE_CONFIG: &str = r#"
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::State::status "/dev/null";
APT::Architectures { "amd64"; };
"#;

/// What vouches for a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    /// Its pinned hash, so a machine without Debian's keys can fetch too.
    Pin,
    Signature,
}

#[derive(Default)]
pub struct Apt {
    /// The state folders whose lists this run has brought up to date.
    updated: Mutex<HashSet<PathBuf>>,
}

impl Apt {
    /// Puts the package's files in `into` and returns apt's complaints. apt fails when any of a
    /// package's files is not served, so the caller judges by what has arrived.
    pub fn download(
        &self,
        cache: &Cache,
        package: &Package,
        into: &Path,
    ) -> Result<String, Failure> {
        Ok(self.get(cache, package, Trust::Pin, into, &[])?.1)
    }

    /// The hash of the package's upstream archive or deb, from an index with Debian's signature.
    pub fn signed_hash(&self, cache: &Cache, package: &Package) -> Result<Digest, Failure> {
        let (scratch, only_list) = (
            cache.scratch()?,
            ["--print-uris", "-o", "Acquire::ForceHash=SHA256"],
        );
        let (list, complaints) =
            self.get(cache, package, Trust::Signature, &scratch.path, &only_list)?;
        let file = |line| match str::split_whitespace(line).collect::<Vec<_>>()[..] {
            [_uri, name, _size, hash] => Some((
                name,
                Digest::try_from(hash.strip_prefix("SHA256:")?.to_owned()).ok()?,
            )),
            _ => None,
        };
        let files: Vec<_> = list
            .lines()
            .filter_map(file)
            .filter(|(name, _)| !name.ends_with(".asc"))
            .collect();
        match (
            files.iter().find(|(name, _)| name.contains(".orig.tar.")),
            &files[..],
        ) {
            (Some((_, hash)), _) | (None, [(_, hash)]) => Ok(*hash),
            _ => Err(Failure::Final(format!(
                "no index with Debian's signature lists its archive: {complaints}"
            ))),
        }
    }

    /// What apt printed, and its complaints.
    fn get(
        &self,
        cache: &Cache,
        package: &Package,
        trust: Trust,
        into: &Path,
        options: &[&str],
    ) -> Result<(String, String), Failure> {
        let program = crate::sys::programs::find("apt-get");
        let program =
            program.ok_or_else(|| Failure::Final("this machine has no apt-get".into()))?;
        let machine_apt =
            Process::new(program).inherit(&["APT_CONFIG", "http_proxy", "https_proxy", "no_proxy"]);
        let signed = if trust == Trust::Signature {
            "-signed"
        } else {
            ""
        };
        let state =
            cache
                .area(Area::Apt)
                .join(format!("{}-{}{signed}", package.suite, package.kind()));
        let lock = Lock::own_folder(&state, || {})?;
        let mut apt = machine_apt
            .clone()
            .args(["-q", "-c"])
            .arg(state.join("apt.conf"))
            .dir(into);
        for (option, name) in [
            ("Dir::Etc::SourceList", "sources.list"),
            ("Dir::Etc::SourceParts", "parts"),
            ("Dir::State::Lists", "lists"),
            ("Dir::Cache", "cache"),
        ] {
            apt = apt
                .arg("-o")
                .arg(format!("{option}={}", state.join(name).display()));
        }

        let mut complaints = Vec::new();
        if !crate::base::sync::locked(&self.updated).contains(&state)
            || !state.join("lists").exists()
        {
            write_state(&state, package, trust, &mirror(&machine_apt)?)?;
            complaints.extend(errors(&apt.clone().arg("update").output()?));
            crate::base::sync::locked(&self.updated).insert(state);
        }
        let _lock = lock.into_shared()?;
        let action: &[&str] = if package.is_source {
            &["source", "--download-only", "--tar-only", "--only-source"]
        } else {
            &["download"]
        };
        let output = apt
            .args(action)
            .args(options)
            .arg(&package.name_and_version)
            .output()?;
        complaints.extend(errors(&output));
        Ok((
            String::from_utf8_lossy(&output.stdout).into_owned(),
            complaints.join("; "),
        ))
    }
}

fn write_state(state: &Path, package: &Package, trust: Trust, mirror: &str) -> std::io::Result<()> {
    for folder in ["parts", "lists/partial", "cache/archives/partial"] {
        fs::create_dir_all(state.join(folder))?;
    }
    fs::write(state.join("apt.conf"), PRIVATE_CONFIG)?;
    // Spelt out, so that they outrank any lenient setting of the machine's.
    let trust = if trust == Trust::Pin {
        "trusted=yes"
    } else {
        "allow-insecure=no allow-weak=no allow-downgrade-to-insecure=no"
    };
    let keys = if Path::new(KEYRING).exists() {
        format!(" signed-by={KEYRING}")
    } else {
        String::new()
    };
    let (kind, index) = if package.is_source {
        ("deb-src", "Sources")
    } else {
        ("deb", "Packages")
    };
    let line = format!(
        "{kind} [{trust} target={index}{keys}] {mirror} {} main\n",
        package.suite
    );
    fs::write(state.join("sources.list"), line)
}

/// The Debian mirror that this machine is set up to use.
fn mirror(apt: &Process) -> Result<String, Failure> {
    if let Some(mirror) = std::env::var("QUARRY_APT_MIRROR")
        .ok()
        .filter(|it| !it.trim().is_empty())
    {
        return Ok(mirror.trim().replace(char::is_whitespace, "%20"));
    }
    let list = |arguments: &[&str]| {
        apt.clone()
            .arg("indextargets")
            .args(arguments)
            .read()
            .unwrap_or_default()
    };
    let labelled = list(&["--format", "$(REPO_URI) $(ORIGIN)/$(LABEL)"]);
    // Before the first `apt-get update` no label is known, and the URI is all there is to go by.
    let unlabelled = list(&["--no-release-info", "--format", "$(REPO_URI)"]);
    let by_label = labelled
        .lines()
        .find_map(|line| line.strip_suffix(" Debian/Debian"));
    let by_name = || {
        unlabelled
            .lines()
            .find(|uri| uri.ends_with("/debian/") || uri.ends_with("/debian.list/"))
    };
    by_label.or_else(by_name).map(str::to_owned).ok_or_else(|| {
        Failure::Final(
            "apt is not set up with a Debian mirror; QUARRY_APT_MIRROR can name one".into(),
        )
    })
}

fn errors(output: &std::process::Output) -> Vec<String> {
    let text = String::from_utf8_lossy(&output.stderr);
    text.lines()
        .filter_map(|line| line.strip_prefix("E: "))
        .map(str::to_owned)
        .collect()
}
