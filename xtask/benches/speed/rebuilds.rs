//! What a change costs, on the real HIP runtime, device libraries and rocRAND, with the pinned toolchain.

use crate::{Bench, measure, quarry, remove, row};
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ONE_GPU: &str = "gfx1100";
const THREE_GPUS: &str = "gfx950,gfx1153,gfx1201";
const TWO_OF_THEM: &str = "gfx1100,gfx1201";

const RUNTIME_SOURCE: &str = "hipamd/src/hip_context.cpp";
const RUNTIME_PROJECT: &str = "hipamd/src/CMakeLists.txt";
/// A line in the body of an exported function.
const RUNTIME_LINE: &str = "  if (flags != 0) {";
const LIBRARY_SOURCE: &str = "device-libs/ocml/src/hypotF.cl";
const GENERATOR_SOURCE: &str = "library/src/rng/generator_type_scrambled_sobol32.cpp";

/// One component in a copy of the recipes.
struct Subject {
    name: &'static str,
    root: PathBuf,
    cache: PathBuf,
}

/// A timed build.
struct Built {
    seconds: f64,
    /// The compiles that did not come from the cache.
    compiled: Vec<String>,
}

impl Built {
    fn describe(&self) -> String {
        let names = self.compiled.iter();
        let names: Vec<_> = names.filter_map(|name| name.rsplit('/').next()).collect();
        match names.len() {
            0 => format!("{:.1} s; nothing compiled", self.seconds),
            1..=6 => format!("{:.1} s; compiled {}", self.seconds, names.join(", ")),
            count => format!("{:.1} s; {count} compiles", self.seconds),
        }
    }

    fn report(&self, case: &str, reference: &str, seconds: f64) {
        let share = 100.0 * self.seconds / seconds;
        let ours = format!("{}; {share:.1}%", self.describe());
        row(case, ours, format!("{reference}: {seconds:.1} s"));
    }
}

impl Subject {
    /// Builds all that the component needs, and fetches its source.
    fn new(bench: &Bench, name: &'static str) -> Result<Self> {
        let subject = Self {
            name,
            root: bench.checkout(name)?,
            cache: bench.cache(),
        };
        subject.quarry(&format!("shell {name} --gfx {ONE_GPU} -- true"))?;
        Ok(subject)
    }

    fn quarry(&self, line: &str) -> Result<measure::Run> {
        measure::run(&mut quarry(&self.root, &self.cache, line))
    }

    /// `gfx` may be followed by more flags.
    fn build(&self, gfx: &str) -> Result<Built> {
        let run = self.quarry(&format!("build --no-sdk --gfx {gfx} {}", self.name))?;
        let was_built = run.stderr.contains(&format!("{}: built in", self.name));
        ensure!(was_built, "{} was not built:\n{}", self.name, run.stderr);

        let log = self.quarry(&format!("log {}", self.name))?.stdout;
        let compiled = crate::compiles_in(&log).map(|(name, _)| name.to_owned());
        Ok(Built {
            seconds: run.seconds,
            compiled: compiled.collect(),
        })
    }

    /// Builds it with an empty action cache. Its builds for other GPUs stay in the store.
    fn build_cold(&self, gfx: &str) -> Result<Built> {
        remove(&self.cache.join("actions-v1").join(self.name))?;
        self.build(gfx)
    }

    /// Builds it with nothing but the toolchain, the compiler and its own source at hand. The other
    /// dependencies come from the remote cache, as do the results of its commands.
    fn on_fresh_runner(&self, flags: &str) -> Result<Built> {
        let aside = self.cache.with_extension("aside");
        fs::create_dir_all(&aside)?;
        let areas = ["store-v1", "actions-v1", "work-v1"];
        for area in areas {
            fs::rename(self.cache.join(area), aside.join(area))?;
        }
        let built = (self.quarry(&format!("build --no-sdk llvm --gfx {flags}")))
            .and_then(|_| self.build(flags));
        for area in areas {
            remove(&self.cache.join(area))?;
            fs::rename(aside.join(area), self.cache.join(area))?;
        }
        built
    }

