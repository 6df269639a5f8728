//! `patch list` and `patch check`.

use super::*;

#[test]
fn list_reads_mails_debian_headers_and_free_text() {
    let mail = "From 0123 Mon Sep 17 00:00:00 2001\nFrom: =?UTF-8?q?Zo=C3=AB=20Dev?= <z@example.org>\n\
        Subject: [PATCH 1/2] A long\n subject\n\nIt hangs\nat exit.\n\nDrop-When: 2.0 is pinned\n\
        Upstream-Status: Submitted [https://example.org/pull/1]\n---\n data.txt | 2 +-\n\n";
    let debian = "Description: Short\n More\n .\n words.\nAuthor: A B <a@example.org>\nForwarded: https://example.org/2\n";
    let toy = toy_with(&[
        (
            "a.patch #+gfx1151 #+gfx103X-all #exclusive",
            &(mail.to_owned() + &set(10, "a")),
        ),
        ("b.patch", &(debian.to_owned() + &set(20, "b"))),
        (
            "c.patch",
            &("Free text.\nAnd why.\n".to_owned() + &set(30, "c")),
        ),
        ("d.patch", &set(40, "d")),
    ]);
    let listed = toy.run("patch list --json").ok().json();
    let facts = |index: usize| {
        let keys = [
            "subject",
            "reason",
            "author",
            "upstream-status",
            "upstream-link",
            "drop-when",
        ];
        keys.map(|key| listed["patches"][index][key].as_str().unwrap_or("-"))
            .join("|")
    };
    let link = "https://example.org/pull/1";
    assert_eq!(
        facts(0),
        format!(
            "A long subject|It hangs at exit.|Zoë Dev <z@example.org>|Submitted|{link}|2.0 is pinned"
        )
    );
    assert_eq!(
        facts(1),
        "Short|More words.|A B <a@example.org>|Forwarded|https://example.org/2|-"
    );
    assert_eq!(facts(2), "Free text.|And why.|-|-|-|-");
    assert_eq!(facts(3), "||-|-|-|-");
    toy.run("patch list lib").ok().prints(&[
        "gfx1151, gfx103X-all (exclusive)",
        link,
        "It hangs at exit.",
    ]);
    toy.run("patch list lob")
        .exits(2)
        .says(&["did you mean `lib`"]);
}

#[test]
fn check_tells_the_faults_apart() {
    let toy = toy_with(&[
        ("good.patch", &set(10, "a")),
        ("taken.patch", &change(20, "before", "line 20")),
        ("broken.patch", &change(30, "never", "c")),
        ("on-top.patch", &change(30, "c", "d")),
        ("later.patch", &set(50, "e")),
    ]);
    toy.write("patches/lib/sub/forgotten.patch", set(40, "f"));
    toy.write("patches/lib/README", "notes\n");
    toy.write("patches/gone/old.diff", set(40, "f"));
    let run = toy.run("patch check --json").fails(&[
        "hunk 1 conflicts at data.txt:27",
        "-never",
        "blocked by broken.patch",
    ]);
    assert_eq!(
        run.patches(),
        "good.patch:applies taken.patch:upstream broken.patch:conflicts on-top.patch:blocked later.patch:applies \
         sub/forgotten.patch:unlisted old.diff:unlisted"
    );
}

#[test]
fn check_tries_single_targets_and_every_mix_that_is_allowed() {
    let a = set(10, "a");
    let b = set(10, "b");
    let toy = toy_with(&[("a.patch #+gfx1151", &a), ("b.patch #+gfx1036", &b)]);
    toy.run("patch check")
        .fails(&["b.patch: for gfx1036,gfx1151: hunk 1"]);
    toy.series(
        "lib",
        &[
            ("a.patch #+gfx1151 #exclusive", &a),
            ("b.patch #+gfx1036", &b),
        ],
    );
    toy.run("patch check").ok();
    toy.series(
        "lib",
        &[
            ("a.patch #+gfx1151", &a),
            ("b.patch #+gfx1151 #+gfx1036", &change(10, "a", "b")),
        ],
    );
    toy.run("patch check")
        .fails(&["b.patch: for gfx1036: hunk 1"]);
}
