//! Runs a recipe's own commands, for what has none of the known build systems.

use super::{Build, JobLimit};
use crate::base::events::Phase;
use anyhow::Result;

impl Build<'_, '_> {
    /// Runs each of `commands` in a `folder` of the source, with no shell.
    pub(super) fn run_script(
        &mut self,
        commands: &[Vec<String>],
        folder: Option<&str>,
        limit: JobLimit,
    ) -> Result<()> {
        let mut source = self.workspace.build_paths.source();
        source.extend(folder);
        for command in commands {
            let words = command.iter().map(|word| self.fill(word));
            let words = words.collect::<Result<Vec<_>>>()?;
            let Some((program, arguments)) = words.split_first() else {
                continue;
            };
            let process = self
                .runner
                .process(self.workspace, Phase::Compile, program.as_ref())?;
            let process = self.with_compilers(process, "-O2")?;
            self.compile(process.args(arguments).dir(&source), limit)?;
        }
        Ok(())
    }
}