    fn forget_builds(&self) -> Result<()> {
        remove(&self.cache.join("store-v1").join(self.name))
    }

    fn open_tree(&self) -> Result<PathBuf> {
        let run = self.quarry(&format!("patch edit {}", self.name))?;
        Ok(run.stdout.trim().into())
    }

    /// Saves what `edit` does to the source as one more patch.
    fn patch(&self, subject: &str, edit: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let tree = self.open_tree()?;
        edit(&tree)?;
        let git = || {
            let mut git = Command::new("git");
            git.args([
                "-c",
                "user.name=Bench",
                "-c",
                "user.email=bench@example.org",
            ])
            .current_dir(&tree);
            git
        };
        measure::run(git().args(["add", "--all"]))?;
        measure::run(git().args(["commit", "--message", subject]))?;
        self.quarry(&format!("patch save {}", self.name))?;
        Ok(())
    }

    /// Fails unless a build with an empty action cache gives the stored bytes. Returns its time.
    fn check(&self, gfx: &str) -> Result<f64> {
        let line = format!("build --no-sdk --check --gfx {gfx} {}", self.name);
        let seconds = self.quarry(&line)?.seconds;
        let case = format!("`--check` of {} after all that", self.name);
        row(&case, "the same bytes".into(), format!("{seconds:.1} s"));
        Ok(seconds)
    }
}

fn append(file: &Path, text: &str) -> Result<()> {
    Ok(fs::write(file, fs::read_to_string(file)? + text)?)
}

/// Has the line compare with `number`.
fn edit_runtime(tree: &Path, original: &str, number: u32) -> Result<()> {
    ensure!(original.contains(RUNTIME_LINE), "the line to edit is gone");
    let edited = original.replacen(RUNTIME_LINE, &format!("  if (flags > {number}) {{"), 1);
    Ok(fs::write(tree.join(RUNTIME_SOURCE), edited)?)
}

/// Changes to the HIP runtime, against bare Ninja and its cold build.
pub fn runtime(bench: &Bench) -> Result<()> {
    let clr = Subject::new(bench, "clr")?;
    clr.forget_builds()?;
    let cold = clr.build_cold(ONE_GPU)?.seconds;
    let bare = bare_ninja(&clr)?;

    let tree = clr.open_tree()?;
    let original = fs::read_to_string(tree.join(RUNTIME_SOURCE))?;
    let in_tree = median_of_three(|number| {
        edit_runtime(&tree, &original, 10 + number)?;
        clr.build(ONE_GPU)
    })?;
    clr.quarry("patch close clr --discard")?;
    in_tree.report(
        "One line of the HIP runtime, in an open tree",
        "Bare Ninja",
        bare,
    );

    let patch = |number| clr.patch("One line", |tree| edit_runtime(tree, &original, number));
    let patched = median_of_three(|number| {
        patch(20 + number)?;
        clr.build(ONE_GPU)
    })?;
    patched.report("The same as a saved patch", "Bare Ninja", bare);

    clr.quarry("keygen bench")?;
    let remote = format!("{ONE_GPU} --remote-cache remote --sign-key bench.key");
    clr.quarry(&format!("build --no-sdk clr --push --gfx {remote}"))?;
    patch(30)?;
    let on_runner = median_of_three(|_| clr.on_fresh_runner(&remote))?;
    on_runner.report(
        "The same on a fresh runner",
        "A developer's machine",
        patched.seconds,
    );

    let time = |case: &str, edit: &dyn Fn(&Path) -> Result<()>| -> Result<()> {
        clr.patch(case, edit)?;
        clr.build(ONE_GPU)?.report(case, "Cold", cold);
        Ok(())
    };
    clr.build(ONE_GPU)?;
    time("A new file", &|tree| {
        let function = "int hipBench() { return 1; }\n";
        fs::write(tree.join("hipamd/src/hip_bench.cpp"), function)?;
        let line = "target_sources(amdhip64 PRIVATE hip_bench.cpp)\n";
        append(&tree.join(RUNTIME_PROJECT), line)
    })?;
    time("A line of CMake that changes no flag", &|tree| {
        append(&tree.join(RUNTIME_PROJECT), "message(STATUS bench)\n")
    })?;
    clr.check(ONE_GPU).map(drop)
}

