//! The distribution's packages: which are missing, how to install them, and their licences.

use crate::base::error::{Problem, bullets};
use crate::model::project::is_plain_name;
use crate::model::project::recipe::Packages;
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// Something that this machine lacks, and the packages that provide it.
#[derive(Clone)]
pub struct Missing {
    pub what: String,
    pub packages: Packages,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Distribution {
    Debian,
    Fedora,
    Arch,
}

/// The packages that provide `program`. They have its name unless it is listed here.
pub fn for_program(program: &str) -> Packages {
    let [debian, fedora, arch] = match program {
        "cc" => ["gcc libc6-dev", "gcc", "gcc"],
        "c++" => ["g++", "gcc-c++", "gcc"],
        "ninja" => ["ninja-build", "ninja-build", "ninja"],
        "pkg-config" => ["pkg-config", "pkgconf-pkg-config", "pkgconf"],
        "autoreconf" => ["autoconf"; 3],
        "libtoolize" => ["libtool"; 3],
        "python3" => ["python3", "python3", "python"],
        other => [other; 3],
    }
    .map(|name| Some(name.to_owned()));
    Packages {
        debian,
        fedora,
        arch,
    }
}

impl Distribution {
    fn of_this_machine() -> Option<Self> {
        let release = fs::read_to_string("/etc/os-release").ok()?;
        let ids = release
            .lines()
            .filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
        ids.flat_map(|ids| ids.split(['"', ' ']))
            .find_map(|id| match id {
                "debian" | "ubuntu" => Some(Self::Debian),
                "fedora" | "rhel" => Some(Self::Fedora),
                "arch" => Some(Self::Arch),
                _ => None,
            })
    }

    /// The packages that provide `missing` here: the first list that the package manager knows.
    fn packages(self, missing: &Missing) -> Vec<&str> {
        let lists = match self {
            Self::Debian => &missing.packages.debian,
            Self::Fedora => &missing.packages.fedora,
            Self::Arch => &missing.packages.arch,
        };

        // A name from a recipe must not reach the package manager as an option or a file.
        let names = |list| {
            str::split_whitespace(list)
                .filter(|name| is_plain_name(name))
                .collect()
        };
        let mut lists: Vec<Vec<&str>> = lists
            .as_deref()
            .unwrap_or_default()
            .split('|')
            .map(names)
            .collect();
        if lists.len() == 1 {
            return lists.remove(0);
        }
        let known = lists.iter().position(|list| self.knows(list));
        lists.remove(known.unwrap_or(0))
    }

    fn knows(self, names: &[&str]) -> bool {
        let (program, question) = match self {
            Self::Debian => ("apt-get", ["install", "--simulate"]),
            Self::Fedora => ("dnf", ["info", "--quiet"]),
            Self::Arch => ("pacman", ["--sync", "--info"]),
        };
        programs::find(program).is_some_and(|program| {
            Process::new(program)
                .args(question)
                .args(names)
                .read()
                .is_ok()
        })
    }

