//! Commands to suggest to the user, which work as printed: they repeat the options that chose the
//! root, the release and the cache of this run.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::OnceLock;

static OPTIONS: OnceLock<Options> = OnceLock::new();

/// The global options of this run.
#[derive(Default)]
pub struct Options {
    pub root: Option<PathBuf>,
    pub manifest: Option<String>,
    pub cache: Option<PathBuf>,
}

/// Records the options, once, at the start.
pub fn remember(options: Options) {
    OPTIONS.get_or_init(|| options);
}

/// The command line `quarry ARGUMENTS`, for this run's root and release.
pub fn quarry(arguments: impl AsRef<str>) -> String {
    let manifest = OPTIONS.get_or_init(Options::default).manifest.as_deref();
    command_line(arguments.as_ref(), manifest)
}

/// The same for the release `manifest`.
pub fn quarry_for(manifest: &str, arguments: impl AsRef<str>) -> String {
    command_line(arguments.as_ref(), Some(manifest))
}

fn command_line(arguments: &str, manifest: Option<&str>) -> String {
    let Options { root, cache, .. } = OPTIONS.get_or_init(Options::default);
    let mut line = format!("quarry {arguments}");
    if let Some(manifest) = manifest {
        line += &format!(" --manifest {}", quote(manifest));
    }

    let usual_cache = std::env::var_os("QUARRY_CACHE").map(PathBuf::from);
    let cache = if *cache == usual_cache { &None } else { cache };
    for (flag, path) in [("--root", root), ("--cache", cache)] {
        if let Some(path) = path {
            // Absolute, since the user may well change folder first.
            let path = std::path::absolute(path).unwrap_or(path.clone());
            line += &format!(" {flag} {}", quote(path));
        }
    }
    line
}

/// `word` as it must be typed in a shell.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}
