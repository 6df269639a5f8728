//! Installing toy conda packages, whole or not at all.

use super::{BUILT_FOR, conda_package, locked};
use crate::support::server::{Server, respond_partly};
use crate::support::{Runnable, Toy, find, read, sha256, write};
use serde_json::json;

fn kit() -> Vec<u8> {
    conda_package(&[
        ("share/text", "at PREFIX/lib"),
        ("share/binary", "PREFIX/lib\0after"),
    ])
}

fn toy() -> Toy {
    let toy = Toy::new();
    let line = locked("kit", &kit(), &toy.host_file(&kit()));
    toy.with_kit(&[line])
}

#[test]
fn a_component_is_taken_from_relocated_packages_and_lists_only_those_that_it_ships() {
    let toy = toy();
    assert_eq!(toy.plan().component("kit")["version"], "2.5");
    assert_eq!(toy.installed_environments(), 0, "planning installs nothing");

    toy.build("--sandbox require")
        .ok()
        .says(&["installing the pinned tools: 2 packages"]);
    assert_eq!(
        read(toy.sdk.join("lib/kit/share/text")),
        "at /quarry/pinned/tools/lib"
    );
    let binary = read(toy.sdk.join("lib/kit/share/binary"));
    assert!(binary.starts_with("/quarry/pinned/tools/lib\0") && binary.ends_with("\0after"));
    assert_eq!(binary.len(), BUILT_FOR.len() + "/lib\0after".len());
    assert_eq!(
        read(toy.sdk.join("share/licenses/kit/kit/LICENSE")),
        "the licence"
    );

    toy.run("dist --gfx gfx1151 --out ../dist").ok();
    let bill: serde_json::Value =
        serde_json::from_str(&read(&find(&toy.folder.join("dist"), ".spdx.json")[0])).unwrap();
    let is_bundled =
        |package: &&serde_json::Value| package["SPDXID"].as_str().unwrap().contains("Bundled");
    let bundled: Vec<_> = bill["packages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_bundled)
        .collect();
    assert_eq!(bundled.len(), 1, "{bill}");
    assert_eq!(
        (&bundled[0]["name"], &bundled[0]["licenseDeclared"]),
        (&json!("kit"), &json!("MIT"))
    );
    assert_eq!(bundled[0]["checksums"][0]["checksumValue"], sha256(&kit()));
}

#[test]
fn another_package_gives_another_key_and_a_cached_build_needs_no_toolchain() {
    let toy = toy();
    toy.build("").ok();
    std::fs::remove_dir_all(toy.cache.join("toolchain-v1")).unwrap();
    assert_eq!(toy.build("").ok().actions(), "kit:cached");
    assert_eq!(toy.installed_environments(), 0);

    let newer = conda_package(&[("share/text", "newer")]);
    toy.lock(&[locked("kit", &newer, &toy.host_file(&newer))]);
    assert_eq!(
        toy.build("").ok().reason("kit"),
        "pinned environment tools changed"
    );
    assert_eq!(read(toy.sdk.join("lib/kit/share/text")), "newer");
}

#[test]
fn an_emptied_file_keeps_its_name_and_changes_the_key() {
    let toy = toy();
    toy.build("").ok();
    toy.extend_manifest("empty = [\"share/binary\"]\n");
    assert_eq!(toy.build("").ok().actions(), "kit:built");
    assert_eq!(read(toy.sdk.join("lib/kit/share/binary")), "");
    assert_ne!(read(toy.sdk.join("lib/kit/share/text")), "");
}

#[test]
fn strip_changes_the_key_and_a_failure_of_it_names_the_file() {
    let toy = toy();
    toy.build("").ok();
    toy.extend_manifest("strip = [\"share/binary\"]\n");
    toy.build("")
        .fails(&["cannot strip share/binary", "bin/strip"]);
    assert_eq!(toy.installed_environments(), 1);
}

#[test]
fn a_machine_without_a_sandbox_takes_sandboxed_builds_but_not_the_other_way_round() {
    let sandboxed_first = toy();
    sandboxed_first.build("--sandbox require").ok();
    assert_eq!(
        sandboxed_first.build("--sandbox off").ok().actions(),
        "kit:cached"
    );

    let toy = toy();
    toy.build("--sandbox off").ok();
    assert!(read(toy.sdk.join("lib/kit/share/text")).contains(toy.cache.to_str().unwrap()));
    assert_eq!(toy.build("--sandbox require").ok().actions(), "kit:built");
}

#[test]
fn the_toolchain_is_mirrored_and_works_offline() {
    let toy = toy();
    toy.run("fetch --mirror ../mirror").ok();
    std::fs::remove_dir_all(toy.folder.join("archives")).unwrap();
    std::fs::remove_dir_all(&toy.cache).unwrap();
    toy.build("--offline").fails(&["--offline forbids"]);
    toy.build_command(&[], "--offline")
        .env("QUARRY_MIRROR", toy.folder.join("mirror"))
        .run()
        .ok();
}

#[test]
fn an_edited_toolchain_is_unpacked_again_unless_in_use_and_gc_removes_it() {
    let toy = toy();
    toy.build("").ok();
    write(
        &find(&toy.cache.join("toolchain-v1"), "share/text")[0],
        "edited",
    );
    let entry = std::fs::read_dir(toy.cache.join("toolchain-v1/tools"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let in_use = std::fs::File::open(&entry).unwrap();
    in_use.lock_shared().unwrap();
    toy.build("--check")
        .fails(&["were changed, and a run is using them"]);
    assert_eq!(read(entry.join("files/share/text")), "edited");

    // Dropping the file would not do: a child that another test is starting may hold it too.
    in_use.unlock().unwrap();
    toy.build("--check")
        .ok()
        .says(&["was changed; unpacking it again", "identical"]);

    toy.run("cache gc --max-age 0s").ok();
    assert_eq!(toy.installed_environments(), 0);
}

#[test]
fn a_bad_package_is_named_and_leaves_nothing_installed() {
    let package = kit();
    let wrong_bytes = Server::serving(b"something else");
    let whole = package.clone();
    let cut = Server::start(move |_, stream| respond_partly(stream, "200 OK", "", &whole, 100));
    let escaping = conda_package(&[]);
    let truncated = &package[..package.len() - 30];
    let host = Toy::new();
    for (line, cause) in [
        (
            locked("kit", &package, &wrong_bytes.url("kit.conda")),
            sha256(b"something else"),
        ),
        (
            locked("kit", &package, &cut.url("kit.conda")),
            "cannot fetch kit.conda".to_owned(),
        ),
        (
            locked("kit", truncated, &host.host_file(truncated)),
            "cannot unpack".to_owned(),
        ),
        (
            locked("../kit", &escaping, &host.host_file(&escaping)),
            "cannot name a package".to_owned(),
        ),
    ] {
        let toy = Toy::new().with_kit(&[line]);
        toy.build("").fails(&[&cause]);
        assert_eq!(toy.installed_environments(), 0, "{cause}");
        assert!(!toy.sdk.exists());
    }
}

#[test]
fn a_full_disk_is_named_before_or_while_unpacking_and_leaves_nothing_installed() {
    // It packs so well that no estimate from its size can foresee the trouble.
    let package = conda_package(&[("share/big", &"x".repeat(8 << 20))]);
    let toy = Toy::new();
    let line = locked("kit", &package, &toy.host_file(&package));
    let toy = toy.with_kit(std::slice::from_ref(&line));
    std::fs::create_dir(&toy.cache).unwrap();
    let script = "mount -t tmpfs -o size=4M none ../cache; ! \"$0\" \"$@\" && ! find ../cache -name big | grep .";
    let on_a_small_disk = || {
        toy.build_command(&["unshare", "-Urm", "sh", "-c", script], "")
            .run()
            .ok()
    };
    on_a_small_disk().says(&["the disk is full"]);

    toy.lock(&[line.replace(&format!("size = {}", package.len()), "size = 9000000")]);
    on_a_small_disk().says(&["the pinned toolchain needs about 60."]);
}

#[test]
fn a_machine_that_cannot_run_the_toolchain_is_refused_before_any_download() {
    for (program, script, cause) in [
        ("uname", "echo aarch64", "this machine is aarch64"),
        (
            "getconf",
            "echo 'getconf: GNU_LIBC_VERSION: unknown variable' >&2; exit 1",
            "such as musl",
        ),
        ("getconf", "echo glibc 2.17", "this machine has glibc 2.17"),
    ] {
        let toy = toy();
        write(
            &toy.folder.join("bin").join(program),
            format!("#!/bin/sh\n{script}\n"),
        );
        let path = format!("{}/bin:/usr/bin:/bin", toy.folder.display());
        toy.build_command(&[], "")
            .env("PATH", path)
            .run()
            .fails(&["needs x86-64 Linux with glibc 2.28", cause]);
        assert!(!toy.cache.join("downloads-v1").exists());
    }
}

#[test]
fn mistakes_in_the_manifest_point_at_their_line() {
    let toy = toy();
    let manifest = read(toy.root.join("manifests/toy.toml"));
    toy.write(
        "manifests/toy.toml",
        manifest.replace("packages = [\"kit\"]", "packages = [\"kit\", \"more\"]"),
    );
    toy.build("").fails(&[
        "does not match the packages of `tools`",
        "toy.toml:",
        "quarry pin --toolchain",
    ]);
    toy.write(
        "manifests/toy.toml",
        manifest.replace("environments.tools", "environments.tool"),
    );
    toy.build("")
        .fails(&["has no environment `tools`", "toy.toml:"]);

    let without = Toy::new().with_data();
    without
        .build("--compiler pinned")
        .exits(2)
        .says(&["has no pinned toolchain", "--compiler host"]);
}
