//! The part of the machine that a build may use. The sandbox enforces it and the audit checks it.

use super::Host;
use crate::base::paths::{self, Pattern};
use crate::sys::cache::Cache;
use crate::sys::process::Process;
use crate::sys::process::sandbox::{Mount, Sandbox};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const FOREIGN_ROCM: &str = include_str!("../../../data/foreign-rocm.txt");
const SYSTEM: [&str; 13] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/os-release",
    // glibc asks for huge pages only if it can read their settings.
    "/sys/kernel/mm/transparent_hugepage",
];
/// What a program outside the system's folders is likely to need from its own prefix.
const PREFIX_PARTS: &str = "{bin,lib,lib64,libexec,share,include,pyvenv.cfg,x86_64-*}";

pub struct View {
    /// None of these is inside another.
    visible: Vec<PathBuf>,
    foreign_rocm: BTreeSet<PathBuf>,
    /// The user's own folders, where they lie inside a visible one.
    private: BTreeSet<PathBuf>,
}

fn find(pattern: &str, prefix: &Path) -> Vec<PathBuf> {
    let found = Pattern::try_from(pattern.to_owned())
        .into_iter()
        .flat_map(|pattern| pattern.find(prefix));
    let with_real_folder = |path: PathBuf| {
        Some(
            prefix
                .join(paths::parent(&path))
                .canonicalize()
                .ok()?
                .join(path.file_name()?),
        )
    };
    found.filter_map(with_real_folder).collect()
}

impl View {
    pub fn new(host: &Host, cache: &Cache) -> Self {
        let mut prefixes = BTreeSet::from([PathBuf::from("/usr")]);
        let mut wanted: BTreeSet<PathBuf> = host
            .installed
            .values()
            .map(|it| it.prefix.clone())
            .collect();
        for path in host.tools.values().flat_map(|tool| {
            [
                tool.path.clone(),
                tool.path.canonicalize().unwrap_or_default(),
            ]
        }) {
            let folder = paths::parent(&path);
            if folder.ends_with("bin") && !matches!(folder.to_str(), Some("/bin" | "/usr/bin")) {
                wanted.extend(find(PREFIX_PARTS, paths::parent(folder)));
                prefixes.insert(paths::parent(folder).to_owned());
            }
            wanted.insert(path);
        }
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut private: BTreeSet<PathBuf> = home
            .into_iter()
            .chain([cache.root.clone(), "/usr/local".into()])
            .collect();
        wanted.extend(SYSTEM.map(PathBuf::from));
        wanted.retain(|path| path.symlink_metadata().is_ok());
        let is_inside = |path: &Path| {
            path.ancestors()
                .skip(1)
                .any(|folder| wanted.contains(folder))
        };
        private.retain(|path| is_inside(path) && !wanted.iter().any(|it| it.starts_with(path)));
        let visible = wanted
            .iter()
            .filter(|path| !is_inside(path))
            .cloned()
            .collect();

        let lines = FOREIGN_ROCM.lines().filter(|line| !line.starts_with('#'));
        let patterns: BTreeSet<String> = lines
            .flat_map(|line| {
                ["lib", "lib64", "lib/x86_64-linux-gnu"].map(|lib| line.replace("LIB", lib))
            })
            .collect();
        let mut foreign_rocm: BTreeSet<PathBuf> = prefixes
            .iter()
            .flat_map(|prefix| patterns.iter().flat_map(|pattern| find(pattern, prefix)))
            .collect();
        foreign_rocm.retain(|path| !wanted.contains(path));
        Self {
            visible,
            foreign_rocm,
            private,
        }
    }

    /// Why a build may not use the file at the real path `path`, if it may not.
    pub fn objection(&self, path: &Path) -> Option<&'static str> {
        let is_rocm_root = |folder: &Path| {
            paths::file_name(folder).starts_with("rocm")
                && paths::parent(folder) == Path::new("/opt")
        };
        if path
            .ancestors()
            .any(|it| self.foreign_rocm.contains(it) || is_rocm_root(it))
        {
            Some("belongs to another ROCm")
        } else if path.ancestors().any(|it| self.private.contains(it))
            || !self.visible.iter().any(|it| path.starts_with(it))
        {
            Some("is outside the system's folders and the declared dependencies")
        } else {
            None
        }
    }

    /// A sandbox with the mounts `first`, and this view laid over them, read-only.
    pub fn sandbox(&self, first: Vec<Mount>) -> Sandbox {
        let shown = self.visible.iter().map(|path| Mount {
            from: path.clone(),
            to: path.clone(),
            writable: false,
        });
        Sandbox {
            mounts: first.into_iter().chain(shown).collect(),
            hidden: &self.foreign_rocm | &self.private,
            ..Sandbox::default()
        }
    }
}

/// Tries a sandbox, and says why not if this machine allows none.
pub fn sandbox_obstacle() -> Result<Option<String>> {
    let visible = SYSTEM
        .map(PathBuf::from)
        .into_iter()
        .filter(|path| path.symlink_metadata().is_ok())
        .collect();
    let sandbox = View {
        visible,
        foreign_rocm: BTreeSet::new(),
        private: BTreeSet::new(),
    }
    .sandbox(Vec::new());
    let mut said = String::new();
    let status = Process::new("true").supervised(Some(&sandbox), None, |line| {
        said.push_str(line.trim_start_matches("error: "));
        Ok(())
    })?;
    Ok((!status.success()).then_some(said))
}
