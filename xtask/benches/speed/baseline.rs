//! What a user would do without Quarry: a CMake `ExternalProject` super-build with the pinned toolchain.
//!
//! It repeats the commands of Quarry's last build, less all that Quarry does for speed. It runs in
//! `quarry shell`, which provides the toolchain and neither traces nor caches.

use crate::{Bench, GFX, measure, quarry};
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A component that stands for the super-build. Naming the compiler brings it into the sandbox.
const RECIPE: &str = r#"
source = false
source-files = ["empty"]
build-depends = ["llvm"]
script.run = [["true", "{root:llvm}"]]
"#;
/// The super-build's folder, as the sandbox shows it.
const SEEN_AT: &str = "/quarry/build";

/// The beginnings of the arguments that only make a build quicker, or share out Quarry's jobs.
const OUR_ARGUMENTS: [&str; 7] = [
    "-j",
    "-DCMAKE_EXE_LINKER_FLAGS_RELEASE=",
    "-DCMAKE_JOB_POOL",
    "-DCMAKE_PROJECT_INCLUDE=",
    "-DCMAKE_SHARED_LINKER_FLAGS_RELEASE=",
    "-DCMAKE_UNITY_BUILD",
    "-DZSTD_BUILD_DICTBUILDER=",
];
/// They have no device code, and upstream leaves them to the default compiler.
const CLANG_BY_CHOICE: [&str; 4] = ["clr", "comgr", "hipcc", "rocr-runtime"];
const OUR_PATCHES: [(&str, &str); 5] = [
    ("clr", "0030-keep-the-log-s-formatting-out-of-line.patch"),
    ("hipcc", "0007-compile-the-two-programs-sources-once.patch"),
    ("comgr", "0015-embed-bitcode-as-strings.patch"),
    ("device-libs", "0006-precompile-opencl-s-header.patch"),
    (
        "rocrand",
        "0001-unroll-mt19937-s-loops-only-in-device-code.patch",
    ),
];

/// The folder that the last build of `name` left in an area of the cache.
pub fn newest_folder(cache: &Path, area: &str, name: &str) -> Result<PathBuf> {
    let entries = fs::read_dir(cache.join(area).join(name))?.flatten();
    let folders = entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir());
    folders
        .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
        .with_context(|| format!("{area} has nothing for {name}"))
}

