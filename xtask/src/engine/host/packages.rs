//! The distribution's packages: which are missing, how to install them, and their licences.

use crate::base::error::{Problem, bullets};
use crate::model::project::is_plain_name;
use crate::model::project::recipe::Packages;
use crate::sys::process::Process;
use crate::sys::programs;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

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

/// A program's package has its name unless it is listed here.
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
        let release = std::fs::read_to_string("/etc/os-release").ok()?;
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

pub fn report(missing: &[Missing]) -> Problem {
    let here = Distribution::of_this_machine();
    let all = [
        (Distribution::Debian, "Debian, Ubuntu"),
        (Distribution::Fedora, "Fedora"),
        (Distribution::Arch, "Arch"),
    ];
    let commands = all
        .into_iter()
        .filter(|(distribution, _)| here.is_none_or(|here| here == *distribution))
        .map(|(distribution, name)| {
            format!(
                "{name}: sudo {}",
                distribution.install_command(missing).join(" ")
            )
        });
    Problem::new(format!(
        "this machine lacks what the build needs:{}",
        bullets(missing.iter().map(|it| &it.what))
    ))
    .help(format!(
        "add `--install-deps`, or install them yourself:{}",
        bullets(commands)
    ))
}

pub fn install(missing: &[Missing]) -> Result<()> {
    let Some(distribution) = Distribution::of_this_machine() else {
        bail!(report(missing))
    };
    let run = |words: &[&str]| -> Result<std::process::ExitStatus> {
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
    };
    if distribution == Distribution::Debian {
        // This fails when any one repository is unreachable; the install shows whether it matters.
        run(&["apt-get", "update"])?;
    }
    let status = run(&distribution.install_command(missing))?;
    ensure!(
        status.success(),
        "installing the packages failed ({status}), as the messages above explain; they were for:{}",
        bullets(missing.iter().map(|missing| &missing.what))
    );
    Ok(())
}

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
    let queries: [&[&str]; 3] = [
        &["dpkg-query", "-S"],
        &["rpm", "-qf", "--qf", "%{NAME}"],
        &["pacman", "-Qqo"],
    ];
    let owner = |query: &[&str], path: &Path| {
        Process::new(query[0])
            .args(&query[1..])
            .arg(path)
            .read()
            .ok()
    };
    let answer = queries
        .iter()
        .find_map(|query| owner(query, &real).or_else(|| owner(query, &old_name)))?;
    let package = answer.split([':', ',', '\n']).next()?.to_owned();
    let folder = std::fs::read_dir(Path::new("/usr/share/licenses").join(&package));
    let listed = folder
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let copyright = Path::new("/usr/share/doc").join(&package).join("copyright");
    let versions: [&[&str]; 3] = [
        &["dpkg-query", "--show", "--showformat", "${Version}\\n"],
        &["rpm", "-q", "--qf", "%{VERSION}-%{RELEASE}\\n"],
        &["pacman", "-Q"],
    ];
    let answer = versions
        .iter()
        .find_map(|query| owner(query, Path::new(&package)))?;
    Some(Owner {
        version: answer.split_whitespace().last()?.to_owned(),
        licenses: listed
            .chain([copyright])
            .filter(|path| path.is_file())
            .collect(),
        name: package,
    })
}
