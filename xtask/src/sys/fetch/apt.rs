//! Downloads Debian packages by name, with a private apt state that needs no root.

use crate::base::digest::Digest;
use crate::base::env;
use crate::base::location::Package;
use crate::base::sync::locked;
use crate::base::waiting::Wait;
use crate::sys::cache::lock::Lock;
use crate::sys::cache::{Area, Cache};
use crate::sys::process::Process;
use crate::sys::programs;
use crate::sys::retry::Failure;
use fs_err as fs;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::Mutex;

/// Names the Debian mirror, in place of the one in apt's configuration.
pub const MIRROR_VARIABLE: &str = "QUARRY_APT_MIRROR";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The machine's hooks would act on the machine, and its extra indexes are of no use here.
/// Uncompressed lists and a second cache of them would take three times the disk.
const PRIVATE_CONFIG: &str = r#"
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Acquire::GzipIndexes "true";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
Dir::State::status "/dev/null";
APT::Architectures { "amd64"; };
"#;

/// What apt says of a server that is slow or busy, or of a transfer that broke off. It puts two
/// blanks before an HTTP status.
const TRANSIENT_SIGNS: [&str; 9] = [
    "timed out",
    "Connection failed",
    "Error reading from server",
    "  408 ",
    "  429 ",
    "  500 ",
    "  502 ",
    "  503 ",
    "  504 ",
];

/// What vouches for a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    /// Its pinned hash, so a machine without Debian's keys can fetch too.
    Pin,
    Signature,
}

/// What went wrong in apt's runs.
#[derive(Clone, Default)]
pub struct Complaints {
    pub errors: Vec<String>,
    /// Whether the mirror was slow or busy, so that a missing file may only be late.
    pub is_transient: bool,
}

impl Complaints {
    fn add(&mut self, output: &Output) {
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            let is_transient = TRANSIENT_SIGNS.iter().any(|sign| line.contains(sign));
            self.is_transient |= is_transient;
            // `apt-get update` only warns of an index that it could not get in time.
            match line.split_once(": ") {
                Some(("E", message)) => self.errors.push(message.to_owned()),
                Some(("W", message)) if is_transient => self.errors.push(message.to_owned()),
                _ => {}
            }
        }
    }
}

/// The machine's `apt-get`.
#[derive(Default)]
pub struct Apt {
    /// The state folders whose lists this run has updated, and how that went.
    updated: Mutex<HashMap<PathBuf, Complaints>>,
}

impl Apt {
    /// Whether this machine has it.
    pub fn is_installed() -> bool {
        programs::find("apt-get").is_some()
    }

    /// Puts those of the package's files that the mirror serves in `into`.
    pub fn download(
        &self,
        cache: &Cache,
        package: &Package,
        into: &Path,
    ) -> Result<Complaints, Failure> {
        let (_, complaints) = self.run(cache, package, Trust::Pin, into, &[])?;
        Ok(complaints)
    }

    /// The hash of the package's upstream archive or deb, from an index with Debian's signature.
    pub fn signed_hash(&self, cache: &Cache, package: &Package) -> Result<Digest, Failure> {
        let scratch = cache.scratch()?;
        let only_list = [
            "--print-uris",
            "--tar-only",
            "-o",
            "Acquire::ForceHash=SHA256",
        ];
        let (list, complaints) =
            self.run(cache, package, Trust::Signature, &scratch.path, &only_list)?;

        let mut files: Vec<_> = list.lines().filter_map(listed_file).collect();
        files.retain(|(name, _)| !name.ends_with(".asc"));
        if let Some((_, hash)) = files.iter().find(|(name, _)| name.contains(".orig.tar.")) {
            return Ok(*hash);
        }
        // A deb, or the one archive of a native source package.
        if let [(_, hash)] = files[..] {
            return Ok(hash);
        }
        Err(Failure::Final(format!(
            "no index with Debian's signature lists its archive: {}",
            complaints.errors.join("; ")
        )))
    }

