//! The distribution's packages: which are missing, how to install them, and their licences.

use crate::base::error::{Problem, bullets};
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

    fn install_command(self, missing: &[Missing]) -> Vec<&str> {
        let (command, names): (_, fn(&Packages) -> &Option<String>) = match self {
            Self::Debian => ("apt-get install -y --no-install-recommends", |it| {
                &it.debian
            }),
            Self::Fedora => ("dnf install -y", |it| &it.fedora),
            Self::Arch => ("pacman -S --needed --noconfirm", |it| &it.arch),
        };
        let names = missing
            .iter()
            .filter_map(|it| names(&it.packages).as_deref())
            .flat_map(str::split_whitespace);
        // A name from a recipe must not reach the package manager as an option or a file.
        let names: BTreeSet<&str> = names
            .filter(|name| crate::model::project::is_plain_name(name))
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
        "installing the packages failed ({status}); see the messages above"
    );
    Ok(())
}

/// The package that installed `file`, and its licence files.
pub fn licences(file: &Path) -> Option<(String, Vec<PathBuf>)> {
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
    Some((
        package,
        listed
            .chain([copyright])
            .filter(|path| path.is_file())
            .collect(),
    ))
}
