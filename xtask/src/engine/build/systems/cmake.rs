//! Drives CMake, with Ninja as its generator.

use super::{Build, text};
use crate::base::events::Phase;
use crate::base::paths::InnerPath;
use crate::engine::build::watching::LAUNCHER;
use crate::engine::layout::INSTALL_PREFIX;
use crate::engine::plan::defines::Defines;
use crate::model::gfx;
use anyhow::Result;

/// The defines that are the same in every build, unless its recipe sets them.
const DEFAULT_DEFINES: [(&str, &str); 12] = [
    ("CMAKE_BUILD_TYPE", "Release"),
    ("CMAKE_INSTALL_PREFIX", INSTALL_PREFIX),
    ("CMAKE_INSTALL_LIBDIR", "lib"),
    ("CMAKE_INSTALL_MESSAGE", "NEVER"),
    ("CMAKE_INSTALL_RPATH_USE_LINK_PATH", "OFF"),
    ("CMAKE_BUILD_WITH_INSTALL_RPATH", "ON"),
    ("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF"),
    ("CMAKE_FIND_USE_SYSTEM_PACKAGE_REGISTRY", "OFF"),
    ("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON"),
    ("CMAKE_EXPORT_COMPILE_COMMANDS", "ON"),
    ("CMAKE_JOB_POOL_COMPILE", "quarry_compile"),
    ("CMAKE_JOB_POOL_LINK", "quarry_link"),
];

/// CMake trims a value and strips one pair of single quotes from it, so such a value gets a pair.
fn cmake_define(name: &str, value: &str) -> String {
    let quote = if value.starts_with('\'') || value.ends_with(char::is_whitespace) {
        "'"
    } else {
        ""
    };
    format!("-D{name}={quote}{value}{quote}")
}

impl Build<'_, '_> {
    /// Configures the project in the source's folder `dir`.
    pub(super) fn configure_cmake(&mut self, dir: &InnerPath, from_recipe: &Defines) -> Result<()> {
        let source = self.project_folder(dir, "CMakeLists.txt")?;
        let defines = self.cmake_defines(from_recipe)?;
        let configure = self
            .tool(Phase::Configure, "cmake")?
            .args(["-G", "Ninja", "--no-warn-unused-cli", "-S"])
            .arg(source)
            .arg("-B")
            .arg(self.workspace.build_paths.build())
            .args(
                defines
                    .iter()
                    .map(|(name, value)| cmake_define(name, value)),
            );
        self.run(Phase::Configure, configure)
    }

    /// Installs into the stage: everything, or else by building the install `targets`.
    pub(super) fn install_cmake(&mut self, targets: &[String]) -> Result<()> {
        let install = if targets.is_empty() {
            self.tool(Phase::Install, "cmake")?.args(["--install", "."])
        } else {
            self.ninja()?.arg("-j1").args(targets)
        };
        let stage = self.workspace.build_paths.stage();
        self.run(Phase::Install, install.env("DESTDIR", stage))
    }

    /// The recipe's defines, with Quarry's own merged in.
    fn cmake_defines(&self, from_recipe: &Defines) -> Result<Defines> {
        let mut defines = Defines::default();
        for (name, value) in from_recipe.iter() {
            defines.set(name, self.fill(value)?);
        }
        for (name, value) in DEFAULT_DEFINES {
            defines.set_default(name, value);
        }

        self.define_tools(&mut defines)?;
        self.define_flags(&mut defines)?;
        self.define_targets(&mut defines);
        self.define_search_paths(&mut defines);
        self.define_job_pools(&mut defines);
        Ok(defines)
    }

    fn define_tools(&self, defines: &mut Defines) -> Result<()> {
        let ninja = self.workspace.build_paths.tools().join("ninja");
        defines.set_default("CMAKE_MAKE_PROGRAM", &text(ninja));

        let [cc, cxx] = self.runner.job.compilers(&self.workspace.build_paths)?;
        defines.set_default("CMAKE_C_COMPILER", &cc);
        defines.set_default("CMAKE_CXX_COMPILER", &cxx);

        let launcher = text(self.workspace.build_paths.tools().join(LAUNCHER));
        for language in ["C", "CXX", "HIP"] {
            defines.set_default(&format!("CMAKE_{language}_COMPILER_LAUNCHER"), &launcher);
        }
        Ok(())
    }

    /// Left to themselves, HIP's CMake files and Clang would build for some GPU of their choice.
    fn define_targets(&self, defines: &mut Defines) {
        let targets = gfx::join(&self.runner.job.spec().targets, ";");
        if targets.is_empty() {
            return;
        }
        // The older name draws a warning from projects that know the newer.
        if !defines.has("GPU_TARGETS") {
            defines.set_default("AMDGPU_TARGETS", &targets);
        }
        defines.set_default("GPU_TARGETS", &targets);
        defines.set_default("CMAKE_HIP_ARCHITECTURES", &targets);
    }

    fn define_flags(&self, defines: &mut Defines) -> Result<()> {
        let compile_flags = self.compile_flags()?;
        for name in ["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS", "CMAKE_HIP_FLAGS"] {
            defines.prepend(name, &compile_flags, " ");
        }

        let link_flags = self.link_flags();
        for name in [
            "CMAKE_EXE_LINKER_FLAGS",
            "CMAKE_SHARED_LINKER_FLAGS",
            "CMAKE_MODULE_LINKER_FLAGS",
        ] {
            defines.prepend(name, &link_flags, " ");
        }

        let run_paths = self.runner.job.spec().run_paths.join(";");
        defines.prepend("CMAKE_INSTALL_RPATH", &run_paths, ";");
        Ok(())
    }

    /// Points CMake's searches at the dependencies, and away from any other ROCm.
    fn define_search_paths(&self, defines: &mut Defines) {
        let mut prefixes = text(self.workspace.build_paths.deps());
        let mut ignored = "/opt;/opt/rocm;/usr/local".to_owned();
        if let Some(pinned) = self.runner.job.toolbox.pinned() {
            prefixes += &format!(";{}", text(pinned.sysroot().join("usr")));
            // CMake also searches beside each folder on PATH, and the tools' libraries are theirs
            // alone.
            ignored += &format!(";/usr;{}", text(pinned.prefix()));
            defines.set_default("CMAKE_FIND_USE_CMAKE_SYSTEM_PATH", "OFF");
        }
        defines.prepend("CMAKE_PREFIX_PATH", &prefixes, ";");
        defines.prepend("CMAKE_IGNORE_PREFIX_PATH", &ignored, ";");
    }

    /// Limits the compilers, and the linkers, to as many as fit in memory.
    fn define_job_pools(&self, defines: &mut Defines) {
        let slots = &self.runner.builder.slots;
        let resources = self.runner.job.resources;
        let pools = format!(
            "quarry_compile={};quarry_link={}",
            slots.fitting(resources.compile_memory.0),
            slots.link_pool(resources.link_memory.0)
        );
        defines.prepend("CMAKE_JOB_POOLS", &pools, ";");
    }
}
