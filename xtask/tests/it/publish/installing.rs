//! `install`.

use crate::support::publishing::{sdk_name, true_index};
use crate::support::server::{Server, respond, respond_partly};
use crate::support::*;

#[test]
fn it_takes_the_latest_or_the_day_that_is_named() {
    let toy = Toy::new();
    for (day, text) in [(2, "new"), (1, "old")] {
        toy.set_note(text);
        toy.dist(&format!("--date 2025010{day}")).ok();
    }
    assert_eq!(
        std::fs::canonicalize(toy.install("").ok().stdout.trim()).unwrap(),
        toy.sdk
    );
    assert_eq!(toy.installed_note(), "new");
    toy.verify().ok();
    toy.install("--date 2025-01-01 --version 1.0").ok();
    assert_eq!(toy.installed_note(), "old");
    toy.install("--date 20250103")
        .fails(&["from 2025-01-03", "2025-01-02", "2025-01-01"]);
    toy.install("--version 2").fails(&["of version 2"]);
    toy.install("--runtime").fails(&["runtime-only"]);
}

#[test]
fn it_finds_a_target_in_a_family_and_substitutes_none() {
    let toy = Toy::new().with_note();
    for gfx in ["gfx110X-all", "gfx90a", "gfx942:xnack-"] {
        toy.dist(&format!("--gfx {gfx}")).ok();
    }
    let chosen =
        |gfx: &str| toy.install(&format!("--json --gfx {gfx}")).ok().json()["file"].to_string();
    for gfx in ["GFX1101", "gfx1100,gfx1102", "gfx110x-all", "gfx110X-dgpu"] {
        assert!(chosen(gfx).contains("-gfx110X-all-"), "{gfx}");
    }
    assert!(chosen("gfx90a:xnack+").contains("-gfx90a-linux"));
    for gfx in ["gfx1151", "gfx942", "gfx942:xnack+", "gfx1100,gfx90a"] {
        toy.install(&format!("--gfx {gfx}"))
            .fails(&["has no SDK for", "gfx942:xnack-"]);
    }
    toy.install("--gfx gfx115l").exits(2).says(&["gfx1151"]);
}

#[test]
fn an_sdk_that_is_there_is_fetched_again_only_if_it_is_damaged() {
    let toy = Toy::new().with_note();
    toy.dist("").ok();
    let action = || toy.install("--json").ok().json()["action"].clone();
    let before = toy
        .dist_folder()
        .join("index.json")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    assert_eq!([action(), action()], ["installed", "unchanged"]);
    assert!(
        toy.sdk
            .join("share/note.txt")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
            >= before
    );
    write(&toy.sdk.join("share/note.txt"), "eno");
    assert_eq!(
        (action(), toy.installed_note()),
        ("installed".into(), "one".into())
    );
}

#[test]
fn a_failed_install_leaves_the_old_sdk_as_it_was() {
    let toy = Toy::new().with_note();
    toy.dist("").ok();
    toy.install("").ok();
    toy.set_note("two");
    toy.dist("--replace").ok();
    let before = snapshot(&toy.sdk);
    let path = toy.dist_folder().join(format!("{}.tar.zst", sdk_name()));
    let good = std::fs::read(&path).unwrap();
    let mut index = true_index(&toy.dist_folder());
    let refused = |parts: &[&str]| {
        toy.install("").fails(parts);
        assert_eq!(snapshot(&toy.sdk), before);
        assert!(find(&toy.folder, ".quarry-new").is_empty());
    };

    write(&path, &good[1..]);
    refused(&["wrong hash", &sha256(&good), &sha256(&good[1..])]);
    write(&path, [&good[..], b"more"].concat());
    refused(&["larger than"]);
    std::fs::remove_file(&path).unwrap();
    refused(&["is not there"]);
    let no_sdk = tarball(&files(&[("a", "b")]));
    for (bytes, complaint) in [
        (&good[..good.len() - 9], "cannot unpack"),
        (&no_sdk, "not a Quarry SDK"),
    ] {
        index["sdks"][0]["files"][0]["sha256"] = sha256(bytes).into();
        write(&toy.dist_folder().join("index.json"), index.to_string());
        write(&path, bytes);
        refused(&[complaint]);
    }
    index["sdks"][0]["files"][0]["name"] = "../sdk/env.sh".into();
    for (text, complaint) in [
        (
            index.to_string().as_str(),
            "not the name of a published file",
        ),
        ("{\"format\": 2}", "upgrade Quarry"),
        ("<html>", "as an index of SDKs"),
    ] {
        write(&toy.dist_folder().join("index.json"), text);
        refused(&[complaint]);
    }
}

#[test]
fn a_folder_with_the_users_files_is_refused() {
    let toy = Toy::new().with_note();
    toy.dist("").ok();
    write(&toy.sdk.join("thesis.tex"), "mine");
    toy.install("").fails(&["thesis.tex"]);
    assert_eq!(read(toy.sdk.join("thesis.tex")), "mine");
}

#[test]
fn over_http_it_retries_resumes_and_shows_no_password() {
    let toy = Toy::new().with_note();
    toy.dist("").ok();
    let folder = toy.folder.clone();
    let server = Server::start(move |request, stream| {
        let Ok(bytes) = std::fs::read(folder.join(&request.target[1..])) else {
            return respond(stream, "404 Not Found", "", b"");
        };
        match request.range_start() {
            _ if request.number == 0 => respond(stream, "503 Busy", "Retry-After: 0\r\n", b""),
            Some(start) => {
                let range = format!(
                    "Content-Range: bytes {start}-{}/{}\r\n",
                    bytes.len() - 1,
                    bytes.len()
                );
                respond(stream, "206 Partial Content", &range, &bytes[start..]);
            }
            None => respond_partly(stream, "200 OK", "", &bytes, 100),
        }
    });
    let install = |path: &str| {
        let url = server.url(path).replace("//", "//me:sesame@");
        let run = toy.run(&format!("install --from {url} --gfx gfx1151 ../sdk"));
        assert!(!run.stderr.contains("sesame"), "{}", run.stderr);
        run
    };
    for path in ["dist/index.json", "dist", "dist/"] {
        install(path).ok();
    }
    assert_eq!(toy.installed_note(), "one");
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.target.ends_with(".zst") && request.range_start() == Some(100))
    );
    install("elsewhere").fails(&["there is no index at http://127.0.0.1"]);
}

#[test]
fn a_plus_in_a_name_is_escaped_for_a_bucket_that_is_read_over_http() {
    let toy = Toy::new().with_note();
    let manifest = toy.root.join("manifests/toy.toml");
    let text = crate::support::read(&manifest).replace("\"1.0\"", "\"1.0+team\"");
    toy.write("manifests/toy.toml", text);
    toy.dist("").ok();

    let folder = toy.dist_folder();
    let bucket = Server::start(move |request, stream| {
        let key = request.target[1..].replace('+', " ").replace("%2B", "+");
        match std::fs::read(folder.join(key)) {
            Ok(bytes) => respond(stream, "200 OK", "", &bytes),
            Err(_) => respond(stream, "404 Not Found", "", b""),
        }
    });

    let url = bucket.url("index.json");
    toy.run(&format!("install --from {url} --gfx gfx1151 ../sdk"))
        .ok();
    assert_eq!(toy.installed_note(), "one");
    let last = bucket.requests().pop().unwrap();
    assert!(last.target.contains("1.0%2Bteam"), "{}", last.target);
}
