//! Puts ccache in front of the compilers of a component that is being worked on.

use super::Build;
use crate::engine::plan::spec::Method;
use crate::sys::process::Process;
use anyhow::Result;
use std::path::Path;

pub(super) const CCACHE: &str = "/usr/bin/ccache";

impl Build<'_, '_> {
    /// Only with the machine's compilers. Clang hashes its arguments into a HIP object, and ccache
    /// changes them, so the result would differ from a clean build's.
    pub(super) fn uses_ccache(&self) -> bool {
        let spec = self.runner.job.spec();
        let names_compiler = match &spec.method {
            Method::Cmake { defines, .. } => {
                defines.contains_key("CMAKE_C_COMPILER")
                    || defines.contains_key("CMAKE_CXX_COMPILER")
            }
            _ => false,
        };
        let has_own_compiler = spec.toolchain.is_some() || spec.pinned.is_some() || names_compiler;
        !has_own_compiler
            && self.workspace.host_paths.ccache().exists()
            && Path::new(CCACHE).exists()
    }

    /// Adds ccache's settings to `process`, if the build uses ccache.
    pub(super) fn with_ccache(&self, process: Process) -> Result<Process> {
        if !self.uses_ccache() {
            return Ok(process);
        }

        // ccache does not read the other files that can steer a compiler, such as specs or
        // plug-ins.
        // The host's compilers need no mention: with other ones, the work folder is another.
        let inputs = self.workspace.compiler_inputs(self.runner.job)?;
        Ok(process
            .env("CCACHE_DIR", self.workspace.build_paths.ccache())
            .env("CCACHE_CONFIGPATH", "/dev/null")
            .env("CCACHE_COMPILERCHECK", format!("string:{inputs}"))
            // Its direct mode overlooks a new header that comes earlier on the include path.
            .env("CCACHE_NODIRECT", "1"))
    }
}
