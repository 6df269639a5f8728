//! What an earlier release stored still opens. `tests/samples/README.md` describes the samples.

mod formats;
mod keys;

use crate::support::{Run, Runnable, Toy};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The arguments with which the samples were built.
const SELECTION: &str = "--gfx gfx1151 --sandbox off --offline";

fn sample_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/samples/8e42d32")
        .join(name)
}

/// The sample root, and some other samples beside it, in a temporary folder.
struct Samples {
    toy: Toy,
}

impl Samples {
    fn unpack(others: &[&str]) -> Self {
        let toy = Toy::new();
        std::fs::remove_dir_all(&toy.root).unwrap();
        for name in ["root"].iter().chain(others) {
            let file = std::fs::File::open(sample_file(&format!("{name}.tar.gz"))).unwrap();
            let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(file));
            archive.unpack(&toy.folder).unwrap();
        }
        Self { toy }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.toy.folder.join(path)
    }

    /// `quarry` in the sample root, with the stand-ins in place of this machine's tools.
    fn command(&self, line: &str) -> Command {
        let mut command = self.toy.command(line);
        command
            .env(
                "PATH",
                format!("{}:/usr/bin:/bin", self.path("tools").display()),
            )
            .env("QUARRY_HOST_COMPILER", self.path("compiler"))
            .env("QUARRY_MIRROR", self.path("mirror"));
        command
    }

    /// `greet` names the archive of `project` as an alternative, and would take it if that came first.
    fn fetch_greet(&self, arguments: &str) {
        self.run(&format!("fetch greet --offline {arguments}")).ok();
    }

    fn run(&self, line: &str) -> Run {
        self.command(line).run()
    }
}
