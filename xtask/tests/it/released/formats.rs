//! Each released format opens whole: all that was stored in it can still be used.

use super::{SELECTION, Samples, sample_file};
use crate::support::{Run, Runnable, read, snapshot, write};
use serde_json::{Value, json};

/// That release reused build folders, so its builds are not trusted.
const ALL_BUILT: &str = "app:built bundle:built compiler:built greet:built notes:built \
    with-autotools:built with-meson:built";
const SDK_NAME: &str = "rocm-sdk-1.0-gfx1151-linux-x86_64-20250101";

/// Such as `a.patch:applies b.patch:blocked`, from one field of each patch in a command's JSON.
#[track_caller]
fn patches(run: &Run, field: &str) -> String {
    let mut pairs = Vec::new();
    for patch in run.json()["patches"].as_array().unwrap() {
        pairs.push(format!("{}:{}", patch["name"], patch[field]).replace('"', ""));
    }
    pairs.join(" ")
}

/// Asserts that the SDK in `folder` has the files of the sample SDK, and that it works.
#[track_caller]
fn assert_is_sample_sdk(samples: &Samples, folder: &str) {
    let manifest = |folder: &str| -> Value {
        let path = samples.path(folder).join("share/quarry/manifest.json");
        serde_json::from_str(&read(path)).unwrap()
    };
    // Quarry writes `env.sh` and the manifest itself, so a later release may write them otherwise.
    for part in [
        "bin",
        "lib",
        "share/notes.txt",
        "share/by-cmake.txt",
        "share/by-make.txt",
        "share/by-meson.txt",
    ] {
        assert_eq!(
            snapshot(&samples.path(folder).join(part)),
            snapshot(&samples.path("sdk").join(part)),
            "{part}"
        );
    }
    for field in ["release", "version", "targets"] {
        assert_eq!(manifest(folder)[field], manifest("sdk")[field]);
    }
    samples.run(&format!("verify ../{folder}")).ok();
}

#[test]
fn a_root_and_its_series_mean_what_they_did() {
    let samples = Samples::unpack(&[]);
    assert_eq!(
        patches(&samples.run("patch list --json").ok(), "guards"),
        "first.patch:[] second.patch:[] more/third.patch:[gfx1151,old-all] \
         fourth.patch:[gfx1151] fifth.patch:[gfx1151] old.patch:[gfx803]"
    );
    samples.run("patch check --offline").ok();

    samples
        .run("build notes --gfx gfx803 --offline --out ../old")
        .ok();
    let notes = read(samples.path("old/share/notes.txt"));
    let changed: Vec<&str> = notes
        .lines()
        .filter(|line| !line.starts_with("line "))
        .collect();
    assert_eq!(changed, ["first", "second", "third", "old"]);

    samples
        .run("plan notes --gfx gfx803,gfx1151")
        .fails(&["exclusive to gfx803"]);
    samples
        .run("plan app --gfx gfx803")
        .fails(&["it is too old"]);
    samples
        .run("targets MI210")
        .ok()
        .prints(&["gfx90a", "sramecc, xnack", "old-all"]);
}

#[test]
fn the_matrix_has_the_jobs_that_it_had() {
    // The order of a stage's jobs and their names are for display.
    let jobs = |matrix: &Value, stage: &str| {
        let mut jobs = Vec::new();
        for job in matrix[stage]["include"].as_array().unwrap() {
            assert!(job["name"].is_string());
            let components = job["components"].as_str().unwrap_or_default();
            let mut components: Vec<&str> = components.split(' ').collect();
            components.sort();
            jobs.push(format!("{}: {components:?}", job["gfx"]));
        }
        jobs.sort();
        jobs
    };
    let released: Value = serde_json::from_str(&read(sample_file("matrix.json"))).unwrap();
    let present = Samples::unpack(&[])
        .run(&format!("plan --matrix {SELECTION}"))
        .ok()
        .json();

    assert_eq!(present["format"], released["format"]);
    for stage in ["neutral", "per-gfx", "sdks"] {
        assert_eq!(jobs(&present, stage), jobs(&released, stage), "{stage}");
    }
}

#[test]
fn an_open_tree_is_built_from_and_saved() {
    let samples = Samples::unpack(&["editing"]);
    samples
        .run(&format!(
            "--root ../editing build notes {SELECTION} --out ../edited"
        ))
        .ok();
    assert!(read(samples.path("edited/share/notes.txt")).ends_with("unsaved\n"));

    let saved = samples
        .run("--root ../editing patch save notes --offline --json")
        .ok();
    assert_eq!(
        patches(&saved, "action"),
        "first.patch:unchanged second.patch:unchanged more/third.patch:unchanged \
         fourth.patch:unchanged fifth.patch:unchanged 0001-change-line-60.patch:added"
    );
    assert_eq!(
        read(samples.path("editing/patches/notes/series")),
        read(samples.path("root/patches/notes/series")) + "0001-change-line-60.patch\n"
    );
    assert!(!samples.path("editing/edit").exists());
}

