//! Turns the accesses of a command and its compiles into its `Usage`.

use super::usage::{CONFIGURING, Reader, Usage};
use super::{Settings, Stage};
use crate::base::paths;
use crate::base::sync::locked;
use crate::engine::host::used::Need;
use crate::sys::process::SYSTEM_PATH;
use crate::sys::process::trace::{Access, Use};
use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// Collects a usage, from any thread.
pub struct Observer {
    pub settings: Settings,
    usage: Mutex<Usage>,
    real_paths: Mutex<HashMap<OsString, PathBuf>>,
}

impl Observer {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            usage: Mutex::default(),
            real_paths: Mutex::default(),
        }
    }

    /// The reader that stands for `identity` in this stage.
    pub fn reader(&self, identity: impl Hash) -> Reader {
        if self.settings.stage == Stage::Configure {
            return CONFIGURING;
        }
        let mut hasher = DefaultHasher::new();
        (self.settings.stage, identity).hash(&mut hasher);
        hasher.finish()
    }

    /// Takes in an access by the command itself.
    pub fn saw(&self, access: &Access) {
        let Some(own) = self.note_place(access.path, access.kind) else {
            return;
        };
        let is_library = self.is_library(&own);
        if !is_library && !self.settings.notes_readers {
            return;
        }

        let program = access.process.program();
        if is_library && !self.needs_only_interface(access, &program) {
            self.note_library(&own, &paths::file_name(&program));
        }
        // Ninja reads only its own files, and always reads them.
        if !program.ends_with("ninja") || access.kind == Use::Run {
            self.note_reader(&own, self.reader(&program));
        }
    }

    /// Takes in an access by a compile, whether that ran or was replayed.
    pub fn saw_compile(&self, path: &Path, kind: Use, reader: Reader) {
        let Some(own) = self.note_place(path, kind) else {
            return;
        };
        if self.is_library(&own) {
            self.note_library(&own, "a compiler");
        }
        self.note_reader(&own, reader);
    }

    /// Notes a write, or a use of the machine. If instead a file of the work folder is read,
    /// returns its real path.
    fn note_place(&self, path: &Path, kind: Use) -> Option<PathBuf> {
        if kind == Use::Look {
            if self.settings.notes_machine && is_on_system_path(path) {
                locked(&self.usage).need(text(path), Need::Sought);
            }
            return None;
        }
        if self.settings.ignores(path) {
            return None;
        }

        if matches!(kind, Use::Write | Use::Update) {
            self.note_write(path);
        }
        if kind == Use::Write {
            return None;
        }

        let real = self.real_path(path);
        if let Some(real) = &real
            && real.starts_with(&self.settings.layout.root)
        {
            return Some(real.clone());
        }
        if self.settings.notes_machine && kind != Use::Update {
            self.note_machine(path, real.as_deref(), kind);
        }
        None
    }

    fn note_machine(&self, path: &Path, real: Option<&Path>, kind: Use) {
        let need = if kind == Use::Run {
            Need::Run
        } else {
            Need::Read
        };
        match real {
            // A link in the work folder will not be there when the file is looked at again.
            Some(real) if self.settings.is_own(path) => locked(&self.usage).need(text(real), need),
            Some(_) => locked(&self.usage).need(text(path), need),
            None if is_on_system_path(path) => locked(&self.usage).need(text(path), Need::Sought),
            None => {}
        }
    }

    /// `None` if there is no such file.
    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        if let Some(real) = locked(&self.real_paths).get(path.as_os_str()) {
            return Some(real.clone());
        }
        // Most paths are searches that fail. This takes one system call, not one for each folder.
        if !path.exists() {
            return None;
        }

        let real = path.canonicalize().ok()?;
        // The build can change a link in its own folder, so such a path is followed each time.
        let is_machines = !self.settings.is_own(path) && !self.settings.is_own(&real);
        if real == path || is_machines {
            locked(&self.real_paths).insert(path.into(), real.clone());
        }
        Some(real)
    }

    /// `real` as a path in the work folder, if it is among the files whose readers are noted.
    fn tracked(&self, real: &Path) -> Option<String> {
        let layout = &self.settings.layout;
        let is_tracked = self.settings.notes_readers
            && (real.starts_with(layout.source()) || real.starts_with(layout.build()));
        if !is_tracked {
            return None;
        }
        Some(text(real.strip_prefix(&layout.root).ok()?))
    }

    fn note_write(&self, path: &Path) {
        if !self.settings.notes_readers {
            return;
        }
        // A file that does not exist yet has had no readers.
        if let Some(real) = self.real_path(path)
            && let Some(name) = self.tracked(&real)
        {
            locked(&self.usage).written.insert(name);
        }
    }

    fn note_reader(&self, real: &Path, reader: Reader) {
        if let Some(name) = self.tracked(real)
            && !real.is_dir()
        {
            let mut usage = locked(&self.usage);
            usage.readers.entry(name).or_default().insert(reader);
        }
    }

    fn is_library(&self, real: &Path) -> bool {
        self.settings.libraries.contains(real)
    }

    fn note_library(&self, library: &Path, user: &str) {
        let library = paths::file_name(library);
        let mut usage = locked(&self.usage);
        usage
            .library
            .get_or_insert(format!("{user} used {library}"));
    }

    /// Whether `program` opens a library only to see how to link against it.
    fn needs_only_interface(&self, access: &Access, program: &Path) -> bool {
        if access.kind != Use::Read || access.is_by_loader() {
            return false;
        }

        let name = paths::file_name(program);
        if is_linker(&name) {
            // With `-b binary` or `--format=binary` it embeds the file.
            let command_line = access.process.command_line();
            let mut words = command_line.split(|byte| *byte == 0);
            return !words.any(|word| matches!(word, b"binary" | b"-bbinary" | b"--format=binary"));
        }

        // CMake saves its cache once the project's own code has run. After that it only writes
        // the build files, for which it reads each library's soname.
        name == "cmake"
            && self.settings.stage == Stage::Configure
            && access.is_first_process
            && self.settings.layout.build().join("CMakeCache.txt").exists()
    }

    /// Notes that some access may have gone unseen.
    pub fn note_gap(&self) {
        locked(&self.usage).has_gaps = true;
    }

    /// Notes a compile that ran.
    pub fn note_compiled(&self, name: String, time: Duration) {
        let mut usage = locked(&self.usage);
        usage.compiled.push((name, time.as_secs_f32()));
    }

    /// Notes a compile that came from the cache.
    pub fn note_reused(&self) {
        locked(&self.usage).reused += 1;
    }

    /// Notes a compile that failed.
    pub fn note_failed(&self) {
        locked(&self.usage).failed += 1;
    }

    /// All that was noted.
    pub fn finish(&self) -> Usage {
        std::mem::take(&mut locked(&self.usage))
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn is_on_system_path(path: &Path) -> bool {
    let folder = paths::parent(path);
    SYSTEM_PATH
        .split(':')
        .any(|entry| folder == Path::new(entry))
}

/// Whether a program's file is named like `ld`, `x86_64-linux-gnu-ld.bfd`, `lld-21` or `mold`.
fn is_linker(name: &str) -> bool {
    let mut parts = name.split(['-', '.']);
    // The dynamic loader, which can be run by name, is `ld-linux-x86-64.so.2` or `ld-2.28.so`.
    !name.contains(".so") && parts.any(|part| matches!(part, "ld" | "lld" | "mold"))
}
