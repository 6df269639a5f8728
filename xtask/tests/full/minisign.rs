//! Keys and signatures against the real `minisign`.

use crate::support::publishing::signed;
use crate::support::{Run, Runnable, Toy, read};
use std::io::Write;
use std::process::{Command, Stdio};

fn minisign(toy: &Toy, line: &str, typed: &str) -> Run {
    let mut command = Command::new("minisign");
    command
        .args(line.split(' '))
        .current_dir(&toy.folder)
        .env("HOME", &toy.folder);
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = child.expect("the tests need minisign");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(typed.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn minisign_and_quarry_take_each_others_keys_and_signatures() {
    let toy = signed();
    minisign(&toy, "-V -p ci.pub -m dist/index.json", "").ok();
    for flags in ["-S", "-S -l"] {
        minisign(&toy, &format!("{flags} -s ci.key -m dist/index.json"), "").ok();
        toy.install("--public-key ../ci.pub")
            .ok()
            .says(&["the signature is good"]);
    }

    minisign(&toy, "-G -W -s theirs.key -p theirs.pub", "").ok();
    toy.dist("--sign-key ../theirs.key --trust-index").ok();
    minisign(&toy, "-V -p theirs.pub -m dist/index.json", "").ok();
    let key = read(toy.folder.join("theirs.pub"));
    toy.install(&format!("--public-key {}", key.lines().nth(1).unwrap()))
        .ok();
}

#[test]
fn a_key_with_a_password_takes_it_from_the_environment() {
    let toy = Toy::new().with_note();
    minisign(&toy, "-G -s locked.key -p locked.pub", "sesame\nsesame\n").ok();
    let line = "dist --gfx gfx1151 --out ../dist --sign-key ../locked.key";
    toy.run(line).fails(&["QUARRY_KEY_PASSWORD"]);
    toy.command(line)
        .env("QUARRY_KEY_PASSWORD", "sesame")
        .run()
        .ok();
    minisign(&toy, "-V -p locked.pub -m dist/index.json", "").ok();
}