    fn install_command(self, missing: &[Missing]) -> Vec<&str> {
        let command = match self {
            Self::Debian => "apt-get install -y --no-install-recommends",
            Self::Fedora => "dnf install -y",
            Self::Arch => "pacman -S --needed --noconfirm",
        };
        let names: BTreeSet<&str> = missing
            .iter()
            .flat_map(|missing| self.packages(missing))
            .collect();
        command.split(' ').chain(names).collect()
    }
}

/// The error that lists `missing`, with the command that installs it.
pub fn report(missing: &[Missing]) -> Problem {
    let here = Distribution::of_this_machine();
    let all = [
        (Distribution::Debian, "Debian, Ubuntu"),
        (Distribution::Fedora, "Fedora"),
        (Distribution::Arch, "Arch"),
    ];
    let mut commands = Vec::new();
    for (distribution, name) in all {
        // On a distribution that we do not know, any of the commands may be the nearest.
        if here.is_none_or(|here| here == distribution) {
            let command = distribution.install_command(missing).join(" ");
            commands.push(format!("{name}: sudo {command}"));
        }
    }

    Problem::new(format!(
        "this machine lacks what the build needs:{}",
        bullets(missing.iter().map(|missing| &missing.what))
    ))
    .help(format!(
        "add `--install-deps`, or install them yourself:{}",
        bullets(commands)
    ))
}

/// Installs `missing` with the distribution's package manager.
pub fn install(missing: &[Missing]) -> Result<()> {
    let Some(distribution) = Distribution::of_this_machine() else {
        bail!(report(missing))
    };

    if distribution == Distribution::Debian {
        // This fails when any one repository is unreachable; the install shows whether it matters.
        run_as_root(&["apt-get", "update"])?;
    }
    let status = run_as_root(&distribution.install_command(missing))?;
    ensure!(
        status.success(),
        "installing the packages failed ({status}), as the \
         messages above explain; they were for:{}",
        bullets(missing.iter().map(|missing| &missing.what))
    );
    Ok(())
}

/// Runs a package manager on the user's terminal, through `sudo` if need be.
fn run_as_root(words: &[&str]) -> Result<ExitStatus> {
    let program = programs::require(words[0])?;
    let process = if nix::unistd::geteuid().is_root() {
        Process::new(program)
    } else {
        Process::new(programs::require("sudo")?).arg(program)
    };
    let process = process
        .args(&words[1..])
        .env("DEBIAN_FRONTEND", "noninteractive");

    eprintln!("running {process}");
    process
        .inherit(&["TERM", "http_proxy", "https_proxy", "no_proxy"])
        .attached()
}

/// How dpkg, rpm and pacman are asked which package installed a file.
const OWNER_QUERIES: [&[&str]; 3] = [
    &["dpkg-query", "-S"],
    &["rpm", "-qf", "--qf", "%{NAME}"],
    &["pacman", "-Qqo"],
];

/// How they are asked for a package's version.
const VERSION_QUERIES: [&[&str]; 3] = [
    &["dpkg-query", "--show", "--showformat", "${Version}\\n"],
    &["rpm", "-q", "--qf", "%{VERSION}-%{RELEASE}\\n"],
    &["pacman", "-Q"],
];

/// One of the distribution's packages.
pub struct Owner {
    pub name: String,
    pub version: String,
    pub licenses: Vec<PathBuf>,
}

/// The package that installed `file`.
pub fn owner(file: &Path) -> Option<Owner> {
    let real = file.canonicalize().ok()?;
    // dpkg knows some files by their names from before /lib became /usr/lib.
    let old_name = Path::new("/").join(real.strip_prefix("/usr").unwrap_or(&real));
    let answer = OWNER_QUERIES
        .iter()
        .find_map(|query| ask(query, &real).or_else(|| ask(query, &old_name)))?;
    let package = answer.split([':', ',', '\n']).next()?.to_owned();

    let answer = VERSION_QUERIES
        .iter()
        .find_map(|query| ask(query, Path::new(&package)))?;
    Some(Owner {
        version: answer.split_whitespace().last()?.to_owned(),
        licenses: license_files(&package),
        name: package,
    })
}

/// `None` if that package manager is absent, or does not know `subject`.
fn ask(query: &[&str], subject: &Path) -> Option<String> {
    let process = Process::new(query[0]).args(&query[1..]).arg(subject);
    process.read().ok()
}

/// A package's licence texts, from where Fedora and Arch keep them and where Debian does.
fn license_files(package: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Ok(entries) = fs::read_dir(Path::new("/usr/share/licenses").join(package)) {
        files.extend(entries.flatten().map(|entry| entry.path()));
    }
    files.push(Path::new("/usr/share/doc").join(package).join("copyright"));
    files.retain(|path| path.is_file());
    files
}
