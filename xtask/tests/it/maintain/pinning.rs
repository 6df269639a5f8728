//! `pin`, bounds and mirrors.

use super::*;
use crate::support::server::{Server, respond};
use crate::support::sha256;

/// Serves `lib-2.0.tar.gz`, a web page for version 3.0, and nothing else.
fn releases(archive: &[u8]) -> Server {
    let archive = archive.to_vec();
    Server::start(move |request, stream| match request.target.as_str() {
        "/v2.0/lib-2.0.tar.gz" => respond(stream, "200 OK", "", &archive),
        "/v3.0/lib-3.0.tar.gz" => respond(stream, "200 OK", "", b"<html>"),
        _ => respond(stream, "404 Not Found", "", b""),
    })
}

#[test]
fn pin_changes_only_the_pin_and_nothing_on_failure() {
    let toy = toy_with(&[("a.patch", &set(10, "a"))]);
    let archive = tarball(&library(&[(1, "new")]));
    let server = releases(&archive);
    let path = toy.root.join("manifests/toy.toml");
    let manifest = |version: &str, hash: &str, more_urls: &str, tail: &str| {
        let url = server.url(&format!("v{version}/lib-{version}.tar.gz"));
        let text = format!(
            "\u{feff}# Top\nversion = '1.0'\n\n# Why\n[sources.lib]\nversion  =  \"{version}\" # held\n\
             urls = [\n  # main\n  \"{url}\", # fast\n{more_urls}]\nsha256 = \"{hash}\"\n{tail}\n# Sets\n[sets]\ndefault = [ 'lib' ]\n"
        );
        text.replace('\n', "\r\n")
    };
    let alternative = format!(
        "\n[[sources.lib.alternatives]]\nsha256 = \"{}\"\nurls = [\"file:///old\"]\n",
        sha256(b"1")
    );
    let old = manifest(
        "0.1",
        &sha256(b""),
        &format!("  \"{}\",\n", server.url("gone/0.1.tgz")),
        &alternative,
    );
    write(&path, &old);
    toy.run("pin lib --version 9").fails(&["404", "unchanged"]);
    toy.run("pin lib --version 3.0")
        .fails(&["not an archive", "unchanged"]);
    toy.run(&format!("pin lib --version 2.0 --sha256 {}", sha256(b"2")))
        .fails(&[&sha256(&archive)]);
    toy.run("pin lob --version 2.0")
        .exits(2)
        .says(&["did you mean `lib`"]);
    toy.run("pin lib").exits(2);
    assert_eq!(read(&path), old);

    let run = toy.run("pin lib --version 2.0 --json").ok().says(&[
        "leaving out",
        "gone/2.0.tgz",
        "alternatives",
    ]);
    assert_eq!(read(&path), manifest("2.0", &sha256(&archive), "", ""));
    assert_eq!(
        (run.patches().as_str(), &run.json()["rebuilt"][0]),
        ("a.patch:applies", &"lib".into())
    );
    toy.build("--offline").ok();
    toy.run("pin lib --version 2.0")
        .ok()
        .prints(&["will be rebuilt: nothing"]);
}

#[test]
fn pin_check_reports_dead_and_changed_urls_even_when_cached() {
    let toy = toy_with(&[]);
    let archive = tarball(&library(&[]));
    let server = releases(&archive);
    let urls = [
        "v2.0/lib-2.0.tar.gz",
        "v3.0/lib-3.0.tar.gz",
        "gone?token=secret",
    ]
    .map(|path| server.url(path));
    toy.pin("lib", &archive, &urls[..1]);
    toy.run("fetch").ok();
    toy.run("pin check").ok();
    toy.pin("lib", &archive, &urls);
    let run = toy
        .run("pin --json check lib")
        .fails(&["2 of 3"])
        .prints(&["wrong contents", "404"]);
    assert!(!run.stdout.contains("secret"));
}

