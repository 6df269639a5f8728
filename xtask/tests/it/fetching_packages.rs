//! `apt:`, `conda:` and `pip:` URLs, whose addresses come from the machine's settings.

use crate::support::fetching::{archive, dead_url, is_cached, toy_fetching};
use crate::support::server::{Server, respond};
use crate::support::{Run, Runnable, Toy, files, read, sha256, tarball, write};
use std::path::Path;
use std::process::Command;

/// Serves the files in `folder`, and a folder's `index.html` for its own URL.
fn serve_folder(folder: &Path) -> Server {
    let folder = folder.to_owned();
    Server::start(move |request, stream| {
        let target = percent_encoding::percent_decode_str(&request.target[1..]);
        let mut path = folder.join(&*target.decode_utf8_lossy());
        if path.is_dir() {
            path.push("index.html");
        }
        match std::fs::read(path) {
            Ok(body) => respond(stream, "200 OK", "", &body),
            Err(_) => respond(stream, "404 Not Found", "", b""),
        }
    })
}

/// `quarry` on a machine that has no apt and no Python: only the toy's `bin` is on `PATH`.
fn without_tools(toy: &Toy, line: &str) -> Command {
    let mut command = toy.command(line);
    command.env("PATH", toy.folder.join("bin"));
    command
}

#[test]
fn apt_is_judged_by_the_file_that_arrives() {
    let toy = toy_fetching(&["apt:testing/source/data=1.0-1".into()]);
    let mirror = toy.folder.join("debian");
    let wanted = archive();
    write(&mirror.join("pool/data_1.0.orig.tar.gz"), &wanted);
    // Any of a source package's files can be pinned.
    write(&mirror.join("pool/data_1.0-1.debian.tar.xz"), "debian");
    toy.recipe("packaging", "[cmake]");
    toy.pin(
        "packaging",
        b"debian",
        &["apt:testing/source/data=1.0-1".into()],
    );
    let listed = format!(
        " {} {} data_1.0.orig.tar.gz\n {} 5 data_1.0.orig-absent.tar.gz\n {} 6 data_1.0-1.debian.tar.xz\n",
        sha256(&wanted),
        wanted.len(),
        sha256(b"other"),
        sha256(b"debian")
    );
    let index = format!(
        "Package: data\nBinary: data\nVersion: 1.0-1\nDirectory: pool\nChecksums-Sha256:\n{listed}\n"
    );
    write(&mirror.join("dists/testing/main/source/Sources"), &index);
    // A mirror that has not been updated for years still has the pinned bytes.
    let expired = format!(
        "Suite: testing\nComponents: main\nDate: Sat, 01 Jan 2022 00:00:00 UTC\n\
         Valid-Until: Sat, 08 Jan 2022 00:00:00 UTC\nSHA256:\n {} {} main/source/Sources\n",
        sha256(index.as_bytes()),
        index.len()
    );
    write(&mirror.join("dists/testing/Release"), expired);
    let server = serve_folder(&toy.folder);
    let machine = toy.folder.join("machine");
    for (path, text) in files(&[
        (
            "etc/apt/sources.list",
            &format!("deb {} stable main\n", server.url("debian")),
        ),
        ("var/lib/dpkg/status", ""),
    ]) {
        write(&machine.join(path), text);
    }
    let hook = format!(
        "APT::Update::Post-Invoke {{ \"touch {}/hook-ran\"; }};",
        machine.display()
    );
    write(
        &machine.join("apt.conf"),
        format!("Dir \"{}\";\n{hook}\n", machine.display()),
    );

    toy.command("fetch")
        .env("APT_CONFIG", machine.join("apt.conf"))
        .run()
        .ok()
        .says(&["fetched packaging from apt:"]);
    assert!(is_cached(&toy));
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.target.contains("absent"))
    );
    assert!(!machine.join("hook-ran").exists());
}

