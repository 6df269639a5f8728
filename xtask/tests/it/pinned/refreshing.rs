//! `pin --toolchain`, with the real micromamba on a channel of toy packages.

use super::conda_package;
use crate::support::{Run, Runnable, Toy, read, sha256, write};
use serde_json::json;

/// Makes the channel offer these versions of `kit`, which needs `patchelf`.
fn offer(toy: &Toy, versions: &[&str]) {
    let channel = toy.folder.join("channels/conda-forge");
    let mut records = json!({});
    let mut add = |name: &str, version: &str, depends: &[&str], package: Vec<u8>| {
        let file = format!("{name}-{version}-0.conda");
        write(&channel.join("linux-64").join(&file), &package);
        records[file] = json!({
            "name": name, "version": version, "build": "0", "build_number": 0, "subdir": "linux-64",
            "depends": depends, "license": "MIT", "sha256": sha256(&package), "size": package.len(),
        });
    };
    add(
        "patchelf",
        "1",
        &[],
        conda_package(&[("bin/patchelf", "#!/bin/sh\n")]),
    );
    for version in versions {
        add(
            "kit",
            version,
            &["patchelf"],
            conda_package(&[("share/text", version)]),
        );
    }
    for (subdir, records) in [("linux-64", records), ("noarch", json!({}))] {
        let index =
            json!({ "info": { "subdir": subdir }, "packages": {}, "packages.conda": records });
        write(
            &channel.join(subdir).join("repodata.json"),
            index.to_string(),
        );
    }
}

fn run(toy: &Toy, line: &str) -> Run {
    let mut command = toy.command(line);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    let mirror = format!("file://{}/channels/conda-forge", toy.folder.display());
    write(
        &toy.folder.join("home/.mambarc"),
        format!("mirrored_channels:\n  conda-forge:\n    - {mirror}\n"),
    );
    command.run()
}

#[test]
#[ignore = "needs micromamba"]
fn the_lock_file_follows_the_channel_and_changes_only_when_all_is_there() {
    let toy = Toy::new().with_kit(&[]);
    let lock = toy.root.join("manifests/toy.lock");
    std::fs::remove_file(&lock).unwrap();
    offer(&toy, &[]);
    run(&toy, "pin --toolchain").fails(&["found no packages for `tools`", "kit", "toy.toml:"]);

    offer(&toy, &["1.0"]);
    run(&toy, "pin --toolchain")
        .ok()
        .prints(&["tools: none -> kit-1.0-0.conda"]);
    let first = read(&lock);
    assert!(
        first.contains("conda:linux-64/patchelf-1-0.conda") && !first.contains("file:"),
        "{first}"
    );

    offer(&toy, &["1.0", "2.0"]);
    write(
        &toy.folder
            .join("channels/conda-forge/linux-64/kit-2.0-0.conda"),
        "damaged",
    );
    run(&toy, "pin --toolchain").fails(&["kit-2.0-0.conda"]);
    assert_eq!(read(&lock), first);

    offer(&toy, &["1.0", "2.0"]);
    let changes = run(&toy, "pin --toolchain --json").ok().json()["changes"].clone();
    assert_eq!(
        changes,
        json!([{ "environment": "tools", "name": "kit", "from": "kit-1.0-0.conda", "to": "kit-2.0-0.conda" }])
    );
    run(&toy, "build --gfx gfx1151 --out ../sdk").ok();
    assert_eq!(read(toy.sdk.join("lib/kit/share/text")), "2.0");
}
