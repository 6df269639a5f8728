//! A working folder whose name is not UTF-8.

use crate::support::{Run, Runnable, Toy, diff};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn commands_work_in_a_root_whose_name_is_not_utf8() {
    let toy = Toy::new().with_data();
    toy.series(
        "data",
        &[("two.patch", &diff("data.txt", "one\n", "two\n"))],
    );
    let root = toy.folder.join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::rename(&toy.root, &root).unwrap();
    let command = |line: &str| {
        let mut command = toy.command(line);
        command.current_dir(&root);
        command
    };
    let run = |line: &str| -> Run { command(&format!("--json {line}")).run().ok() };

    assert_eq!(run("build --gfx gfx1151").actions(), "data:built");
    assert_eq!(run("build --gfx gfx1151").actions(), "data:cached");
    let printed = command("build --gfx gfx1151").output().unwrap().stdout;
    let sdk = root.join("out/sdk-gfx1151");
    assert_eq!(printed.trim_ascii_end(), sdk.as_os_str().as_bytes());

    for line in [
        "plan --gfx gfx1151",
        "fetch --mirror mirror",
        "log data",
        "verify out/sdk-gfx1151",
        "diff out/sdk-gfx1151 out/sdk-gfx1151",
        "dist --gfx gfx1151 --out dist",
        "publish dist --to site",
        "install --from site --gfx gfx1151 installed",
        "init other",
        "keygen key",
        "patch list",
        "patch check",
        "patch edit data",
        "build --gfx gfx1151",
        "patch save data",
    ] {
        assert!(run(line).json().is_object(), "{line}");
    }
    command("plan --gfx gfx1151 --cache cache")
        .run()
        .fails(&["not UTF-8"]);
}