#[test]
fn without_apt_a_debian_mirror_is_read_directly() {
    let toy = toy_fetching(&["apt:testing/source/data=1.0+dfsg-1".into()]);
    toy.recipe("headers", "[cmake]");
    toy.pin("headers", b"a deb", &["apt:sid/binary/h-dev=2-1".into()]);

    let mirror = toy.folder.join("debian");
    let sources = format!(
        "Package: other\nDirectory: pool/o\nChecksums-Sha256:\n {} 5 other.tar.gz\n\n\
         Package: data\nChecksums-Sha256: \n {} 3 data.dsc\n {} 99 data_1.0+dfsg.orig.tar.gz\n\
         Directory: pool/d\n",
        sha256(b"other"),
        sha256(b"dsc"),
        sha256(&archive())
    );
    let packages = format!(
        "Package: h-dev\nFilename: pool/h/h.deb\nSHA256: {}\nDescription: a\n Filename: b\n",
        sha256(b"a deb")
    );
    let compressed = liblzma::encode_all(sources.as_bytes(), 1).unwrap();
    let sources_file = mirror.join("dists/testing/main/source/Sources.xz");
    write(&sources_file, &compressed);
    write(
        &mirror.join("dists/sid/main/binary-amd64/Packages"),
        packages,
    );
    write(&mirror.join("pool/d/data_1.0+dfsg.orig.tar.gz"), archive());
    write(&mirror.join("pool/h/h.deb"), "a deb");
    let server = serve_folder(&mirror);
    let run = |line: &str, mirror: &str| {
        without_tools(&toy, line)
            .env("QUARRY_APT_MIRROR", mirror)
            .run()
    };

    run("fetch", "").fails(&["no apt-get", "QUARRY_APT_MIRROR"]);
    run("fetch", &server.url("absent")).fails(&["main/source/Sources", "404"]);
    run("fetch", &server.url(""))
        .ok()
        .says(&["fetched data from apt:", "fetched headers from apt:"]);
    assert!(is_cached(&toy));

    let folder = mirror.to_str().unwrap();
    run("pin check", folder).ok();
    // Nothing vouches for a file that has no pin yet.
    run(
        "pin data --version 2 --url apt:testing/source/data=2-1",
        folder,
    )
    .fails(&["no apt-get"]);

    write(&mirror.join("pool/h/h.deb"), "another deb");
    write(&sources_file, &compressed[..compressed.len() / 2]);
    run("pin check", folder)
        .fails(&["2 of 2 URLs"])
        .prints(&["wrong contents", "cannot read the mirror's"]);
    write(&sources_file, liblzma::encode_all(&b""[..], 1).unwrap());
    run("pin check data", folder)
        .fails(&["1 of 1 URLs"])
        .prints(&["lists no file with SHA-256"]);
}

#[test]
fn a_busy_debian_mirror_is_not_taken_for_one_that_lacks_the_file() {
    let busy = Server::start(|_, stream| respond(stream, "503 Busy", "Retry-After: 0\r\n", b""));
    let toy = toy_fetching(&[]);
    toy.pin_with_alternative("apt:testing/source/data=1.0-1");
    let config = toy.folder.join("apt.conf");
    write(&config, "Acquire::Retries \"0\";");

    for mut command in [toy.command("fetch"), without_tools(&toy, "fetch")] {
        command
            .env("QUARRY_ALLOW_ALTERNATIVES", "0")
            .env("QUARRY_APT_MIRROR", busy.url("debian"))
            .env("APT_CONFIG", &config)
            .run()
            .fails(&["503", "QUARRY_ALLOW_ALTERNATIVES"]);
    }
}

/// A toy that pins a Python package, and an index on loopback that has it under `/simple`.
struct PythonIndex {
    toy: Toy,
    server: Server,
    package: Vec<u8>,
}

