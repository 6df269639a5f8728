//! Unpacking: odd archives, harmful ones, and the limits.

use crate::support::{Run, Runnable, Toy, read, snapshot, write};
use std::io::Write;
use std::process::Command;
use tar::EntryType;

/// Builds a component that copies the whole of `archive` to `share/tree`.
fn unpack(toy: &Toy, archive: &[u8]) -> Run {
    toy.recipe("tree", "[copy]\n\".\" = \"share/tree\"");
    toy.pin("tree", archive, &[toy.host_file(archive)]);
    toy.build("")
}

fn shell(toy: &Toy, script: &str) {
    Command::new("sh")
        .args(["-ec", script])
        .current_dir(&toy.folder)
        .run()
        .ok();
}

/// A header with any name at all, which the tar crate's own setters would refuse.
fn header(kind: EntryType, name: &str, link: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o777);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn every_format_gives_the_tree_that_gnu_tar_gives() {
    let toy = Toy::new();
    let long = "long-name/".repeat(30);
    write(
        &toy.folder.join(format!("in/top/{long}/deep é.txt")),
        "deep",
    );
    write(&toy.folder.join("in/top/run"), "#!/bin/sh\n");
    shell(
        &toy,
        "cd in/top; ln run hard; ln -s long-name/long-name soft; mkdir empty; truncate -s 1M sparse; chmod -R go=u,go-w .",
    );
    let expected = snapshot(&toy.folder.join("in/top"));
    for script in [
        "tar -C in -cf out top",
        "tar -C in --sparse -czf out ./top",
        "tar -C in --format=pax --pax-option=comment=abc -cJf out top",
        "tar -C in/top -cjf out .",
        "tar -C in --zstd -cf out top",
        "tar -C in -cf plain top; (head -c 3000 plain | gzip; tail -c +3001 plain | gzip) > out",
        "tar -C in/top -cJf data.tar.xz .; echo 2.0 > debian-binary; rm out; ar rc out debian-binary data.tar.xz",
    ] {
        shell(&toy, script);
        unpack(&toy, &std::fs::read(toy.folder.join("out")).unwrap()).ok();
        assert_eq!(snapshot(&toy.sdk.join("share/tree")), expected, "{script}");
    }
}

#[test]
fn an_entry_that_reaches_outside_is_named_and_touches_nothing() {
    let toy = Toy::new();
    let outside = toy.folder.join("outside");
    write(&outside.join("victim"), "safe");
    let before = snapshot(&outside);
    let folder = outside.display().to_string();
    let victim = outside.join("victim").display().to_string();
    let link = header(EntryType::Symlink, "link", &folder, 0);
    for (entries, name) in [
        (
            vec![header(
                EntryType::Regular,
                "../../../../outside/victim",
                "",
                0,
            )],
            "../outside/victim",
        ),
        (vec![header(EntryType::Regular, &victim, "", 0)], &victim),
        (
            vec![
                link.clone(),
                header(EntryType::Regular, "link/victim", "", 0),
            ],
            "link/victim",
        ),
        (
            vec![link.clone(), header(EntryType::Directory, "link", "", 0)],
            "`link`",
        ),
        (
            vec![
                link.clone(),
                header(EntryType::Link, "hard", "link/victim", 0),
            ],
            "`hard`",
        ),
        (vec![header(EntryType::Link, "hard", &victim, 0)], "`hard`"),
        (
            vec![header(EntryType::Directory, "link", "", 0), link.clone()],
            "`link`",
        ),
        (vec![header(EntryType::Fifo, "pipe", "", 0)], "`pipe`"),
    ] {
        unpack(&toy, &entries.concat()).fails(&["archive entry", name]);
        assert_eq!(snapshot(&outside), before, "{name}");
    }
    // A file that takes a link's name replaces the link, and does not write through it.
    unpack(
        &toy,
        &[
            header(EntryType::Symlink, "file", &victim, 0),
            header(EntryType::Regular, "file", "", 0),
        ]
        .concat(),
    )
    .ok();
    assert_eq!(read(outside.join("victim")), "safe");
}

#[test]
fn archives_past_the_limits_are_refused_in_bounded_memory() {
    let toy = Toy::new();
    let compressed = |head: Vec<u8>, block: &[u8], count: usize| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.write_all(&head).unwrap();
        for _ in 0..count {
            encoder.write_all(block).unwrap();
        }
        encoder.finish().unwrap()
    };
    let folders = header(EntryType::Directory, "same", "", 0).repeat(1001);
    for (archive, limit) in [
        (
            header(EntryType::Regular, "huge", "", 1 << 40),
            "expands past the limit",
        ),
        (
            compressed(
                header(EntryType::GNULongName, "name", "", 1 << 30),
                &[b'a'; 1 << 20],
                64,
            ),
            "header is over the limit",
        ),
        (
            compressed(Vec::new(), &folders, 1000),
            "limit of 1000000 entries",
        ),
        (b"<html>".to_vec(), "not an archive"),
        (header(EntryType::Regular, "short", "", 100), "cut short"),
    ] {
        toy.recipe("tree", "[cmake]");
        toy.pin("tree", &archive, &[toy.host_file(&archive)]);
        toy.build_command(&["prlimit", "--data=200000000"], "-j1")
            .run()
            .fails(&[limit]);
    }
}

#[test]
fn a_layout_gets_files_that_are_linked_from_outside_it() {
    let toy = Toy::new();
    write(&toy.folder.join("in/top/a/deep/file"), "text");
    shell(
        &toy,
        "cd in/top; mkdir hard; ln a/deep/file hard/file; ln -s a soft; cd ..; tar --sort=name -cf ../out top",
    );
    let archive = std::fs::read(toy.folder.join("out")).unwrap();
    let pin = format!(
        "version = \"1\"\nsha256 = \"{}\"\nurls = [\"{}\"]",
        crate::support::sha256(&archive),
        toy.host_file(&archive)
    );

    toy.recipe("tree", "[copy]\n\".\" = \"share/tree\"");
    for folder in ["a/deep", "hard", "soft/deep"] {
        toy.pin_text(
            "tree",
            &format!("{pin}\nlayout = {{ \"{folder}\" = \".\" }}"),
        );
        toy.build("").ok();
        assert_eq!(read(toy.sdk.join("share/tree/file")), "text", "{folder}");
    }
}
