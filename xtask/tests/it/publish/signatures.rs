//! Signed indexes, checked against the real minisign.

use crate::support::publishing::{listed, signed};
use crate::support::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn install_refuses_an_index_that_the_key_has_not_signed() {
    let toy = signed();
    let index = toy.dist_folder().join("index.json");
    let signature = toy.dist_folder().join("index.json.minisig");
    toy.run("keygen ../other").ok();
    toy.install("--public-key ../other.pub")
        .fails(&["is signed with the key"]);
    write(&index, read(&index) + " ");
    toy.install("--public-key ../ci.pub")
        .fails(&["does not match the contents"]);
    write(&signature, "<html>");
    toy.install("--public-key ../ci.pub")
        .fails(&["not in minisign's format"]);
    std::fs::remove_file(&signature).unwrap();
    toy.install("--public-key ../ci.pub")
        .fails(&["it is not signed"]);
    assert!(!toy.sdk.exists());
}

#[test]
fn a_publisher_neither_breaks_a_signature_nor_signs_what_others_wrote() {
    let toy = signed();
    toy.dist("").fails(&["is signed", "--sign-key"]);
    let index = toy.dist_folder().join("index.json");
    write(&index, read(&index).replace("2025-01-01", "2030-01-01"));
    toy.dist("--sign-key ../ci.key")
        .fails(&["this key has not signed", "--trust-index"]);
    std::fs::remove_file(index.with_extension("json.minisig")).unwrap();
    toy.dist("--sign-key ../ci.key")
        .fails(&["it is not signed"]);
}

#[test]
fn a_publisher_cut_off_between_index_and_signature_stops_nobody() {
    let toy = signed();
    let [current, next] =
        ["minisig", "next.minisig"].map(|end| toy.dist_folder().join(format!("index.json.{end}")));
    let stale = read(&current);
    toy.dist("--date 20250102 --sign-key ../ci.key").ok();
    std::fs::rename(&current, &next).unwrap();
    write(&current, stale);

    toy.install("--public-key ../ci.pub").ok();
    toy.dist("--date 20250103 --keep 2 --sign-key ../ci.key")
        .ok();
    assert_eq!(
        listed(&toy.dist_folder()),
        "gfx1151@2025-01-03 gfx1151@2025-01-02"
    );
    assert!(!next.exists());
}

#[test]
fn keys_stay_secret_and_are_never_replaced() {
    let toy = Toy::new().with_note();
    let public = toy.run("keygen ../ci").ok().stdout;
    let path = toy.folder.join("ci.key");
    let secret = read(&path);
    assert!(read(toy.folder.join("ci.pub")).ends_with(&public));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    toy.run("keygen ../ci").fails(&["already there"]);
    assert_eq!(read(&path), secret);

    let line = secret.lines().nth(1).unwrap();
    toy.dist("--sign-key ../ci.pub")
        .fails(&["not a minisign secret key"]);
    toy.install("--public-key ../ci.key")
        .fails(&["holds no public key"]);
    assert!(
        !toy.dist(&format!("--sign-key {line}"))
            .exits(2)
            .stderr
            .contains(line)
    );
    assert!(
        !toy.install(&format!("--public-key {line}"))
            .exits(1)
            .stderr
            .contains(line)
    );
}

#[test]
fn a_mangled_signature_is_an_error_and_never_a_crash() {
    let toy = signed();
    let path = toy.dist_folder().join("index.json.minisig");
    let good = read(&path);
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..40 {
        let mut lines: Vec<String> = good.lines().map(str::to_owned).collect();
        let line = &mut lines[random.usize(1..4)];
        let place = random.usize(..line.len() - 4);
        if round % 2 == 0 {
            line.truncate(place)
        } else {
            line.insert(place, 'é')
        }
        write(&path, lines.join("\n") + "\n");
        toy.install("--public-key ../ci.pub")
            .fails(&["the signature check"]);
    }
}