impl PythonIndex {
    fn start() -> Self {
        let toy = Toy::new().with_data();
        let setup = format!("open({:?}, 'w')", toy.folder.join("ran"));
        let package = tarball(&files(&[("setup.py", &setup)]));
        let site = toy.folder.join("site");
        write(&site.join("files/my_data-1.0.tar.gz"), &package);
        write(&site.join("files/my_data-1.0-py3-none-any.whl"), "a wheel");
        write(
            &site.join("simple/my-data/index.html"),
            format!(
                "<a href='/files/my_data-11.0.tar.gz'>a</a>\n\
                 <a href=\"../../files/my_data-1.0-py3-none-any.whl#sha256={}\">b</a>\n\
                 <a href=\"../../files/my_data-1.0.tar.gz#sha256={}\">c</a>",
                sha256(b"a wheel"),
                sha256(&package)
            ),
        );

        let server = serve_folder(&site);
        let index = Self {
            toy,
            server,
            package,
        };
        index.pin(&index.package);
        index
    }

    fn pin(&self, bytes: &[u8]) {
        self.toy.pin("data", bytes, &["pip:My.Data==1.0".into()]);
    }

    fn run(&self, line: &str, variables: &[(&str, &str)]) -> Run {
        without_tools(&self.toy, line)
            .envs(variables.iter().copied())
            .run()
    }
}

#[test]
fn a_python_package_is_fetched_without_pip_and_none_of_it_runs() {
    let index = PythonIndex::start();
    let toy = &index.toy;
    let url = index.server.url("simple");
    let url = url.replace("//", "//me:sesame@");
    let run = |line| index.run(line, &[("PIP_INDEX_URL", &url)]);

    for bytes in [&index.package[..], b"a wheel"] {
        index.pin(bytes);
        let fetched = run("fetch --json").ok();
        assert_eq!(fetched.json()["sources"][0]["sha256"], sha256(bytes));
        assert!(!fetched.stderr.contains("sesame"));
    }
    for request in index.server.requests() {
        assert!(request.headers.contains("authorization: basic"));
    }

    index.pin(b"another archive");
    run("fetch").fails(&["pip:My.Data==1.0", "wrong contents"]);
    run("pin data --version 1.0").ok();
    assert!(read(toy.root.join("manifests/toy.toml")).contains(&sha256(&index.package)));
    run("pin data --version 2.0").fails(&["no source archive of this version"]);
    assert!(!toy.folder.join("ran").exists());

    toy.pin("data", &index.package, &["pip:--pre==1.0".into()]);
    run("fetch").fails(&["write pip:NAME==VERSION"]);
}

#[test]
fn the_python_index_comes_from_pips_settings_or_its_default() {
    let index = PythonIndex::start();
    let right = index.server.url("simple");
    let wrong = index.server.url("wrong");
    let folder = &index.toy.folder;
    let check_with = |config: &str| {
        write(&folder.join("home/.config/pip/pip.conf"), config);
        index.run("pin check", &[])
    };

    for config in [
        format!("[global]\nindex_url: {right}\n"),
        format!("[download]\n  index-url = {right}\n[global]\nindex-url = {wrong}\n"),
        format!("[global]\nindex-url = {wrong}\nextra-index-url =\n  {wrong}\n# a\n  {right}\n"),
        format!(
            "[global]\nno-index = yes\nfind-links = {}\n",
            folder.join("site/files").display()
        ),
    ] {
        check_with(&config).ok();
    }
    check_with(&format!("[global]\nindex-url = {right}\nno-index = true")).exits(1);

    // Without a pip it turns to the pinned one, which is refused on an empty PATH.
    // `ci/scenarios/first-run` takes that way to its end.
    let unset = [
        ("PIP_CONFIG_FILE", "/dev/null"),
        ("QUARRY_CONDA_MIRROR", &wrong),
    ];
    index
        .run("fetch", &unset)
        .fails(&["set PIP_INDEX_URL", "the pinned toolchain needs"]);
    write(
        &folder.join("bin/python3"),
        format!("#!/bin/sh\necho '  -i, --index-url <url>  Base URL (default {right}). This'\n"),
    );
    index.run("fetch", &unset).ok();
}

