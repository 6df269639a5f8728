//! Drives Autotools, and other projects with a `configure` script and make.

use super::{Build, JobLimit};
use crate::base::events::Phase;
use crate::base::paths::InnerPath;
use crate::engine::layout::INSTALL_PREFIX;
use anyhow::Result;
use std::path::Path;

const OPTIMISATION: &str = "-O2";

impl Build<'_, '_> {
    /// Runs the `configure` script in the source's folder `dir`. With `autoreconf`, makes it first.
    pub(super) fn configure_autotools(
        &mut self,
        dir: &InnerPath,
        autoreconf: bool,
        arguments: &[String],
    ) -> Result<()> {
        if autoreconf {
            let source = self.project_folder(dir, "configure.ac")?;
            let regenerate = self
                .tool(Phase::Configure, "autoreconf")?
                .args(["--force", "--install"]);
            self.run(Phase::Configure, regenerate.dir(source))?;
        }
        self.project_folder(dir, "configure")?;

        // By a relative path, since configure refuses a source folder with a space in its name.
        let script = Path::new("../source").join(dir).join("configure");
        let mut configure = self
            .with_compilers(self.tool(Phase::Configure, "sh")?, OPTIMISATION)?
            .arg(script)
            .arg(format!("--prefix={INSTALL_PREFIX}"))
            .arg(format!("--libdir={INSTALL_PREFIX}/lib"));
        for argument in arguments {
            configure = configure.arg(self.fill(argument)?);
        }
        self.run(Phase::Configure, configure)
    }

    /// Runs make once for each list of arguments in `builds`, then for each in `installs`.
    pub(super) fn make(&mut self, builds: &[Vec<String>], installs: &[Vec<String>]) -> Result<()> {
        let make = self.with_compilers(self.tool(Phase::Compile, "make")?, OPTIMISATION)?;
        for arguments in builds {
            self.compile(make.clone().args(arguments), JobLimit::InArgument)?;
        }

        let destination = format!("DESTDIR={}", self.workspace.build_paths.stage().display());
        for arguments in installs {
            let install = make.clone().arg(&destination).args(arguments);
            self.run(Phase::Install, install)?;
        }
        Ok(())
    }
}
