//! The README's command on a new checkout with an empty cache, against the last release's.

use crate::measure::{self, Run};
use crate::{Bench, GFX, emptied, mebibytes, row};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

const LAST_RELEASE: &str = "e1df934";

struct Outcome {
    compile: Run,
    build: Run,
    sdk: PathBuf,
}

/// Runs the command with the files of `commit`. Crates are downloaded before the clock starts.
fn first_command(bench: &Bench, commit: &str, cache: &Path) -> Result<Outcome> {
    let root = bench.fresh(commit)?;
    let archive = root.with_extension("tar");
    let mut git = Command::new("git");
    git.args(["archive", commit, "--output"]).arg(&archive);
    measure::run(git.current_dir(crate::repository()))?;
    measure::run(
        Command::new("tar")
            .arg("xf")
            .arg(archive)
            .current_dir(&root),
    )?;

    let cargo = |line: &str| {
        let mut cargo = Command::new("cargo");
        cargo.args(line.split(' ')).current_dir(&root);
        cargo.env("QUARRY_CACHE", cache);
        cargo.env("CARGO_TARGET_DIR", root.join("target"));
        measure::run(cargo.env_remove("QUARRY_REMOTE_CACHE"))
    };
    cargo("fetch --locked")?;
    let compile = cargo("xtask --version")?;
    let build = cargo(&format!("xtask build --gfx {GFX}"))?;
    eprintln!("{commit}: {compile}, then {build}");
    Ok(Outcome {
        compile,
        build,
        sdk: root.join(format!("out/sdk-{GFX}")),
    })
}

/// Times the last commit, and leaves its cache to the other cases.
pub fn compare(bench: &Bench) -> Result<()> {
    let caches = [emptied(bench.cache())?, bench.fresh("old-cache")?];
    let new = first_command(bench, "HEAD", &caches[0])?;
    let old = first_command(bench, LAST_RELEASE, &caches[1])?;

    let report = |case: &str, unit: &str, [new, old]: [f64; 2]| {
        let ours = format!("{new:.0} {unit}; {:.2}", new / old);
        row(case, ours, format!("The last release: {old:.0} {unit}"));
    };
    let compiling = |it: &Outcome| it.compile.cpu_seconds;
    let all = |it: &Outcome| it.compile.cpu_seconds + it.build.cpu_seconds;
    report("Compiling Quarry", "s of CPU", [&new, &old].map(compiling));
    report("The README's command", "s of CPU", [&new, &old].map(all));
    report(
        "The SDK",
        "MiB",
        [mebibytes(&new.sdk)?, mebibytes(&old.sdk)?],
    );
    let sizes = [mebibytes(&caches[0])?, mebibytes(&caches[1])?];
    report("The cache", "MiB", sizes);
    Ok(())
}