const CONDA_FILE: &str = "linux-64/_data-1.0-h0_1.conda";

fn toy_fetching_from_conda() -> Toy {
    toy_fetching(&[format!("conda:{CONDA_FILE}")])
}

#[test]
fn a_conda_package_comes_quietly_from_the_channel_that_the_settings_name() {
    let server = Server::serving(&archive());
    let right = server.url("right");
    let wrong = server.url("wrong");
    let alias = |url: &str| format!("channel_alias: {url}\n");
    let custom = |url: &str| format!("custom_channels:\n  conda-forge: {url}/\n");
    let mirrored = format!(
        "mirrored_channels:\n  conda-forge: ['{}', '{right}/conda-forge']\n",
        dead_url()
    );
    let channel = format!("{right}/conda-forge");

    for (variable, settings) in [
        (
            ("QUARRY_CONDA_MIRROR", channel.as_str()),
            vec![(".condarc", custom(&wrong))],
        ),
        (
            ("CONDA_CHANNEL_ALIAS", &right),
            vec![(".condarc", alias(&wrong))],
        ),
        (
            ("CONDA_CHANNEL_ALIAS", &wrong),
            vec![(".conda/condarc.d/a.yml", custom(&right))],
        ),
        (
            ("SERVER", &right),
            vec![
                (".config/conda/condarc", alias(&wrong)),
                (".condarc", alias("${SERVER}")),
                (".mambarc", String::new()),
            ],
        ),
        (
            ("QUARRY_CONDA_MIRROR", " "),
            vec![(".mambarc", custom(&wrong) + &mirrored)],
        ),
    ] {
        let toy = toy_fetching_from_conda();
        for (path, text) in &settings {
            write(&toy.folder.join("home").join(path), text);
        }

        let run = toy.command("fetch --json").envs([variable]).run().ok();

        assert!(is_cached(&toy));
        assert_eq!(run.stderr, "");
        assert_eq!(
            run.json()["sources"][0]["url"],
            format!("conda:{CONDA_FILE}")
        );
        assert_eq!(
            server.requests().pop().unwrap().target,
            format!("/right/conda-forge/{CONDA_FILE}"),
            "{settings:?}"
        );
    }
}

#[test]
fn a_conda_channel_in_a_folder_works_offline_and_is_checked() {
    let toy = toy_fetching_from_conda();
    let channel = toy.folder.join("channel");
    let server = Server::serving(&archive());
    let run = |line, mirror: &str| toy.command(line).env("QUARRY_CONDA_MIRROR", mirror).run();
    let folder = channel.to_str().unwrap();

    run("fetch --offline", &server.url("")).fails(&["data 1.0"]);
    assert!(server.requests().is_empty());

    write(&channel.join(CONDA_FILE), "other bytes");
    run("fetch", folder).fails(&[&format!("conda:{CONDA_FILE}"), "wrong contents"]);
    run("pin check", folder).fails(&["1 of 1 URLs"]);
    assert!(!is_cached(&toy));

    write(&channel.join(CONDA_FILE), archive());
    run("pin check", folder).ok();
    run("fetch --offline", folder).ok();
    assert!(is_cached(&toy));
}

#[test]
fn mistakes_in_conda_urls_and_settings_are_explained() {
    for url in ["conda:a.conda", "conda:../a.conda", "conda:noarch/../a"] {
        toy_fetching(&[url.into()])
            .run("fetch --offline")
            .fails(&["write conda:SUBDIR/FILE"]);
    }

    let toy = toy_fetching_from_conda();
    for text in ["channel_alias: [", "channel_alias: ftp://127.0.0.1"] {
        write(&toy.folder.join("home/.condarc"), text);
        toy.run("fetch --offline")
            .fails(&[".condarc cannot be used", "QUARRY_CONDA_MIRROR"]);
    }
}
