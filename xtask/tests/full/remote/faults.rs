//! A remote cache that is down, read-only, incomplete or not to be trusted.

use super::Shared;
use crate::support::projects::data;
use crate::support::server::{Server, respond};
use crate::support::servers::S3;
use crate::support::{Runnable, Toy, diff, find, read, write};
use std::fs;

#[test]
fn a_bad_entry_is_refused_built_locally_and_mended_by_the_next_push() {
    let shared = Shared::new(Toy::new().with_data());
    let toy = &shared.toy;
    shared.push();
    let record = shared.records("data").remove(0);
    let archive = find(&shared.remote, ".tar.zst").remove(0);
    let good_record = read(&record);
    let good_archive = fs::read(&archive).unwrap();

    toy.series(
        "data",
        &[("two.patch", &diff("data.txt", "one\n", "two\n"))],
    );
    shared.push();
    toy.series("data", &[]);
    let other_record = read(
        shared
            .records("data")
            .iter()
            .find(|other| **other != record)
            .unwrap(),
    );
    toy.run("keygen stranger").ok();
    toy.build("--remote-cache ../strangers --push --sign-key stranger.key")
        .ok();
    let strangers = read(
        toy.folder
            .join("strangers")
            .join(record.strip_prefix(&shared.remote).unwrap()),
    );

    let mut flipped = good_archive.clone();
    flipped[20] ^= 1;
    let faults = [
        (&archive, None, "is missing"),
        (
            &archive,
            Some(flipped),
            "does not have the hash that was signed",
        ),
        (
            &archive,
            Some([&good_archive[..], b"more"].concat()),
            "larger than",
        ),
        (
            &record,
            Some(good_record.lines().next().unwrap().into()),
            "it is not signed",
        ),
        (
            &record,
            Some(good_record.replace("data.txt", "evil.txt").into()),
            "does not match",
        ),
        (&record, Some(strangers.into()), "it is signed with the key"),
        (&record, Some(other_record.into()), "it was signed as"),
        (
            &record,
            Some(b"<html>\nSign in\n</html>".into()),
            "not in minisign's format",
        ),
    ];
    for (number, (file, bytes, reason)) in faults.into_iter().enumerate() {
        let spoil = || {
            bytes.as_ref().map_or_else(
                || fs::remove_file(file).unwrap(),
                |bytes| write(file, bytes),
            )
        };
        spoil();
        let run = shared
            .pull(&format!("user-{number}"), "")
            .ok()
            .says(&["warning: data: not using", reason]);
        assert_eq!(
            (run.actions(), read(toy.sdk.join("share/data.txt"))),
            ("data:built".into(), "one\n".into())
        );

        let cache = toy.folder.join(format!("ci-{number}"));
        shared
            .push_command("")
            .env("QUARRY_CACHE", cache)
            .run()
            .ok()
            .says(&["data: pushed"]);
        assert_eq!(
            shared.pull(&format!("later-{number}"), "").ok().actions(),
            "data:cached"
        );
    }
}

#[test]
fn a_server_that_is_down_is_waited_for_once() {
    let shared = Shared::new(Toy::new().with_data());
    shared
        .toy
        .component("more", "[cmake]\n", &data("more", "m\n"));
    let server =
        Server::start(|_, stream| respond(stream, "503 Unavailable", "Retry-After: 0\r\n", b""));
    let run = shared
        .pull("user", &format!("--remote-cache {}", server.url("")))
        .ok()
        .says(&["503"]);
    assert_eq!(
        (run.actions(), run.stderr.matches("warning").count()),
        ("data:built more:built".into(), 1)
    );
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.target == server.requests()[0].target)
    );
}

#[test]
fn a_cache_that_takes_no_writes_costs_a_warning() {
    let shared = Shared::new(Toy::new().with_data());
    let s3 = S3::start_with(&["--read-only"]);
    let run = shared
        .push_command(&format!("--remote-cache {}", s3.url("cache")))
        .envs(s3.variables())
        .run();
    assert_eq!(
        run.ok().says(&["warning: pushing no more"]).actions(),
        "data:built"
    );
    let server = Server::start(|_, stream| respond(stream, "404 Not Found", "", b""));
    shared
        .push_command(&format!("--remote-cache {}", server.url("")))
        .run()
        .ok()
        .says(&["can only be read"]);
}