#[test]
fn a_stopped_rebase_is_finished() {
    let samples = Samples::unpack(&["rebasing"]);
    let resume = "--root ../rebasing patch rebase notes --offline --continue --json";
    samples
        .run(resume)
        .fails(&["notes.txt still has conflict markers"]);

    // The patch's side of the conflict lies between the last two markers.
    let file = samples.path("rebasing/edit/notes/source/notes.txt");
    let text = read(&file);
    let (above, _) = text.split_once("<<<<<<< ").unwrap();
    let (_, last_marker) = text.split_once(">>>>>>> ").unwrap();
    let (_, below) = last_marker.split_once('\n').unwrap();
    write(&file, format!("{above}fifth\n{below}"));

    assert_eq!(
        patches(&samples.run(resume).ok(), "action"),
        "first.patch:unchanged second.patch:upstream more/third.patch:updated \
         fourth.patch:skipped fifth.patch:updated old.patch:unchanged"
    );
    samples.run("--root ../rebasing patch check --offline").ok();
}

#[test]
fn a_cache_gives_its_downloads_and_logs_and_is_cleaned_up() {
    let samples = Samples::unpack(&["cache", "sdk"]);
    std::fs::remove_dir_all(samples.path("mirror")).unwrap();
    samples.run("log app").ok().prints(&["# app 2.0"]);
    let build = samples
        .run(&format!("build --json {SELECTION} --out ../new"))
        .ok();
    assert_eq!(build.actions(), ALL_BUILT);
    assert_is_sample_sdk(&samples, "new");

    // With the mirror gone, the source of this can come only from the cache.
    let build = samples
        .run("build notes --json --gfx gfx803 --offline --no-sdk")
        .ok();
    assert_eq!(build.actions(), "notes:built");

    samples.run("cache gc --max-size 0").ok();
    assert_eq!(samples.run("cache info --json").ok().json()["bytes"], 0);
}

#[test]
fn a_remote_cache_is_filled_anew_and_then_gives_every_build_to_the_same_host_and_to_another() {
    for is_same_host in [true, false] {
        let samples = Samples::unpack(&["remote", "keys", "sdk"]);
        let line = format!(
            "build --json {SELECTION} --out ../new --remote-cache ../remote --public-key ../sample.pub"
        );
        samples.fetch_greet("--cache ../first");
        let push = samples.run(&format!(
            "{line} --push --sign-key ../sample.key --cache ../first"
        ));
        assert_eq!(push.ok().actions(), ALL_BUILT);

        std::fs::remove_dir_all(samples.path("mirror")).unwrap();
        let mut command = samples.command(&line);
        if !is_same_host {
            std::fs::remove_dir_all(samples.path("tools")).unwrap();
            std::fs::remove_dir_all(samples.path("compiler")).unwrap();
            command
                .env_remove("QUARRY_HOST_COMPILER")
                .arg("--accept-remote-host");
        }

        let build = command.run().ok();
        assert_eq!(
            build.actions(),
            ALL_BUILT.replace("built", "cached"),
            "{}",
            build.stderr
        );
        assert_is_sample_sdk(&samples, "new");
    }
}

#[test]
fn an_sdk_is_verified_compared_and_replaced() {
    let samples = Samples::unpack(&["sdk", "site", "cache"]);
    samples.run("verify ../sdk").ok().prints(&["hello starts"]);
    for extension in ["tar.zst", "tar.gz"] {
        samples
            .run(&format!("diff ../sdk ../site/{SDK_NAME}.{extension}"))
            .ok()
            .prints(&["no differences"]);
    }

    samples
        .run(&format!("build bundle {SELECTION} --out ../sdk"))
        .ok();
    assert!(!samples.path("sdk/share/notes.txt").exists());
    assert_eq!(samples.toy.output_of("bin/hello"), "hello");
}

#[test]
fn a_signed_index_is_installed_from_and_added_to_with_its_key() {
    let samples = Samples::unpack(&["site", "keys", "sdk", "cache"]);
    let install = |rest: &str| {
        samples
            .run(&format!(
                "install --json --from ../site --gfx gfx1151 --public-key ../sample.pub {rest}"
            ))
            .ok()
            .json()
    };
    let index =
        || -> Value { serde_json::from_str(&read(samples.path("site/index.json"))).unwrap() };
    let released_entry = index()["sdks"][0].clone();

    assert_eq!(install("../installed")["signature-checked"], true);
    let mut installed = snapshot(&samples.path("installed"));
    installed.retain(|path, _| !path.starts_with(".quarry"));
    assert_eq!(installed, snapshot(&samples.path("sdk")));
    assert_eq!(install("../sdk")["action"], "unchanged");
    install("--runtime ../runtime");
    assert!(samples.path("runtime/lib/libgreet.so.1").is_file());

    samples
        .run(&format!(
            "dist {SELECTION} --out ../site --date 20250102 --sign-key ../sample.key"
        ))
        .ok();
    assert_eq!(install("../installed")["date"], json!("2025-01-02"));
    assert_eq!(index()["sdks"][1], released_entry);
}

#[test]
fn a_sites_sources_serve_as_a_mirror() {
    let samples = Samples::unpack(&["site"]);
    let mirror = samples.path("site/sources");
    let fetch = |line: &str| samples.command(line).env("QUARRY_MIRROR", &mirror).run();
    // project's archive is also an alternative for greet, which would take it if it came first.
    fetch("fetch --offline greet").ok().says(&["fetched greet"]);
    fetch("fetch --offline")
        .ok()
        .says(&["fetched notes", "fetched project"]);
}
