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

/// `text`, with the options added to each `quarry …` in backticks that lacks them. All errors, notes
/// and warnings pass through this.
pub fn complete(text: &str) -> String {
    let mut completed = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("`quarry ")
        && let Some((arguments, after)) = after.split_once('`')
    {
        completed += &format!("{before}`{}`", quarry(arguments));
        rest = after;
    }
    completed + rest
}

fn command_line(arguments: &str, manifest: Option<&str>) -> String {
    // What follows `--` belongs to another program.
    let (own, others) = arguments.split_at(arguments.find(" -- ").unwrap_or(arguments.len()));
    let words: Vec<&str> = own.split([' ', '=']).collect();
    let needs_root = !matches!(words[..], ["init" | "cache", ..]);

    let mut line = format!("{} {own}", program());
    for (flag, value) in options(manifest) {
        if !words.contains(&flag) && (needs_root || flag == "--cache") {
            line += &format!(" {flag} {value}");
        }
    }
    line + others
}

/// Each option to repeat, with its value as it is typed.
fn options(manifest: Option<&str>) -> Vec<(&'static str, String)> {
    let Options { root, cache, .. } = OPTIONS.get_or_init(Options::default);
    let mut options = Vec::new();
    if let Some(manifest) = manifest.filter(|name| !name.is_empty()) {
        options.push(("--manifest", quote(manifest)));
    }

    let usual_cache = std::env::var_os("QUARRY_CACHE").map(PathBuf::from);
    let cache = if *cache == usual_cache { &None } else { cache };
    for (flag, path) in [("--root", root), ("--cache", cache)] {
        if let Some(path) = path {
            // Absolute, since the user may well change folder first.
            let path = std::path::absolute(path).unwrap_or(path.clone());
            options.push((flag, quote(path)));
        }
    }
    options
}

/// How the user starts Quarry. Cargo tells a program that it runs the name of its package.
fn program() -> &'static str {
    let package = std::env::var_os("CARGO_PKG_NAME");
    if package.is_some_and(|name| name == env!("CARGO_PKG_NAME")) {
        "cargo xtask"
    } else {
        "quarry"
    }
}

/// `word` as it must be typed in a shell.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}
