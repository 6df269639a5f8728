//! The cases on the real default set.

use crate::measure::{self, Load, Run};
use crate::{Bench, baseline, quarry, row};
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// With the machine's tools, since the baseline repeats their commands outside the sandbox.
const BUILD: &str = "build --json --gfx gfx1151 --compiler host";
const INTERVAL: Duration = Duration::from_millis(500);

/// The components of a result of `plan` or `build` that have none of `actions`.
pub fn other_than(run: &Run, actions: &[&str]) -> Result<Vec<String>> {
    let result: serde_json::Value = serde_json::from_str(&run.stdout)?;
    let all = result["components"]
        .as_array()
        .context("the result lists no components")?
        .iter();
    let wanted =
        all.filter(|component| actions.iter().all(|action| component["action"] != *action));
    Ok(wanted
        .filter_map(|component| Some(component["name"].as_str()?.to_owned()))
        .collect())
}

fn super_build(folder: &Path) -> Result<Command> {
    let mut command = Command::new("ninja");
    command
        .arg(format!("-j{}", std::thread::available_parallelism()?))
        .current_dir(folder.join("super"));
    Ok(command)
}

/// A build from an empty cache, against the baseline's.
pub fn cold(bench: &Bench) -> Result<()> {
    let describe = |(run, load): &(Run, Load)| {
        let Load {
            busy,
            most_compilers,
            ..
        } = load;
        format!(
            "{:.0} s, cores {busy:.1}% busy, at most {most_compilers} compilers",
            run.seconds
        )
    };
    let root = bench.checkout("root")?;
    let cache = bench.fresh("cache")?;
    measure::run(&mut quarry(&root, &cache, "fetch --compiler host"))?;
    // Both sides start with the toolchain in place.
    measure::run(quarry(&root, &cache, BUILD).args(["--no-sdk", "ninja", "llvm"]))?;
    let ours = measure::watch(&mut quarry(&root, &cache, BUILD), INTERVAL)?;
    fs::write(
        bench.folder.join("cold-seconds"),
        ours.0.seconds.to_string(),
    )?;
    eprintln!("{}{}", ours.0.stderr, describe(&ours));

    let folder = bench.fresh("baseline")?;
    baseline::write(&folder, &cache, &other_than(&ours.0, &["cached"])?)?;
    measure::run(
        Command::new("cmake")
            .args(["-G", "Ninja", "-B", "super"])
            .current_dir(&folder),
    )?;
    let theirs = measure::watch(&mut super_build(&folder)?, INTERVAL)?;
    row(
        "Cold build",
        describe(&ours),
        format!("Baseline: {}", describe(&theirs)),
    );
    Ok(())
}

/// The root and the cache that `cold` left, and its time in seconds.
fn after_cold(bench: &Bench) -> Result<(PathBuf, PathBuf, f64)> {
    let seconds = fs::read_to_string(bench.folder.join("cold-seconds"))
        .context("run the case `cold` first")?;
    Ok((
        bench.folder.join("root"),
        bench.folder.join("cache"),
        seconds.parse()?,
    ))
}

/// Builds that have little or nothing to do.
pub fn warm(bench: &Bench) -> Result<()> {
    let (root, cache, cold_seconds) = after_cold(bench)?;
    let baseline = bench.folder.join("baseline");
    let ours = measure::median(11, || Ok(quarry(&root, &cache, BUILD)))?;
    let theirs = measure::median(5, || super_build(&baseline))?;
    row(
        "Nothing changed",
        format!("{ours:.3} s; {:.1}%", 100.0 * ours / theirs),
        format!("Baseline: {theirs:.3} s"),
    );

    let plan = measure::run(&mut quarry(
        &root,
        &cache,
        "plan --json --gfx gfx942:xnack- --compiler host",
    ))?;
    row(
        "A second GPU",
        format!("to build: {}", other_than(&plan, &["cached"])?.join(", ")),
        String::new(),
    );

    let fresh = measure::median(3, || Ok(quarry(&bench.checkout("fresh")?, &cache, BUILD)))?;
    let share = 100.0 * fresh / cold_seconds;
    row(
        "A fresh checkout, warm cache",
        format!("{fresh:.2} s, {share:.2}% of the cold build"),
        String::new(),
    );
    Ok(())
}

/// Packing the SDK, against `tar czf`.
pub fn packing(bench: &Bench) -> Result<()> {
    let (root, cache, _) = after_cold(bench)?;
    let out = bench.fresh("dist")?;
    let dist =
        measure::run(quarry(&root, &cache, "dist --gfx gfx1151 --compiler host --out").arg(&out))?;
    // `dist` also verifies, so the packing's own time is taken from what it says.
    let said = dist.stderr.lines().find(|line| line.starts_with("packed "));
    let took = said
        .and_then(|line| line.rsplit_once(" in "))
        .context("`dist` did not say that it packed")?
        .1;
    let ours = PathBuf::from(dist.stdout.lines().last().unwrap_or_default());
    let theirs = out.join("tar.tar.gz");
    ensure!(ours.is_file(), "`dist` did not print its tarball");
    let tar = measure::run(
        Command::new("tar")
            .arg("czf")
            .arg(&theirs)
            .arg("sdk-gfx1151")
            .current_dir(root.join("out")),
    )?;
    let megabytes = |path: &Path| fs::metadata(path).map(|metadata| metadata.len() as f64 / 1e6);
    row(
        "Packing the SDK",
        format!("{took}, {:.1} MB", megabytes(&ours)?),
        format!(
            "`tar czf`: {:.1} s, {:.1} MB",
            tar.seconds,
            megabytes(&theirs)?
        ),
    );
    Ok(())
}
