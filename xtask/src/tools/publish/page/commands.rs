//! The commands that install each package format of an SDK, as the download page shows them.

use crate::engine::sdk::contents::GDB;
use crate::engine::sdk::environment::{MODULE, MODULEFILES};
use crate::sys::http;
use crate::sys::signing::PublicKey;
use crate::tools::publish::index::{Entry, File, Kind};
use crate::tools::publish::packages::{oci, python_index};

/// Stands for the site's address, which only the browser knows. No word of a command can hold it.
pub const SITE: char = '\0';

/// One way to install: its heading, and its lines of shell.
pub type Way = (&'static str, String);

fn quote(word: &str) -> String {
    let word = word.replace(SITE, "");
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

fn address(name: &str) -> String {
    format!("'{SITE}/{}'", http::escape_path(name))
}

/// Fetches a file and checks it. A file's name needs no quotes.
fn download(file: &File) -> String {
    let File { name, sha256, .. } = file;
    format!(
        "curl -fLo {name} {}\necho '{sha256}  {name}' | sha256sum --check",
        address(name)
    )
}

fn package(file: &File) -> String {
    quote(file.package.as_deref().unwrap_or_default())
}

fn pip(file: &File) -> String {
    let (folder, wheel) = (
        address(&format!("{}/", python_index::FOLDER)),
        package(file),
    );
    let links = address(python_index::ALL_WHEELS);
    format!(
        "pip install --index-url {folder} {wheel}\n\
         # or: uv pip install --index-url {folder} {wheel}\n\
         # or, if the server has no page for a folder: \
         pip install --no-index --find-links {links} {wheel}"
    )
}

/// Such packages need others too, so the site only adds to pip's own index.
fn pip_with_packages(sdk: &File, packages: &[File]) -> String {
    fn parts(file: &File) -> Option<(&str, &str)> {
        file.package.as_deref()?.split_once("==")
    }
    let (name, version) = parts(sdk).unwrap_or_default();
    let extras = Vec::from_iter(
        packages
            .iter()
            .filter_map(parts)
            .map(|(project, _)| project),
    );
    let wanted = quote(&format!("{name}[{}]=={version}", extras.join(",")));
    format!(
        "pip install --find-links {} {wanted}",
        address(python_index::ALL_WHEELS)
    )
}

fn quarry_install(
    entry: &Entry,
    index_name: &str,
    key: Option<&PublicKey>,
    pinned: bool,
) -> String {
    let targets = Vec::from_iter(entry.targets.iter().map(ToString::to_string));
    let mut line = format!(
        "quarry install --from {} --gfx {} --release {} --channel {}",
        address(index_name),
        quote(&targets.join(",")),
        quote(&entry.release),
        entry.channel()
    );
    if let Some(set) = &entry.set {
        line += &format!(" --set {}", quote(set));
    }
    if pinned {
        line += &format!(" --version {} --date {}", quote(&entry.version), entry.date);
    }
    if let Some(key) = key {
        line += &format!(" --public-key {key}");
    }
    line + " rocm"
}

/// The ways to install `entry`. Unless it `is_newest`, Quarry has to be told its date.
pub fn for_sdk(
    entry: &Entry,
    is_newest: bool,
    index_name: &str,
    key: Option<&PublicKey>,
) -> Vec<Way> {
    let mut ways = Vec::new();
    let install = quarry_install(entry, index_name, key, !is_newest);
    if let Some(file) = entry.file(&Kind::Sdk) {
        let later = "# later: quarry upgrade rocm, or quarry rollback rocm";
        ways.push(("With Quarry", format!("{install}\n. rocm/env.sh\n{later}")));

        let unpack = format!(
            "mkdir rocm && tar -xf {} -C rocm --strip-components=1",
            file.name
        );
        let mut lines = format!("{}\n{unpack}\n. rocm/env.sh", download(file));
        // The SDKs from before components were listed have no modulefile either.
        if !entry.components.is_empty() {
            lines +=
                &format!("\n# or: module use \"$PWD/rocm/{MODULEFILES}\" && module load {MODULE}");
        }
        ways.push(("Tarball", lines));
    }
    if entry.file(&Kind::Runtime).is_some() {
        ways.push((
            "Only what running programs needs",
            format!("{install} --runtime"),
        ));
    }

    if let Some(file) = entry.file(&Kind::Wheel) {
        ways.push((
            "pip or uv",
            format!("{}\nquarry-sdk path --root", pip(file)),
        ));
        if !entry.packages.is_empty() {
            ways.push((
                "With its Python packages",
                pip_with_packages(file, &entry.packages),
            ));
        }
    }
    for (kind, heading, manager) in [
        (Kind::Deb, "Debian or Ubuntu", "apt"),
        (Kind::Rpm, "Fedora or RHEL", "dnf"),
    ] {
        if let Some(file) = entry.file(&kind) {
            let install = format!("sudo {manager} install ./{}", file.name);
            let source = format!(". /opt/{}/env.sh", package(file));
            ways.push((heading, [download(file), install, source].join("\n")));
        }
    }
    if let Some(file) = entry.file(&Kind::Oci) {
        let image = format!("localhost/{}:{}", package(file), oci::TAG);
        let load = format!("docker load --input {}  # gives {image}", file.name);
        ways.push(("Container image", format!("{}\n{load}", download(file))));
    }
    if let Some(file) = entry.file(&Kind::Debug) {
        let unpack = format!(
            "mkdir debug && tar -xf {} -C debug --strip-components=1",
            file.name
        );
        let start = format!("debug/{GDB} --args PROGRAM");
        ways.push((
            "Debug information",
            [download(file), unpack, start].join("\n"),
        ));
    }
    if let Some(file) = entry.file(&Kind::Sources) {
        let unpack = format!(
            "mkdir root && tar -xf {} -C root --strip-components=1\ncat root/README",
            file.name
        );
        ways.push((
            "Recipes and patches",
            format!("{}\n{unpack}", download(file)),
        ));
    }
    ways
}

/// The ways to install the Quarry that was published with `entry`.
pub fn for_quarry(entry: &Entry) -> Vec<Way> {
    let mut ways = Vec::new();
    if let Some(file) = entry.file(&Kind::Quarry) {
        let install = format!("install -D {} ~/.local/bin/quarry", file.name);
        ways.push(("One file", format!("{}\n{install}", download(file))));
    }
    if let Some(file) = entry.file(&Kind::QuarryWheel) {
        ways.push(("pip or uv", pip(file)));
    }
    ways
}
