//! `plan --matrix`, and the script and the workflows that use it.

use super::Shared;
use crate::support::projects::data;
use crate::support::servers::{S3, tool};
use crate::support::{QUARRY, Runnable, Toy, diff, read};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A neutral `data`, with `left` and `right` on it for each target, and `top` on `left`.
fn toy() -> Toy {
    let toy = Toy::new().with_data();
    for side in ["left", "right"] {
        toy.component(
            side,
            "depends = [\"data\"]\nper-gfx = true\n[cmake]\n",
            &data(side, "s\n"),
        );
    }
    toy.component(
        "top",
        "depends = [\"left\"]\n[cmake]\n",
        &data("top", "t\n"),
    );
    toy
}

/// Such as `gfx90a left top`.
fn jobs(stages: &Value, stage: &str) -> Vec<String> {
    let job = |job: &Value| {
        format!(
            "{} {}",
            job["gfx"].as_str().unwrap(),
            job["components"].as_str().unwrap_or("sdk")
        )
    };
    let mut jobs: Vec<_> = stages[stage]["include"]
        .as_array()
        .unwrap()
        .iter()
        .map(job)
        .collect();
    jobs.sort();
    jobs
}

#[test]
fn neutral_components_are_in_one_job_and_the_others_fan_out() {
    let toy = toy();
    let stages = || {
        toy.run("plan --matrix --gfx gfx1151,gfx110X-all,GFX1151")
            .ok()
            .json()
    };
    assert_eq!(jobs(&stages(), "neutral"), ["gfx110X-all data"]);
    let fanned = [
        "GFX1151 left top",
        "GFX1151 right",
        "gfx110X-all left top",
        "gfx110X-all right",
    ];
    assert_eq!(jobs(&stages(), "per-gfx"), fanned);
    assert_eq!(jobs(&stages(), "sdks"), ["GFX1151 sdk", "gfx110X-all sdk"]);

    toy.series(
        "data",
        &[("two.patch #+gfx1151", &diff("data.txt", "one\n", "two\n"))],
    );
    assert_eq!(
        (
            jobs(&stages(), "neutral").len(),
            jobs(&stages(), "per-gfx").len()
        ),
        (0, 2)
    );
    toy.run("plan --matrix --gfx ,")
        .exits(2)
        .says(&["no GPU target"]);
}

#[test]
fn the_stages_of_a_nightly_build_each_component_once() {
    let shared = Shared::new(toy());
    let s3 = S3::start();
    let toy = &shared.toy;
    // Each job starts on a new machine.
    let nightly = |words: &str| {
        let machine = tempfile::tempdir().unwrap();
        let mut command = Command::new(repository().join("ci/nightly"));
        command
            .args(words.split(' '))
            .current_dir(&toy.root)
            .env_clear()
            .envs(s3.variables());
        command
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", machine.path())
            .env("QUARRY", QUARRY);
        command
            .env("QUARRY_REMOTE_CACHE", s3.url("cache"))
            .env("NIGHTLY_PUBLISH", s3.url("nightly"));
        command
            .env("NIGHTLY_KEY", read(toy.root.join("ci.key")))
            .env("NIGHTLY_OUT", machine.path().join("out"));
        command.run().ok()
    };
    let stages = nightly("plan gfx1151 gfx942:xnack-").json();
    let all = [jobs(&stages, "neutral"), jobs(&stages, "per-gfx")].concat();
    let builds: usize = all
        .iter()
        .map(|job| {
            nightly(&format!("build {job}"))
                .stderr
                .matches(": built in")
                .count()
        })
        .sum();
    // `left` comes out the same for both targets, so one build of `top` serves both.
    assert_eq!(builds, 6);

    shared.remove_sources();
    let stages = nightly("plan gfx1151 gfx942:xnack-").json();
    assert_eq!(
        ["neutral", "per-gfx", "sdks"].map(|stage| jobs(&stages, stage).len()),
        [0, 0, 2]
    );
    assert_eq!(
        nightly("all gfx1151 gfx942:xnack-")
            .stderr
            .matches("nothing to build")
            .count(),
        2
    );
    let install = format!(
        "install --from {} --gfx gfx942:xnack- --public-key ci.pub ../sdk",
        s3.url("nightly")
    );
    toy.command(&install).envs(s3.variables()).run().ok();
    toy.verify().ok();
}

#[test]
fn the_workflows_pass_actionlint() {
    let workflows = crate::support::find(&repository().join(".github/workflows"), ".yml");
    assert!(workflows.len() >= 2);
    Command::new(tool("actionlint")).args(workflows).run().ok();
}

/// `ci/nightly` with `program` for Quarry, and a remote cache in a folder.
fn nightly_script(toy: &Toy, program: &Path, words: &str) -> Command {
    let mut command = Command::new(repository().join("ci/nightly"));
    command
        .args(words.split(' '))
        .current_dir(&toy.root)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", toy.folder.join("home"))
        .env("QUARRY", program)
        .env("QUARRY_REMOTE_CACHE", toy.folder.join("builds"))
        .env("NIGHTLY_PUBLISH", toy.folder.join("site"))
        .env("NIGHTLY_KEY_FILE", "ci.key");
    command
}

#[test]
fn a_nightly_goes_on_after_a_failed_family_but_not_after_a_cancelled_one() {
    for (ending, code, families) in [("exit 1", 1, 2), ("kill -TERM $$", 143, 1)] {
        let toy = Toy::new();
        let program = toy.folder.join("stand-in");
        crate::support::write(&program, format!("#!/bin/sh\necho \"$3\"\n{ending}\n"));

        let run = nightly_script(&toy, &program, "all gfx1151 gfx942").run();
        assert_eq!(run.exits(code).stdout.lines().count(), families);
    }
}

#[test]
fn a_hosted_runner_is_given_no_llvm_to_build() {
    let toy = Toy::new();
    toy.recipe("llvm", "source = false\n[files]\n\"share/a\" = \"a\"\n");
    toy.write("components/llvm/a", "a");
    toy.run("keygen ci").ok();
    let run = |words, runner| {
        nightly_script(&toy, Path::new(QUARRY), words)
            .env("NIGHTLY_COMPILER", "source")
            .env("RUNNER_ENVIRONMENT", runner)
            .run()
    };

    run("plan gfx1151", "github-hosted").fails(&["six hours", "ci/nightly build gfx1151 llvm"]);
    run("plan gfx1151", "self-hosted").ok().prints(&["llvm"]);
    run("build gfx1151 llvm", "").ok();
    let stages = run("plan gfx1151", "github-hosted").ok().json();
    assert!(jobs(&stages, "neutral").is_empty());
}
