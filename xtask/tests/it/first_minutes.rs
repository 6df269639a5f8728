//! What a user sees while Cargo compiles the program.

use crate::support::{Runnable, read, write};
use std::process::Command;

#[test]
fn the_cargo_alias_shows_progress_and_leaves_stdout_to_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let alias = read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../.cargo/config.toml"
    ));
    let package = "name = \"rocm-quarry\"\nversion = \"0.0.0\"\n";
    for (path, text) in [
        (".cargo/config.toml", alias),
        ("Cargo.toml", format!("[package]\n{package}[workspace]\n")),
        ("Cargo.lock", format!("version = 4\n[[package]]\n{package}")),
        ("src/main.rs", "fn main() { print!(\"[]\") }".into()),
    ] {
        write(&folder.path().join(path), text);
    }

    let run = Command::new(env!("CARGO"))
        .args(["xtask", "--json"])
        .current_dir(&folder)
        .env("CARGO_TARGET_DIR", folder.path().join("target"))
        .env_remove("CARGO_TERM_QUIET")
        .run()
        .ok()
        .says(&["Compiling"]);
    assert_eq!(run.stdout, "[]");
}
