//! The folders of one component's build.

use std::path::{Path, PathBuf};

/// Where the sandbox shows the folders. Clang hashes real paths into HIP objects, so only fixed
/// paths make device code reproducible.
pub const SANDBOX_ROOT: &str = "/quarry";
/// The prefix that every component is told to install to. It exists on no machine.
pub const INSTALL_PREFIX: &str = "/quarry/prefix";
/// Where each component puts its licences, in a folder of its name.
pub const LICENSES: &str = "share/licenses";
/// The folder of an SDK with the Python packages that were built against it.
pub const WHEELS: &str = "share/wheels";

/// Where `--debug` puts debug information, in `.build-id`, and sources, in `src`.
pub const DEBUG_FILES: &str = "lib/debug";

/// Where a patched copy from the pinned toolchain keeps the files that were made again, in a
/// folder of its name and laid out as in its environment. No SDK has them there.
pub const REBUILT: &str = "share/quarry/rebuilt";

/// The file that describes an SDK, and marks a folder as one.
pub const SDK_MANIFEST: &str = "share/quarry/manifest.json";

/// The time of every source, and of every build: 1980-01-01, the earliest that a zip file can hold.
pub const SOURCE_TIME: i64 = 315_532_800;

/// The paths of those folders below one root.
pub struct Layout {
    pub root: PathBuf,
}

impl Layout {
    /// The patched source.
    pub fn source(&self) -> PathBuf {
        self.root.join("source")
    }

    /// Where the build system works.
    pub fn build(&self) -> PathBuf {
        self.root.join("build")
    }

    /// All declared dependencies, merged into one prefix.
    pub fn deps(&self) -> PathBuf {
        self.root.join("deps")
    }

    /// `DESTDIR`.
    pub fn stage(&self) -> PathBuf {
        self.root.join("stage")
    }

    /// Where the install prefix lies inside the stage.
    pub fn stage_prefix(&self) -> PathBuf {
        self.stage()
            .join(Path::new(INSTALL_PREFIX.trim_start_matches('/')))
    }

    /// The programs that were found for this build, first on its `PATH`.
    pub fn tools(&self) -> PathBuf {
        self.root.join("tools")
    }

    /// Holds the pinned environment of each dependency that was patched, with the patches in it.
    pub fn patched_roots(&self) -> PathBuf {
        self.tools().join("patched")
    }

    /// `HOME` and `TMPDIR`.
    pub fn temporary(&self) -> PathBuf {
        self.root.join("tmp")
    }
}
