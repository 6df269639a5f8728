//! Makes a new root: a copy of the built-in one, or a few lines on top of another.

use crate::base::error::Problem;
use crate::base::git::Repository;
use crate::base::paths;
use crate::base::transaction::{self, Transaction};
use crate::engine::built_in;
use crate::engine::roots::RootOpener;
use crate::model::project::Project;
use crate::model::project::releases::Releases;
use crate::model::project::roots::{BUILT_IN, Base, ROOT_FILE, Root};
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::path::{Path, PathBuf};

/// The name of the manifest that a root on top of another starts with.
const OWN_MANIFEST: &str = "team";
const IGNORED: [&str; 2] = ["/out/", "/edit/"];

/// Makes `folder` if it is missing, and returns its real path. Fails unless it is empty.
pub fn empty_folder(folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let root = fs::canonicalize(folder)?;

    for entry in fs::read_dir(&root)? {
        let path = entry?.path();
        let name = paths::file_name(&path);
        // A fresh git repository is as good as empty.
        if !name.starts_with('.') {
            let problem = Problem::new(format!("{} is not empty: it holds {name}", root.display()));
            bail!(problem.help("name a new or empty folder; nothing was written"));
        }
    }
    Ok(root)
}

/// Writes the built-in recipes, patches and manifests into `root`. Returns the number of files.
pub fn write_root(root: &Path) -> Result<usize> {
    // A full disk should not leave what looks like a whole root.
    let staging = tempfile::Builder::new()
        .prefix(".quarry-init")
        .tempdir_in(root)?;
    let count = built_in::write_to(staging.path())?;

    for entry in fs::read_dir(staging.path())? {
        let entry = entry?;
        fs::rename(entry.path(), root.join(entry.file_name()))?;
    }
    Ok(count)
}

/// A root to extend, which is known to be there.
pub struct Lower {
    base: Base,
    manifest: String,
}

impl Lower {
    /// Opens `base`, whose paths start at the current folder, and chooses its manifest.
    pub fn open(opener: &RootOpener, mut base: Base, manifest: Option<&str>) -> Result<Self> {
        let here = std::env::current_dir()?;
        let root = opener.open_base(&Root::empty("", &here, &here), &base, None)?;
        if let Base::Git(git) = &mut base {
            git.sha256 = root.pin.as_ref().map(|pin| pin.archives[0].sha256);
        }

        let roots = opener.follow(root)?;
        let manifest = Releases::find(&roots)?.choose(manifest)?;
        Ok(Self { base, manifest })
    }

    /// The value of `extends` in the root `root`.
    fn as_toml(&self, root: &Path) -> Result<String> {
        Ok(match &self.base {
            Base::BuiltIn => quoted(BUILT_IN),
            Base::Folder(path) => quoted(&path_from(root, path)?),
            Base::Git(base) => format!(
                "{{ git = {}, commit = \"{}\", sha256 = \"{}\" }}",
                quoted(&address_from(root, &base.git)?),
                base.commit,
                base.sha256.unwrap_or_default()
            ),
        })
    }
}

/// Writes into `root` the files that make it extend `lower`. Returns their number.
pub fn write_extension(root: &Path, lower: &Lower) -> Result<usize> {
    let settings = format!(
        "extends = {}\ndefault-manifest = \"{OWN_MANIFEST}\"\n",
        lower.as_toml(root)?
    );
    let manifest = format!(
        "# A pin or a set here replaces the one of the same name in the manifest below.\n\
         extends = {}\n",
        quoted(&lower.manifest)
    );

    let mut transaction = Transaction::new(root);
    transaction.write(&root.join(ROOT_FILE), None, settings);
    let manifest_path = root.join(format!("manifests/{OWN_MANIFEST}.toml"));
    transaction.write(&manifest_path, None, manifest);
    append_lines(&mut transaction, &root.join(".gitignore"), &IGNORED)?;
    transaction.commit()?;
    Ok(3)
}

/// Before a second manifest is added, names the only one as the default, so that it stays so.
pub fn keep_default_manifest(project: &Project, transaction: &mut Transaction) -> Result<()> {
    let [only] = &project.manifest_names[..] else {
        return Ok(());
    };
    if project.roots.default_manifest().is_some() {
        return Ok(());
    }

    // At the top, where it is in no table.
    let path = project.root.join(ROOT_FILE);
    let text = format!(
        "default-manifest = {}\n{}",
        quoted(only),
        project.roots.top.file.text
    );
    transaction.write(&path, transaction::digest_of(&path)?, text);
    Ok(())
}

/// Adds `lines` to the end of a file that may exist.
fn append_lines(transaction: &mut Transaction, path: &Path, lines: &[&str]) -> Result<()> {
    let before = transaction::digest_of(path)?;
    let mut bytes = Vec::new();
    if before.is_some() {
        bytes = fs::read(path)?;
    }
    if !bytes.is_empty() && !bytes.ends_with(b"\n") {
        bytes.push(b'\n');
    }
    bytes.extend(format!("{}\n", lines.join("\n")).bytes());
    transaction.write(path, before, bytes);
    Ok(())
}

/// `text` as a TOML string.
pub fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A path that was typed in the current folder, as a file in `root` has to write it.
fn path_from(root: &Path, typed: &Path) -> Result<String> {
    let mut path = typed.to_owned();
    if typed.is_relative() {
        path = paths::relative(&fs::canonicalize(root)?, &fs::canonicalize(typed)?);
    }
    let text = path.to_str();
    let text = text.with_context(|| format!("the path {} is not UTF-8", path.display()))?;

    // Without its `./`, a folder could be read as the built-in root, or as a host.
    if text == BUILT_IN || path.is_relative() && text.contains(':') {
        return Ok(format!("./{text}"));
    }
    Ok(text.to_owned())
}

/// A repository that was typed in the current folder, as a file in `root` has to write it.
pub fn address_from(root: &Path, typed: &Repository) -> Result<String> {
    match typed {
        Repository::Folder(path) => path_from(root, path),
        other => Ok(other.address()),
    }
}