fn median_of_three(build: impl Fn(u32) -> Result<Built>) -> Result<Built> {
    let mut builds = (0..3).map(build).collect::<Result<Vec<_>>>()?;
    builds.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    Ok(builds.remove(1))
}

/// The seconds in which Ninja compiles and links the edited file, where nothing is traced or cached.
fn bare_ninja(clr: &Subject) -> Result<f64> {
    let script = format!(
        "ninja >&2 && for run in 1 2 3; do
            touch ../source/{RUNTIME_SOURCE} && date +%s.%N && ninja >&2 && date +%s.%N || exit 1
        done"
    );
    let mut shell = quarry(&clr.root, &clr.cache, "shell clr --gfx gfx1100 -- sh -c");
    let said = measure::run(shell.arg(script))?.stdout;
    let clock: Vec<f64> = said.lines().filter_map(|line| line.parse().ok()).collect();
    let mut times: Vec<f64> = clock.chunks_exact(2).map(|at| at[1] - at[0]).collect();
    times.sort_by(f64::total_cmp);
    times.get(1).copied().context("Ninja was not timed")
}

/// One line of the device libraries, against their cold build.
pub fn device_libraries(bench: &Bench) -> Result<()> {
    let libraries = Subject::new(bench, "device-libs")?;
    libraries.forget_builds()?;
    let cold = libraries.build_cold(ONE_GPU)?.seconds;
    let patched = median_of_three(|number| {
        let line = format!("int __ocml_bench{number}(void) {{ return {number}; }}\n");
        libraries.patch("One line", |tree| append(&tree.join(LIBRARY_SOURCE), &line))?;
        libraries.build(ONE_GPU)
    })?;
    patched.report("One line of the device libraries", "Cold", cold);
    Ok(())
}

/// Changes to rocRAND's list of GPUs, and to its headers.
pub fn gpus(bench: &Bench) -> Result<()> {
    let rocrand = Subject::new(bench, "rocrand")?;
    rocrand.forget_builds()?;
    let alone = rocrand.build_cold(ONE_GPU)?.seconds;
    let three = rocrand.build_cold(THREE_GPUS)?;
    row("rocRAND for three GPUs", three.describe(), String::new());
    let fourth = rocrand.build(&format!("{THREE_GPUS},{ONE_GPU}"))?;
    fourth.report("rocRAND for a fourth GPU", "That GPU alone", alone);
    let known = rocrand.build(TWO_OF_THEM)?;

    let header = Path::new(GENERATOR_SOURCE).with_file_name("bench.hpp");
    rocrand.patch("Include a header in device code", |tree| {
        fs::write(tree.join(&header), "#define BENCH 1\n")?;
        let include = "#ifdef __HIP_DEVICE_COMPILE__\n#include \"bench.hpp\"\n#endif\n";
        append(&tree.join(GENERATOR_SOURCE), include)
    })?;
    rocrand.build(TWO_OF_THEM)?;
    rocrand.patch("Change that header", |tree| {
        append(&tree.join(&header), "__device__ int bench = BENCH;\n")
    })?;
    let after_header = rocrand.build(TWO_OF_THEM)?;

    let cold = rocrand.check(TWO_OF_THEM)?;
    known.report("rocRAND for two GPUs that were built before", "Cold", cold);
    after_header.report("A header that only device code includes", "Cold", cold);
    Ok(())
}
