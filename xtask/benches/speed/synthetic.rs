//! The cases on roots that are made for them.

use crate::{Bench, measure, quarry, row};
use anyhow::{Context, Result};
use fs_err as fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const ROCBLAS: &str = r#"
[sources.rocblas]
version = "6.4.4"
sha256 = "bc374b57579fa8458132f73d9a152517af63b9f411a2176b72829f4a1d6021c1"
urls = [
    "https://github.com/ROCm/rocBLAS/archive/refs/tags/rocm-6.4.4.tar.gz",
    "apt:forky/source/rocblas=6.4.4-4",
]
"#;

/// A root whose default set is all of `recipes`.
fn root(bench: &Bench, recipes: &[(String, String)], pins: &str) -> Result<PathBuf> {
    let root = bench.fresh("toy")?;
    for folder in ["components", "manifests"] {
        fs::create_dir(root.join(folder))?;
    }
    for (name, recipe) in recipes {
        fs::write(root.join(format!("components/{name}.toml")), recipe)?;
    }
    let names: Vec<_> = recipes.iter().map(|(name, _)| name).collect();
    fs::write(
        root.join("manifests/toy.toml"),
        format!("version = \"1\"\nsets.default = {names:?}\n{pins}"),
    )?;
    Ok(root)
}

/// Checking and unpacking a large archive, against `sha256sum` and `tar`.
pub fn unpacking(bench: &Bench) -> Result<()> {
    let recipe = (
        "rocblas".to_owned(),
        "[copy]\n\"README.md\" = \"share/README.md\"".to_owned(),
    );
    let root = root(bench, &[recipe], ROCBLAS)?;
    let cache = bench.fresh("toy-cache")?;
    let fetched = measure::run(&mut quarry(&root, &cache, "fetch --json"))?;
    let fetched: serde_json::Value = serde_json::from_str(&fetched.stdout)?;
    let archive = fetched["sources"][0]["path"]
        .as_str()
        .context("`fetch` named no file")?;

    let mut peak = 0;
    let mut times = Vec::new();
    for _ in 0..3 {
        fs::remove_dir_all(cache.join("store-v1")).ok();
        let (run, load) = measure::watch(
            &mut quarry(&root, &cache, "build --gfx gfx1151"),
            Duration::from_millis(20),
        )?;
        peak = peak.max(load.peak_megabytes);
        times.push(run.seconds);
    }
    times.sort_by(f64::total_cmp);
    let theirs = measure::median(3, || {
        let mut command = Command::new("sh");
        command
            .args(["-c", "sha256sum \"$0\" && tar xzf \"$0\"", archive])
            .current_dir(bench.fresh("tar")?);
        Ok(command)
    })?;
    bench.fresh("tar")?;
    row(
        "Checking and unpacking rocBLAS",
        format!("{:.1} s, {peak} MB of memory", times[1]),
        format!("`sha256sum` and `tar xzf`: {theirs:.1} s"),
    );
    Ok(())
}

/// Planning roots with very many components.
pub fn planning(bench: &Bench) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let pin = format!(
        "[sources.all]\nversion = \"1\"\nsha256 = \"{}\"\nurls = [\"file:///none\"]",
        "0".repeat(64)
    );
    for count in [1_000, 10_000] {
        let recipe = |index: usize| {
            let depends: Vec<_> = (0..index.min(3))
                .map(|_| format!("c{}", random.usize(..index)))
                .collect();
            (
                format!("c{index}"),
                format!("source = \"all\"\ndepends = {depends:?}\n[cmake]"),
            )
        };
        let root = root(bench, &Vec::from_iter((0..count).map(recipe)), &pin)?;
        let cache = bench.fresh("toy-cache")?;
        let seconds =
            measure::median(5, || Ok(quarry(&root, &cache, "plan --json --gfx gfx1151")))?;
        row(
            &format!("Planning {count} components"),
            format!("{seconds:.2} s"),
            String::new(),
        );
    }
    Ok(())
}

/// How well several components share one job budget.
pub fn jobs(bench: &Bench) -> Result<()> {
    let place = bench.fresh("steps")?;
    let notes = place.join("notes");
    fs::write(
        place.join("step"),
        "echo 1 >>\"$NOTES\"; sleep 1; echo -1 >>\"$NOTES\"\n",
    )?;
    let steps: String = (0..8)
        .map(|step| format!("add_custom_target(s{step} ALL sh ${{CMAKE_SOURCE_DIR}}/step)\n"))
        .collect();
    fs::write(
        place.join("CMakeLists.txt"),
        format!("cmake_minimum_required(VERSION 3.21)\nproject(toy NONE)\n{steps}"),
    )?;
    measure::run(
        Command::new("tar")
            .args(["czf", "steps.tar.gz", "step", "CMakeLists.txt"])
            .current_dir(&place),
    )?;
    let hash = measure::run(
        Command::new("sha256sum")
            .arg("steps.tar.gz")
            .current_dir(&place),
    )?
    .stdout;
    let url = url::Url::from_file_path(place.join("steps.tar.gz"))
        .ok()
        .context("the path is not absolute")?;
    let pin = format!(
        "[sources.steps]\nversion = \"1\"\nsha256 = \"{}\"\nurls = [\"{url}\"]",
        &hash[..64]
    );
    let recipe = format!(
        "source = \"steps\"\nenv.NOTES = {}\n[cmake]",
        serde_json::to_string(&notes)?
    );
    let root = root(
        bench,
        &["a", "b", "c"].map(|name| (name.to_owned(), recipe.clone())),
        &pin,
    )?;

    // The steps write to one file, which no sandbox would allow.
    let line = "build --gfx gfx1151 -j 4 --sandbox off";
    let run = measure::run(&mut quarry(&root, &bench.fresh("toy-cache")?, line))?;
    let result = format!(
        "{:.1} s, at most {} at once",
        run.seconds,
        most_at_once(&notes)?
    );
    row(
        "24 one-second steps in 3 components at `-j 4`",
        result,
        String::new(),
    );
    Ok(())
}

fn most_at_once(notes: &Path) -> Result<i32> {
    let changes = fs::read_to_string(notes)?
        .lines()
        .map(str::parse)
        .collect::<Result<Vec<i32>, _>>()?;

    let mut running = 0;
    let mut most = 0;
    for change in changes {
        running += change;
        most = most.max(running);
    }
    Ok(most)
}
