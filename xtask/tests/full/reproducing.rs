//! The same inputs give the same bytes.

use crate::support::projects::data;
use crate::support::publishing::{noise, true_index};
use crate::support::{Runnable, Toy, find, snapshot};
use std::process::Command;

#[test]
fn two_cold_builds_give_the_same_bytes() {
    for sandbox in ["--sandbox require", "--sandbox off"] {
        let toy = Toy::new().with_app();
        let main = "#include <stdio.h>\nint main() { puts(__FILE__ __DATE__ __TIME__); }\n";
        let source = crate::support::projects::c_project(
            "add_executable(dated main.c)\ninstall(TARGETS dated)",
            main,
        );
        toy.component(
            "dated",
            "[cmake]\ndefines = { CMAKE_BUILD_TYPE = \"Debug\" }",
            &source,
        );
        let mut other = toy.build_command(
            &["sh", "-c", "umask 077; exec \"$0\" \"$@\""],
            &format!("{sandbox} -j1 dated app"),
        );
        other
            .env("TZ", "Asia/Tokyo")
            .env("LC_ALL", "POSIX")
            .env("USER", "other")
            .run()
            .ok();
        assert_eq!(
            snapshot(&toy.sdk),
            toy.clean_sdk(&format!("{sandbox} -j4")),
            "{sandbox}"
        );
    }
}

#[test]
fn the_bytes_depend_on_no_job_count_cache_or_umask() {
    let toy = Toy::new();
    // Several blocks for each compressor.
    toy.component("data", "[cmake]\n", &data("data", &noise(20 << 20)));
    let dist = |umask: &str, extra: &str| {
        let script = format!("umask {umask}; exec \"$0\" \"$@\"");
        let line =
            format!("dist --gfx gfx1151 --date 20250101 --format zst,gz --out ../{umask} {extra}");
        toy.command_under(&["sh", "-c", &script], &line).run().ok();
        true_index(&toy.folder.join(umask))
    };
    assert_eq!(dist("022", "-j 1"), dist("077", "-j 5 --cache ../other"));
    let gz = find(&toy.folder.join("077"), ".tar.gz").remove(0);
    Command::new("gzip").arg("--test").arg(gz).run().ok();
}
