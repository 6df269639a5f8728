//! Compiles a HIP source as separate jobs, one for each GPU and one for the host.
//!
//! Each job is cached apart, and its command does not depend on the list of GPUs. The same jobs
//! run whatever the cache holds, so the object does not depend on that.

mod jobs;
mod parallel;

use super::compile::{Compile, Finished};
use crate::base::digest::Digest;
use crate::base::files;
use crate::sys::elf;
use crate::sys::process::Process;
use anyhow::Result;
use fs_err as fs;
use jobs::Job;
use std::path::{Path, PathBuf};

/// The host job's option that names the bundle of all GPUs' code.
const EMBED: &str = "-fcuda-include-gpubinary";
/// The section that the bundle goes into.
const SECTION: &str = ".hip_fatbin";
const STAND_IN: &[u8] = b"The device code goes here.";

/// Whether `command` is likely to compile HIP. The driver has the last word.
pub fn is_hip(command: &Process) -> bool {
    let says_hip = |word: &str| {
        matches!(word, "hip" | "-xhip")
            || word.starts_with("--offload-arch=")
            || word.ends_with(".hip")
    };
    let mut words = command.arguments().iter().filter_map(|word| word.to_str());
    words.any(says_hip)
}

/// Does what `command` would do. `name` tells it from other compiles.
pub fn run(compile: &Compile, command: Process, name: &str) -> Result<Finished> {
    // Clang's own choice for this ID is a hash of all arguments, with the list of GPUs among them.
    let id = Digest::of_json(&(&compile.settings.component, name))?.short();
    let sets_id = |word: &str| word.starts_with("-cuid=") || word.starts_with("-fuse-cuid=");
    let mut words = command.arguments().iter().filter_map(|word| word.to_str());
    let mut with_id = command.clone();
    if !words.any(sets_id) {
        with_id = with_id.arg(format!("-cuid={id}"));
    }

    let temporary = compile.observer.settings.layout.temporary();
    let folder = temporary.join(format!("hip-{id}"));
    files::empty_folder(&folder)?;
    let listed = compile.uncached(&with_id.arg("-###").env("TMPDIR", &folder))?;
    let finished = match jobs::parse(&listed.stderr, &folder) {
        Some(jobs) if listed.status.success() => {
            let split = Split {
                compile,
                command: &command,
                folder: &folder,
                name,
            };
            let mut finished = split.run(jobs)?;
            finished.stderr.insert_str(0, &warnings(&listed.stderr));
            finished
        }
        _ => compile.cached(&command, Some(name.to_owned()))?,
    };

    files::remove(&folder)?;
    Ok(finished)
}

/// The driver's own warnings, from among the jobs that it lists.
fn warnings(listing: &str) -> String {
    let lines = listing.split_inclusive('\n');
    lines
        .filter(|line| !line.starts_with(' ') && line.contains("warning: "))
        .collect()
}

/// A compile that is run job by job.
struct Split<'a> {
    compile: &'a Compile<'a>,
    command: &'a Process,
    /// Holds the files that the jobs hand on.
    folder: &'a Path,
    name: &'a str,
}

/// A host job that compiles before its bundle exists, and gets that afterwards.
struct LateBundle {
    /// The job as the driver gave it.
    job: Job,
    bundle: PathBuf,
    object: PathBuf,
}

impl Split<'_> {
    fn run(&self, mut jobs: Vec<Job>) -> Result<Finished> {
        let late = match jobs.last_mut() {
            Some(host) => self.compile_without_bundle(host)?,
            None => None,
        };

        let folder = format!("{}/", self.folder.display());
        let (first, others): (Vec<_>, Vec<_>) =
            jobs.iter().partition(|job| job.can_start_first(&folder));
        let jobserver = self.compile.settings.jobserver.as_deref();
        let mut all = parallel::run(&first, jobserver, |job| self.run_job(job))?;
        for job in others {
            if all.status.success() {
                all.add(self.run_job(job)?);
            }
        }

        if let Some(late) = late
            && all.status.success()
        {
            all.add(self.embed(&late)?);
        }
        Ok(all)
    }

    fn run_job(&self, job: &Job) -> Result<Finished> {
        let [program, arguments @ ..] = &job.0[..] else {
            return Ok(Finished::default());
        };
        let process = self.command.clone().instead(program).args(arguments);
        let target = job.target();
        let name = target.map(|target| format!("{} for {target}", self.name));
        self.compile.cached(&process, name)
    }

    /// Gives `host` a stand-in for its bundle, if the real one can be put into the object later.
    fn compile_without_bundle(&self, host: &mut Job) -> Result<Option<LateBundle>> {
        let (Some(bundle), Some(object)) = (host.value(EMBED), host.value("-o")) else {
            return Ok(None);
        };
        // A sanitizer writes the size of each constant into the object.
        let is_sanitized = host.0.iter().any(|word| word.starts_with("-fsanitize="));
        if !host.has("-emit-obj") || is_sanitized {
            return Ok(None);
        }

        let late = LateBundle {
            job: host.clone(),
            bundle: self.command.resolve(bundle),
            object: self.command.resolve(object),
        };
        let temporary = self.compile.observer.settings.layout.temporary();
        let stand_in = temporary.join("stand-in.hipfb");
        files::write_atomically(&stand_in, STAND_IN)?;
        host.set(EMBED, &stand_in.to_string_lossy());
        Ok(Some(late))
    }

    /// Puts the bundle in the stand-in's place.
    fn embed(&self, late: &LateBundle) -> Result<Finished> {
        let object = fs::read(&late.object)?;
        // Clang embeds nothing if the source has no kernel and no device variable.
        if memchr::memmem::find(&object, STAND_IN).is_none() {
            return Ok(Finished::default());
        }
        if elf::section(&object, SECTION)? != Some(STAND_IN) {
            return self.run_job(&late.job);
        }

        let bundle = fs::read(&late.bundle)?;
        fs::write(&late.object, elf::with_section(&object, SECTION, &bundle)?)?;
        Ok(Finished::default())
    }
}
