//! `patch import`, of patches as people really post them.

use super::*;

const NEW_FILE: &str = "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n";

fn below(folder: &str, patch: &str) -> String {
    let moved = patch.replace(" a/", &format!(" a/{folder}/"));
    moved.replace(" b/", &format!(" b/{folder}/"))
}

fn import(bytes: &[u8], flags: &str) -> (Toy, Run) {
    let toy = toy_with(&[]);
    write(&toy.folder.join("a.patch"), bytes);
    let run = toy.run(&format!("patch import lib ../a.patch {flags}"));
    (toy, run)
}

#[test]
fn each_gives_what_the_clean_patch_gives() {
    let clean = set(10, "a") + NEW_FILE;
    let with_another = below("projects/lib", &clean) + &below("projects/other", NEW_FILE);
    let flowed = format!(
        "From: A <a@example.org>\nSubject: A\nContent-Type: text/plain;\n format=flowed\n\n---\n{}",
        clean.replace("\n ", "\n  ")
    );
    for (text, flags) in [
        (clean.replace('\n', "\r\n"), ""),
        (format!("\u{feff}{}", clean.trim_end()), ""),
        (clean.replace("\n ", "\n\u{a0}"), ""),
        (format!("Try this:\n```diff\n{clean}```\n-- \nAnn\n"), ""),
        (flowed, ""),
        (below("projects/lib", &clean), ""),
        (with_another, "--folder projects/lib/"),
    ] {
        let (toy, run) = import(text.as_bytes(), flags);
        run.ok();
        let tree = open(&toy, "lib");
        assert_eq!(
            git(&tree, "diff --name-only pristine"),
            "data.txt\nnew.txt\n",
            "{text}"
        );
        assert_eq!(
            read(tree.join("data.txt")) + &read(tree.join("new.txt")),
            lines(&[(10, "a")]) + "new\n"
        );
    }
}

#[test]
fn a_monorepos_new_file_lands_in_the_source() {
    let (toy, run) = import(below("projects/lib", NEW_FILE).as_bytes(), "");
    run.ok();
    assert_eq!(
        git(&open(&toy, "lib"), "diff --name-only pristine"),
        "new.txt\n"
    );
}

#[test]
fn what_cannot_be_repaired_gets_its_cause() {
    let clean = set(10, "a");
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let quoted: String = clean.lines().map(|line| format!("> {line}\n")).collect();
    let two_folders = below("projects/lib", &clean) + &below("projects/other", &clean);
    for (bytes, cause) in [
        (utf16, "UTF-16"),
        (quoted.into(), "quoted or indented"),
        (clean.replace("line ", "line\t").into(), "spaces, tabs"),
        (clean.replace(" line 9", " line\n9").into(), "wrapped"),
        (clean.replace('\n', "  \n").into(), "end in spaces"),
        (two_folders.into(), "--folder projects/lib"),
        (
            below("projects/renamed", NEW_FILE).into(),
            "--folder projects/renamed",
        ),
    ] {
        let (toy, run) = import(&bytes, "");
        run.fails(&[cause]);
        assert!(!toy.root.join("patches").exists());
    }
}

#[test]
fn a_cover_letter_is_passed_over_and_a_dash_is_standard_input() {
    let toy = toy_with(&[]);
    write(
        &toy.folder.join("0000.patch"),
        "Subject: [PATCH v2 0/1] Things\n\nWhy.\n",
    );
    write(
        &toy.folder.join("piped"),
        format!("Subject: [PATCH v2 1/1] Piped\n\n{}", set(10, "a")),
    );
    toy.run("patch import lib ../0000.patch")
        .fails(&["no unified diff"]);
    let mut command = toy.command("patch import lib ../0000.patch - --json");
    command.stdin(std::fs::File::open(toy.folder.join("piped")).unwrap());
    assert_eq!(command.run().ok().patches(), "0001-piped.patch:added");
}
