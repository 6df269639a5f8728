//! The HTML report, as a browser reads it.

use crate::support::projects::scripted;
use crate::support::{Run, Runnable, Toy};
use std::process::Command;

/// The report that `build` names, after a browser has parsed it.
fn in_browser(toy: &Toy, build: &Run) -> String {
    let path = build
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("report: "))
        .unwrap();
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]);
    if nix::unistd::geteuid().is_root() {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!(
        "--user-data-dir={}",
        toy.folder.join("browser").display()
    ));
    browser.arg(format!("file://{path}")).run().ok().stdout
}

#[test]
fn the_report_shows_phases_the_critical_path_cache_hits_and_escaped_failures() {
    let toy = Toy::new().with_app().with_data();
    toy.build("data").ok();
    toy.component(
        "last",
        "depends = [\"app\"]\n[cmake]",
        &scripted("message(FATAL_ERROR \"<script>x</script>\")"),
    );
    let page = in_browser(&toy, &toy.build("").exits(1));
    for part in [
        "<dt>cache hits</dt><dd>1 of 4</dd>",
        "<dt>cores busy</dt>",
        "<dt>peak memory</dt>",
        "Critical path: <b>greet → app → last</b>",
        "title=\"compile: ",
        "&lt;script&gt;x&lt;/script&gt;\n",
    ] {
        assert!(page.contains(part), "no `{part}` in {page}");
    }
    assert!(!page.contains("src=") && !page.contains("href="));
}
