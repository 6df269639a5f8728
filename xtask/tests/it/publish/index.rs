//! The index in a folder: retention, replacement, and other people's files.

use crate::support::publishing::{listed, publish_at_once, sdk_name, true_index};
use crate::support::*;

#[test]
fn retention_counts_each_target_and_spares_releases() {
    let toy = Toy::new().with_note();
    toy.command("dist --out ../dist --gfx gfx1151")
        .env("SOURCE_DATE_EPOCH", "1704067200")
        .run()
        .ok();
    toy.dist("--gfx gfx1100 --date 20250101").ok();
    for day in [3, 2, 4] {
        toy.dist(&format!("--date 2025010{day} --keep 2")).ok();
    }
    toy.dist("--date 20250101 --keep 2")
        .ok()
        .says(&["is older than all that --keep keeps"]);
    let kept = "gfx1151@2025-01-04 gfx1151@2025-01-03 gfx1100@2025-01-01 gfx1151@2024-01-01";
    assert_eq!(listed(&toy.dist_folder()), kept);
    assert_eq!(
        (
            find(&toy.dist_folder(), ".tar.zst").len(),
            find(&toy.dist_folder(), ".spdx.json").len()
        ),
        (4, 4)
    );
    assert_eq!(
        true_index(&toy.dist_folder())["latest"]["gfx1151"],
        format!("{}-20250104.tar.zst", sdk_name())
    );
    toy.dist("--keep 0").exits(2);
}

#[test]
fn a_second_run_adds_formats_of_the_same_sdk_and_replaces_another_only_if_asked() {
    let toy = Toy::new().with_note();
    let count = || {
        true_index(&toy.dist_folder())["sdks"][0]["files"]
            .as_array()
            .unwrap()
            .len()
    };
    toy.dist("").ok();
    toy.dist("--format gz").ok();
    assert_eq!(count(), 3);
    toy.set_note("two");
    let before = snapshot(&toy.dist_folder());
    toy.dist("--format gz")
        .fails(&["already published", "--replace"]);
    assert_eq!(snapshot(&toy.dist_folder()), before);
    toy.dist("--format gz --replace").ok();
    assert_eq!(
        (count(), find(&toy.dist_folder(), ".tar.zst").len()),
        (2, 0)
    );
    toy.install("").ok();
    assert_eq!(toy.installed_note(), "two");
}

#[test]
fn a_file_that_was_deleted_by_hand_leaves_the_index() {
    let toy = Toy::new().with_note();
    toy.dist("--date 20250101").ok();
    for extension in [".tar.zst", ".spdx.json"] {
        std::fs::remove_file(find(&toy.dist_folder(), extension).remove(0)).unwrap();
    }
    toy.dist("--date 20250102")
        .ok()
        .says(&["20250101.tar.zst is gone"]);
    assert_eq!(listed(&toy.dist_folder()), "gfx1151@2025-01-02");
}

#[test]
fn a_users_own_files_are_never_overwritten() {
    let toy = Toy::new().with_note();
    for (name, text) in [
        ("index.html", "mine"),
        ("SHA256SUMS", "mine"),
        ("index.json", "{\"mine\": 1}"),
    ] {
        let path = toy.dist_folder().join(name);
        write(&path, text);
        let before = snapshot(&toy.dist_folder());
        toy.dist("").fails(&[name]);
        assert_eq!(snapshot(&toy.dist_folder()), before);
        std::fs::remove_file(path).unwrap();
    }
    write(&toy.dist_folder().join("rocm-notes.txt"), "mine");
    toy.dist("--keep 1").ok();
    assert_eq!(read(toy.dist_folder().join("rocm-notes.txt")), "mine");
}

#[test]
fn jobs_that_publish_to_a_folder_at_once_lose_nothing() {
    let toy = Toy::new().with_note();
    let expected = publish_at_once(&toy, "../site", &[]);
    assert_eq!(listed(&toy.folder.join("site")), expected);
}

#[test]
fn publish_refuses_a_changed_tarball_and_a_place_that_cannot_be_written() {
    let toy = Toy::new().with_note();
    toy.dist("").ok();
    toy.run("publish ../dist --to http://127.0.0.1:1/")
        .exits(2)
        .says(&["can only be read"]);
    toy.run("publish ../nothing --to ../site")
        .fails(&["there is no index"]);
    write(&find(&toy.dist_folder(), ".tar.zst")[0], "other");
    toy.run("publish ../dist --to ../site")
        .fails(&["has changed since it was verified"]);
    assert!(!toy.folder.join("site").exists());
}

#[test]
fn the_published_sources_outlive_their_urls() {
    let toy = Toy::new().with_data();
    toy.dist("--with-sources").ok();
    toy.run("publish ../dist --to ../site").ok();
    std::fs::remove_dir_all(toy.folder.join("archives")).unwrap();
    toy.run("fetch --cache ../empty").exits(1);
    toy.command("fetch --cache ../empty")
        .env("QUARRY_MIRROR", toy.folder.join("site/sources"))
        .run()
        .ok();

    // What the site has is not fetched again.
    std::fs::remove_dir_all(toy.cache.join("downloads-v1")).unwrap();
    toy.dist("--with-sources --publish ../site").ok();
}

#[test]
fn the_page_links_each_file_and_keeps_text_as_text() {
    let toy = Toy::new().with_note();
    let manifest = read(toy.root.join("manifests/toy.toml"));
    toy.write(
        "manifests/toy.toml",
        manifest.replace("\"1.0\"", "\"1/<b>\""),
    );
    toy.dist("--gfx gfx90a:xnack+").ok();
    let page = read(toy.dist_folder().join("index.html"));
    assert!(
        page.contains("1/&lt;b&gt;") && !page.contains("<b>"),
        "{page}"
    );
    let links: Vec<_> = page
        .split("href=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
        .collect();
    assert!(
        links
            .iter()
            .any(|link| link.starts_with("rocm-sdk-1__b_-gfx90a-xnack%2B-")),
        "{links:?}"
    );
    assert!(
        links
            .iter()
            .all(|link| toy.dist_folder().join(link.replace("%2B", "+")).is_file())
    );
}