fn inputs_of(cache: &Path, name: &str) -> Result<Value> {
    let file = newest_folder(cache, "store-v1", name)?.join("inputs.json");
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// The components that the last build of `name` waited for.
pub fn dependencies(cache: &Path, name: &str) -> Result<Vec<String>> {
    let inputs = inputs_of(cache, name)?;
    let groups = ["dependency", "build dependency"].map(|group| inputs[group].as_object());
    let names = groups.into_iter().flatten().flat_map(|group| group.keys());
    Ok(names.cloned().collect())
}

/// The super-builds of all sets.
pub struct Baseline {
    root: PathBuf,
    cache: PathBuf,
    /// Has a folder for each component, with its `source`, `build` and `log`.
    pub folder: PathBuf,
}

impl Baseline {
    pub fn open(bench: &Bench) -> Result<Self> {
        let root = bench.checkout("baseline")?;
        fs::create_dir(root.join("components/baseline"))?;
        fs::write(root.join("components/baseline/empty"), "")?;
        fs::write(root.join("components/baseline.toml"), RECIPE)?;
        let mut baseline = Self {
            root,
            cache: bench.cache(),
            folder: PathBuf::new(),
        };
        measure::run(&mut baseline.in_sandbox("true"))?;
        baseline.folder = newest_folder(&baseline.cache, "work-v1", "baseline")?.join("build");
        Ok(baseline)
    }

    /// The command with the words of `line`, among the pinned tools.
    pub fn in_sandbox(&self, line: &str) -> Command {
        let line = format!("shell baseline --gfx {GFX} -- {line}");
        quarry(&self.root, &self.cache, &line)
    }

    /// The command that runs the super-build of `set`.
    pub fn build(&self, set: &str) -> Result<Command> {
        let cores = std::thread::available_parallelism()?;
        Ok(self.in_sandbox(&format!("ninja -j{cores} -C {SEEN_AT}/{set}/build")))
    }

    /// Writes and configures the super-build of `set`, whose components are `names`.
    pub fn write(&self, set: &str, names: &[String]) -> Result<()> {
        // One that is only copied keeps no work folder, and takes no time to speak of.
        let mut names = names.to_vec();
        names.retain(|name| newest_folder(&self.cache, "work-v1", name).is_ok());

        let mut project = String::from(
            "cmake_minimum_required(VERSION 3.21)\nproject(baseline NONE)\ninclude(ExternalProject)\n",
        );
        for name in &names {
            self.copy_sources(name)?;
            self.write_scripts(name)?;
            let mut depends = dependencies(&self.cache, name)?;
            depends.retain(|dependency| names.contains(dependency));
            let depends = depends.join(" ");
            let own = format!("{SEEN_AT}/{name}");
            // These two options make it notice an edit without configuring every dependent again.
            project += &format!(
                "ExternalProject_Add({name} DEPENDS {depends} BUILD_ALWAYS ON CONFIGURE_HANDLED_BY_BUILD ON\n  \
                 SOURCE_DIR {own}/source CONFIGURE_COMMAND bash {own}/configure\n  \
                 BUILD_COMMAND bash {own}/compile INSTALL_COMMAND bash {own}/install)\n"
            );
        }

        fs::write(
            crate::emptied(self.folder.join(set))?.join("CMakeLists.txt"),
            project,
        )?;
        let top = format!("{SEEN_AT}/{set}");
        measure::run(&mut self.in_sandbox(&format!("cmake -G Ninja -S {top} -B {top}/build")))?;
        Ok(())
    }

    /// Gives it the patched source and the dependencies that Quarry's build had.
    fn copy_sources(&self, name: &str) -> Result<()> {
        let own = crate::emptied(self.folder.join(name))?;
        let work = newest_folder(&self.cache, "work-v1", name)?;
        fs::create_dir(own.join("build"))?;
        for (flags, folder) in [("-a", "source"), ("-al", "deps")] {
            measure::run(
                Command::new("cp")
                    .arg(flags)
                    .arg(work.join(folder))
                    .arg(&own),
            )?;
        }
        for (_, patch) in OUR_PATCHES.iter().filter(|(of, _)| *of == name) {
            let mut undo = Command::new("patch");
            undo.args(["--reverse", "-p1", "--input"])
                .arg(self.root.join("patches").join(name).join(patch));
            measure::run(undo.current_dir(own.join("source")))?;
        }
        Ok(())
    }

    fn write_scripts(&self, name: &str) -> Result<()> {
        let inputs = inputs_of(&self.cache, name)?;
        let own = format!("{SEEN_AT}/{name}");
        let start = environment(&own, &inputs)?;
        let [mut configure, mut compile, mut install] = [(); 3].map(|()| start.clone());

        let log = fs::read_to_string(self.cache.join(format!("logs-v1/{name}.log")))?;
        for line in log.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let mut command =
                shlex::split(line).with_context(|| format!("cannot read `{line}`"))?;
            command.retain(|word| !OUR_ARGUMENTS.iter().any(|ours| word.starts_with(ours)));
            for word in &mut command {
                if CLANG_BY_CHOICE.contains(&name) {
                    *word = with_gcc(word, &inputs);
                }
                for folder in ["build", "source", "stage", "deps"] {
                    *word = word.replace(&format!("/quarry/{folder}"), &format!("{own}/{folder}"));
                }
            }

            let program = command[0].rsplit('/').next().unwrap_or_default().to_owned();
            let installs = |word: &String| word == "--install" || word.starts_with("DESTDIR=");
            let jobs = format!("-j{}", std::thread::available_parallelism()?);
            let script = match program.as_str() {
                "autoreconf" => {
                    command.push(format!("{own}/source"));
                    &mut configure
                }
                _ if command.iter().any(installs) || command.contains(&"install".into()) => {
                    &mut install
                }
                "ninja" => {
                    // It builds all targets.
                    command.splice(1.., [jobs]);
                    &mut compile
                }
                "make" => {
                    command.push(jobs);
                    &mut compile
                }
                _ => &mut configure,
            };
            // The log is in the format of Quarry's.
            let command = shlex::try_join(command.iter().map(String::as_str))?;
            *script += &format!(
                "echo '$ {program}' >> {own}/log\n{{ time {command} 2>&1; }} 2>> {own}/log\n"
            );
        }

        ensure!(configure != start, "the log of {name} has no commands");
        let folder = self.folder.join(name);
        fs::write(folder.join("log"), format!("# {name}\n"))?;
        fs::write(folder.join("configure"), configure)?;
        fs::write(folder.join("compile"), compile)?;
        Ok(fs::write(folder.join("install"), install)?)
    }
}

/// `word` without the SDK's Clang and its flags.
fn with_gcc(word: &str, inputs: &Value) -> String {
    let flags = inputs["toolchain"]["flags"]
        .as_array()
        .into_iter()
        .flatten();
    let flags: Vec<_> = flags.filter_map(Value::as_str).collect();
    word.replace(
        &flags.join(" ").replace("{tools}", "/quarry/pinned/tools"),
        "",
    )
    .replace("COMPILER=/quarry/deps/lib/llvm/bin/clang++", "COMPILER=c++")
    .replace("COMPILER=/quarry/deps/lib/llvm/bin/clang", "COMPILER=cc")
}

/// The start of each script of the component in the folder `own`.
fn environment(own: &str, inputs: &Value) -> Result<String> {
    let deps = format!("{own}/deps");
    let mut variables = vec![
        "TIMEFORMAT=# took %U %S s of CPU".to_owned(),
        format!("PATH={deps}/bin:/quarry/pinned/tools/bin"),
        format!("PKG_CONFIG_PATH={deps}/lib/pkgconfig:{deps}/share/pkgconfig"),
        format!("LD_LIBRARY_PATH={deps}/lib"),
        format!("DESTDIR={own}/stage"),
    ];
    for (variable, value) in inputs["env"].as_object().into_iter().flatten() {
        let value = value.as_str().unwrap_or_default().replace("{deps}", &deps);
        variables.push(format!("{variable}={value}"));
    }
    if inputs["method"].get("autotools").is_some() {
        let flags = inputs["env"]["CFLAGS"].as_str().unwrap_or_default();
        variables.extend([
            format!("CFLAGS=-O2 {flags}"),
            format!("CPATH={deps}/include"),
            format!("LIBRARY_PATH={deps}/lib"),
        ]);
    }
    let variables = shlex::try_join(variables.iter().map(String::as_str))?;
    Ok(format!(
        "set -e\nunset CC CXX CFLAGS CXXFLAGS LDFLAGS LD_RUN_PATH MAKEFLAGS GLIBC_TUNABLES LD_HWCAP_MASK\n\
         export {variables}\ncd {own}/build\n"
    ))
}
