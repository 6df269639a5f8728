//! Names, channels, `upgrade` and `rollback`.

use crate::support::publishing::{sdk_name, signed};
use crate::support::server::{Server, respond};
use crate::support::*;

fn publish(toy: &Toy, note: &str, flags: &str) {
    toy.set_note(note);
    toy.dist(&format!("--sign-key ../ci.key {flags}")).ok();
}

#[test]
fn an_upgrade_keeps_to_its_channel_and_a_rollback_needs_no_index() {
    let toy = signed();
    toy.install("--public-key ../ci.pub").ok();
    publish(&toy, "two", "--date 20250102");
    publish(&toy, "beta", "--date 20250103 --channel beta");
    publish(&toy, "other", "--date 20250104 --gfx gfx1100");
    let upgrade = || toy.run("upgrade ../sdk --json").ok().json()["action"].clone();
    assert_eq!([upgrade(), upgrade()], ["upgraded", "unchanged"]);
    assert_eq!(toy.installed_note(), "two");
    toy.verify().ok();

    toy.install("--channel beta")
        .ok()
        .says(&["the signature is good"]);
    assert_eq!(toy.installed_note(), "beta");
    std::fs::remove_dir_all(toy.dist_folder()).unwrap();
    toy.run("rollback ../sdk").ok();
    assert_eq!(toy.installed_note(), "two");
    toy.run("rollback ../sdk").fails(&["keeps no earlier SDK"]);
}

#[test]
fn an_upgrade_takes_neither_an_older_index_nor_an_unsigned_one() {
    let toy = signed();
    let paths = ["index.json", "index.json.minisig"].map(|name| toy.dist_folder().join(name));
    let old = paths.each_ref().map(read);
    publish(&toy, "two", "--date 20250102");
    toy.install("--public-key ../ci.pub").ok();
    let before = snapshot(&toy.sdk);

    for (path, text) in paths.iter().zip(old) {
        write(path, text);
    }
    toy.run("upgrade ../sdk")
        .fails(&["older than when it was last read"]);
    std::fs::remove_file(&paths[1]).unwrap();
    toy.set_note("unsigned");
    toy.dist("--date 20250103").ok();
    toy.run("upgrade ../sdk").fails(&["not signed"]);
    toy.install("").fails(&["not signed"]);
    assert_eq!(snapshot(&toy.sdk), before);
}

#[test]
fn an_sdk_on_a_full_mount_point_stays_as_it_was() {
    let toy = Toy::new().with_note();
    toy.dist("--date 20250101").ok();
    toy.set_note(&publishing::noise(2 << 20));
    toy.dist("--date 20250102").ok();
    std::fs::create_dir(&toy.sdk).unwrap();

    let script = r#"mount -t tmpfs -o size=1m none ../sdk &&
        "$0" install --from ../dist --gfx 'Strix Halo' --date 20250101 ../sdk >&2 &&
        ! "$0" upgrade ../sdk && cat ../sdk/share/note.txt &&
        mount -o remount,size=9m ../sdk && "$0" upgrade ../sdk >&2"#;
    let run = toy
        .command_under(&["unshare", "-Urm", "sh", "-c", script], "")
        .run();
    assert_eq!(
        run.ok().says(&["No space left", "upgraded: "]).stdout,
        "one"
    );
}

#[test]
fn each_set_has_a_name_of_its_own() {
    let toy = Toy::new().with_note().with_data();
    for flags in ["", "note"] {
        toy.dist(flags).ok();
    }
    for name in [sdk_name(), sdk_name().replace("sdk-", "sdk-note-")] {
        assert!(toy.dist_folder().join(name + ".tar.zst").exists());
    }
    toy.install("--set note").ok();
    assert!(!toy.sdk.join("share/data.txt").exists());
}

#[test]
fn the_tarball_is_found_beside_an_index_that_redirects() {
    let toy = Toy::new().with_note();
    toy.dist("").ok();
    let folder = toy.dist_folder();
    let server = Server::start(
        move |request, stream| match request.target.strip_prefix("/new/") {
            Some(name) => respond(
                stream,
                "200 OK",
                "",
                &std::fs::read(folder.join(name)).unwrap(),
            ),
            None if request.target == "/index.json" => {
                respond(stream, "302 Found", "Location: /new/index.json\r\n", b"")
            }
            None => respond(stream, "404 Not Found", "", b""),
        },
    );
    toy.run(&format!(
        "install --from {} --gfx gfx1151 ../sdk",
        server.url("index.json")
    ))
    .ok();
    assert_eq!(toy.installed_note(), "one");
}