    /// Has apt get `package` in the folder `into`. Returns what it printed, and its complaints.
    fn run(
        &self,
        cache: &Cache,
        package: &Package,
        trust: Trust,
        into: &Path,
        options: &[&str],
    ) -> Result<(String, Complaints), Failure> {
        let program = programs::find("apt-get")
            .ok_or_else(|| Failure::Final("this machine has no apt-get".into()))?;
        let machine_apt =
            Process::new(program).inherit(&["APT_CONFIG", "http_proxy", "https_proxy", "no_proxy"]);

        let mut state_name = format!("{}-{}", package.suite, package.kind());
        if trust == Trust::Signature {
            state_name += "-signed";
        }
        let state = cache.area(Area::Apt).join(state_name);
        let lock = {
            // The holder is most often another download of this very run.
            let _wait = Wait::begin("apt to finish another download");
            Lock::own_folder(&state, || {})?
        };
        let apt = with_state(machine_apt.clone(), &state).dir(into);

        let earlier_update = locked(&self.updated).get(&state).cloned();
        let mut complaints = match earlier_update {
            Some(complaints) if state.join("lists").exists() => complaints,
            _ => {
                write_state(&state, package, trust, &mirror(&machine_apt)?)?;
                let mut complaints = Complaints::default();
                let _wait = Wait::begin("apt to fetch Debian's lists of packages");
                complaints.add(&apt.clone().arg("update").output()?);
                locked(&self.updated).insert(state, complaints.clone());
                complaints
            }
        };

        let _lock = lock.into_shared()?;
        let action: &[&str] = if package.is_source {
            &["source", "--download-only", "--only-source"]
        } else {
            &["download"]
        };
        let apt = apt.args(action).args(options);
        let output = apt.arg(&package.name_and_version).output()?;
        complaints.add(&output);

        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        Ok((printed, complaints))
    }
}

/// The name and hash in a line that `--print-uris` wrote.
fn listed_file(line: &str) -> Option<(&str, Digest)> {
    let [_uri, name, _size, hash] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let hex = hash.strip_prefix("SHA256:")?;
    Some((name, Digest::try_from(hex.to_owned()).ok()?))
}

/// Makes `apt` keep its sources, lists and cache in the folder `state`.
fn with_state(apt: Process, state: &Path) -> Process {
    let mut apt = apt.args(["-q", "-c"]).arg(state.join("apt.conf"));
    for (option, name) in [
        ("Dir::Etc::SourceList", "sources.list"),
        ("Dir::Etc::SourceParts", "parts"),
        ("Dir::State::Lists", "lists"),
        ("Dir::Cache", "cache"),
    ] {
        let setting = format!("{option}={}", state.join(name).display());
        apt = apt.arg("-o").arg(setting);
    }
    apt
}

fn write_state(state: &Path, package: &Package, trust: Trust, mirror: &str) -> std::io::Result<()> {
    for folder in ["parts", "lists/partial", "cache/archives/partial"] {
        fs::create_dir_all(state.join(folder))?;
    }
    fs::write(state.join("apt.conf"), PRIVATE_CONFIG)?;

    let (kind, index) = if package.is_source {
        ("deb-src", "Sources")
    } else {
        ("deb", "Packages")
    };
    let trust = match trust {
        // An index only says where a pinned file is, so a snapshot or a stale mirror will do.
        Trust::Pin => "trusted=yes check-valid-until=no",
        // Spelt out, so that they outrank any lenient setting of the machine's.
        Trust::Signature => "allow-insecure=no allow-weak=no allow-downgrade-to-insecure=no",
    };
    let mut options = format!("{trust} target={index}");
    if Path::new(KEYRING).exists() {
        options += &format!(" signed-by={KEYRING}");
    }

    let line = format!("{kind} [{options}] {mirror} {} main\n", package.suite);
    fs::write(state.join("sources.list"), line)
}

/// The Debian mirror that this machine is set up to use, as a URI for `sources.list`.
fn mirror(apt: &Process) -> Result<String, Failure> {
    if let Some(mut mirror) = env::text(MIRROR_VARIABLE) {
        if !mirror.contains(':') {
            mirror = format!("file:{}", std::path::absolute(mirror)?.display());
        }
        return Ok(mirror.replace(char::is_whitespace, "%20"));
    }

    let list = |arguments: &[&str]| {
        let apt = apt.clone().arg("indextargets").args(arguments);
        apt.read().unwrap_or_default()
    };
    let labelled = list(&["--format", "$(REPO_URI) $(ORIGIN)/$(LABEL)"]);
    for line in labelled.lines() {
        if let Some(uri) = line.strip_suffix(" Debian/Debian") {
            return Ok(uri.to_owned());
        }
    }

    // Before the first `apt-get update` no label is known, and the URI is all there is to go by.
    for uri in list(&["--no-release-info", "--format", "$(REPO_URI)"]).lines() {
        if uri.ends_with("/debian/") || uri.ends_with("/debian.list/") {
            return Ok(uri.to_owned());
        }
    }
    Err(Failure::Final(format!(
        "apt is not set up with a Debian mirror; {MIRROR_VARIABLE} can name one"
    )))
}
