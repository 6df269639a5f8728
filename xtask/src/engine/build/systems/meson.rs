//! Drives Meson.

use super::Build;
use crate::base::events::Phase;
use crate::base::paths::InnerPath;
use crate::engine::layout::INSTALL_PREFIX;
use anyhow::Result;
use std::collections::BTreeMap;

/// The options of every build, unless its recipe sets them.
const DEFAULT_OPTIONS: [(&str, &str); 4] = [
    ("prefix", INSTALL_PREFIX),
    ("libdir", "lib"),
    ("buildtype", "release"),
    ("wrap_mode", "nodownload"),
];

impl Build<'_, '_> {
    /// Runs `meson setup` on the source's folder `dir`.
    pub(super) fn configure_meson(
        &mut self,
        dir: &InnerPath,
        from_recipe: &BTreeMap<String, String>,
    ) -> Result<()> {
        let source = self.project_folder(dir, "meson.build")?;
        let mut options =
            BTreeMap::from(DEFAULT_OPTIONS.map(|(name, value)| (name, value.to_owned())));
        for (name, value) in from_recipe {
            options.insert(name, self.fill(value)?);
        }

        let mut setup = self
            .with_compilers(self.tool(Phase::Configure, "meson")?, "")?
            .arg("setup");
        if self
            .workspace
            .host_paths
            .build()
            .join("build.ninja")
            .exists()
        {
            setup = setup.arg("--reconfigure");
        }

        let link_flags = format!(
            "{} -Wl,-rpath,{} {}",
            self.link_flags(),
            self.runner.job.spec().run_paths.join(":"),
            self.recipe_variable("LDFLAGS")?
        );
        let setup = setup
            .env("LDFLAGS", link_flags)
            .args(
                options
                    .iter()
                    .map(|(name, value)| format!("-D{name}={value}")),
            )
            .arg(self.workspace.build_paths.build())
            .arg(source);

        self.run(Phase::Configure, setup)
    }

    /// Installs into the stage.
    pub(super) fn install_meson(&mut self) -> Result<()> {
        let install = self
            .tool(Phase::Install, "meson")?
            .args(["install", "--no-rebuild", "--quiet"])
            .env("DESTDIR", self.workspace.build_paths.stage());
        self.run(Phase::Install, install)
    }
}
