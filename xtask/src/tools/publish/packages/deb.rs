//! A Debian package, as deb(5) and deb-control(5) describe it.

use super::{Package, architecture};
use crate::base::tree::{self, Node, Tree};
use crate::sys::pack::{self, Compression};
use crate::tools::publish::index::{File, Kind};
use anyhow::Result;
use fs_err as fs;
use std::io::Read;

pub(super) fn write(package: &Package) -> Result<File> {
    let control = control(package);
    let control_tarball = package.folder.join("control.tar.gz");
    let tree = Tree::from([("control".into(), Node::of_bytes(control.as_bytes(), false))]);
    let open = |_: &str| -> Result<Box<dyn Read>> { Ok(Box::new(control.as_bytes())) };
    pack::pack_from(&open, &tree, ".", Compression::Gz, 1, &control_tarball)?;

    let naming = package.naming;
    let version = naming.package_version();
    let name = format!("{}_{version}_{}.deb", naming.package(), architecture());
    let mut deb = ar::Builder::new(fs::File::create(package.folder.join(&name))?);
    let mut append = |member: &str, size: u64, bytes: &mut dyn Read| {
        let mut header = ar::Header::new(member.into(), size);
        header.set_mode(0o100_644);
        header.set_mtime(pack::FILE_TIME);
        deb.append(&header, bytes)
    };

    append("debian-binary", 4, &mut &b"2.0\n"[..])?;
    for (member, path) in [
        ("control.tar.gz", control_tarball),
        ("data.tar.gz", package.installed_tarball()?),
    ] {
        let size = fs::metadata(&path)?.len();
        append(member, size, &mut fs::File::open(path)?)?;
    }
    package.describe(name, Kind::Deb, naming.package())
}

fn control(package: &Package) -> String {
    let manifest = &package.sdk.manifest;
    let mut depends = Vec::new();
    depends.extend(package.glibc().map(|glibc| format!("libc6 (>= {glibc})")));
    if manifest.requires.contains_key("GCC") {
        depends.push("libgcc-s1 | libgcc1".into());
    }
    if manifest.requires.contains_key("GLIBCXX") {
        depends.push("libstdc++6".into());
    }

    let bytes = tree::size(&package.sdk.tree);
    let mut fields = vec![
        ("Package", package.naming.package()),
        ("Version", package.naming.package_version()),
        ("Architecture", architecture().into()),
        ("Maintainer", "Quarry <root@localhost>".into()),
        ("Section", "devel".into()),
        ("Priority", "optional".into()),
        ("Installed-Size", bytes.div_ceil(1024).to_string()),
    ];
    if !depends.is_empty() {
        fields.push(("Depends", depends.join(", ")));
    }
    if manifest.cxx.is_some() {
        // The SDK's compiler takes the machine's C and C++ headers.
        fields.push(("Recommends", "g++".into()));
    }
    let usage = format!("To use it, source /{}/env.sh.", package.prefix());
    fields.push(("Description", format!("{}\n {usage}", package.summary())));

    let line = |(name, value): &(&str, String)| format!("{name}: {value}\n");
    fields.iter().map(line).collect()
}