#[test]
fn pin_takes_no_package_from_an_unsigned_repository() {
    let toy = toy_with(&[]);
    let archive = tarball(&library(&[]));
    let mirror = toy.folder.join("debian");
    let hash = sha256(&archive);
    let size = archive.len();
    let index = format!(
        "Package: lib\nVersion: 2-1\nDirectory: pool\nChecksums-Sha256:\n {hash} {size} lib_2.orig.tar.gz\n"
    );
    write(&mirror.join("pool/lib_2.orig.tar.gz"), &archive);
    write(&mirror.join("dists/toy/main/source/Sources"), &index);
    let sums = format!(
        "SHA256:\n {} {} main/source/Sources\n",
        sha256(index.as_bytes()),
        index.len()
    );
    write(
        &mirror.join("dists/toy/Release"),
        format!("Suite: toy\nComponents: main\nDate: Sat, 01 Jan 2022 00:00:00 UTC\n{sums}"),
    );
    let run = |line: &str| {
        toy.command(line)
            .env("QUARRY_APT_MIRROR", format!("file:{}", mirror.display()))
            .run()
    };
    if !Path::new("/usr/bin/apt-get").exists() {
        run("pin lib --version 2 --url apt:toy/source/lib=2-1").fails(&["no apt-get"]);
        return;
    }
    // A pinned hash is enough for the same repository.
    toy.pin("lib", &archive, &["apt:toy/source/lib=2-1".into()]);
    run("fetch").ok();
    run("pin lib --version 2 --url apt:toy/source/lib=2-1").fails(&["not signed"]);
}

#[test]
fn a_bound_is_checked_where_it_is_written_and_against_alternatives() {
    let toy = toy_with(&[]);
    toy.component("dep", "[cmake]\n", &library(&[]));
    let plan = |bound: &str| {
        toy.recipe(
            "lib",
            &format!("build-depends = [\"dep\"]\n[cmake]\n[bounds]\n{bound}\n"),
        );
        toy.run("plan --gfx gfx1151")
    };
    plan("dep = { version = '2', reason = 'r' }").fails(&["not a bound", "lib.toml:4"]);
    plan("dep = { version = '<2' }").fails(&["`reason` is missing"]);
    plan("deb = { version = '<2', reason = 'r' }").fails(&["does not depend on `deb`", "`dep`"]);
    plan("dep = { version = '>1', reason = 'too old' }").fails(&["too old"]);
    toy.run("plan --gfx gfx1151 dep").ok();
    plan("dep = { version = '>=1, <2', reason = 'r' }").ok();
    let archive = format!("sha256 = \"{}\"\nurls = [\"file:///a\"]", sha256(b""));
    toy.pin_text(
        "dep",
        &format!(
            "version = \"1\"\n{archive}\n[[sources.dep.alternatives]]\nversion = \"2\"\n{archive}"
        ),
    );
    toy.run("plan --gfx gfx1151").fails(&["not 2"]);
}

#[test]
fn a_mirror_is_written_by_hash_and_tried_first() {
    let toy = toy_with(&[]);
    let archive = tarball(&library(&[]));
    let origin = Server::serving(&archive);
    let hash = sha256(&archive);
    toy.pin("lib", &archive, &[origin.url("lib.tgz")]);
    let file = toy.folder.join("mirror").join(&hash);
    write(&file, "damaged");
    toy.run("fetch --mirror ../mirror").ok();
    assert_eq!(std::fs::read(&file).unwrap(), archive);

    let fetch = |mirror: &str, line: &str| {
        std::fs::remove_dir_all(&toy.cache).unwrap();
        toy.command(line).env("QUARRY_MIRROR", mirror).run()
    };
    let web = Server::serving(&archive);
    fetch("../mirror", "fetch --offline").ok();
    fetch(&web.url("sources/"), "fetch").ok();
    assert_eq!(
        (origin.requests().len(), &web.requests()[0].target),
        (1, &format!("/sources/{hash}"))
    );
    write(&file, "damaged");
    fetch("../mirror", "fetch --offline").fails(&["wrong contents"]);
    let run = fetch("../mirror", "fetch").ok();
    run.says(&[&origin.url("lib.tgz")]);
    fetch("ftp://127.0.0.1/", "fetch").fails(&["QUARRY_MIRROR"]);
}
