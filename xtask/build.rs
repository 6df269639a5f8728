//! Puts the recipes into the program, for when it runs outside any root.
//!
//! The virtual GPU's source goes in too, through the links in `emulator/`, and so does the library
//! that the watcher preloads into compilers.
//!
//! The recipes are read through the links in `built-in/`, which `cargo package` follows. Cargo is not told
//! of them, so editing one in a checkout, where they are read from disk, recompiles nothing.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn add(folder: &Path, prefix: &str, list: &mut String) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name.ends_with('~') {
            continue;
        }
        let path = format!("{prefix}{name}");
        if entry.path().is_dir() {
            add(&entry.path(), &format!("{path}/"), list)?;
        } else {
            *list += &format!(
                "({path:?}, b\"{}\"),\n",
                fs::read(entry.path())?.escape_ascii()
            );
        }
    }
    Ok(())
}

fn output(file: &str) -> io::Result<PathBuf> {
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    Ok(Path::new(&out).join(file))
}

fn embed(folder: &str, file: &str) -> io::Result<()> {
    let mut list = String::new();
    add(Path::new(folder), "", &mut list)?;
    fs::write(output(file)?, format!("&[\n{list}]\n"))
}

/// Makes a shared library. The user's `CFLAGS` are left out, since other programs will load it.
fn link_library(file: &str, arguments: &[&OsStr]) -> io::Result<()> {
    #[expect(clippy::disallowed_methods, reason = "this is not the program")]
    let mut command = Command::new(cc::Build::new().get_compiler().path());
    command.args(["-O2", "-Wall", "-Wextra", "-fPIC", "-fno-stack-protector"]);
    command.args(["-shared", "-nostdlib", "-Wl,--no-as-needed"]);
    // A newer compiler's warning must not keep a user from building Quarry.
    if env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
        command.arg("-Werror");
    }
    command.args(arguments).arg("-o").arg(output(file)?);
    if !command.status()?.success() {
        return Err(io::Error::other(format!("{command:?} failed")));
    }
    Ok(())
}

/// It is linked against an empty stand-in for the C library. So it asks for no symbol versions, and
/// loads with the pinned toolchain's old glibc too.
fn compile_preload() -> io::Result<()> {
    let empty = ["-Wl,-soname,libc.so.6", "-xc", "/dev/null"];
    link_library("stand-in.so", &empty.map(OsStr::new))?;
    let libc = output("stand-in.so")?;
    link_library("misses.so", &["data/misses.c".as_ref(), libc.as_ref()])
}

#[expect(
    clippy::disallowed_macros,
    reason = "Cargo reads a build script's stdout"
)]
fn main() -> io::Result<()> {
    // These recompile the program anyway, so the copy may as well be renewed then.
    for path in ["build.rs", "src", "data", "built-in/manifests/gfx.toml"] {
        println!("cargo::rerun-if-changed={path}");
    }
    println!("cargo::rerun-if-changed=emulator");
    compile_preload()?;
    embed("built-in", "built_in.rs")?;
    embed("emulator", "emulator.rs")
}
