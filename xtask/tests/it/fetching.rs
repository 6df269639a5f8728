//! Downloads, against servers that misbehave.

use crate::support::projects::data;
use crate::support::server::{Server, respond, respond_partly};
use crate::support::{Runnable, Toy, files, find, read, sha256, tarball, write};
use std::process::Command;

fn archive() -> Vec<u8> {
    tarball(&data("data", "one\n"))
}

fn toy_fetching(urls: &[String]) -> Toy {
    let toy = Toy::new();
    toy.recipe("data", "[cmake]");
    toy.pin("data", &archive(), urls);
    toy
}

fn is_cached(toy: &Toy) -> bool {
    let path = toy.cache.join("downloads-v1").join(sha256(&archive()));
    std::fs::read(path)
        .inspect(|bytes| assert_eq!(*bytes, archive()))
        .is_ok()
}

/// A URL on a port where nothing listens.
fn dead_url() -> String {
    format!(
        "http://{}/dead",
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    )
}

#[test]
fn a_cut_download_is_appended_to_only_on_a_matching_206() {
    const CUT: usize = 60;
    for (answer, ranges) in [
        ("206", vec![None, Some(CUT)]),
        ("200", vec![None, Some(CUT)]),
        ("416", vec![None, Some(CUT), None]),
        ("206 elsewhere", vec![None, Some(CUT), None]),
        ("206 of other bytes", vec![None, Some(CUT), None]),
    ] {
        let server = Server::start(move |request, stream| {
            let body = archive();
            let range = |start| {
                format!(
                    "Content-Range: bytes {start}-{}/{}\r\n",
                    body.len() - 1,
                    body.len()
                )
            };
            match (request.range_start(), answer) {
                _ if request.number == 0 => respond_partly(stream, "200 OK", "", &body, CUT),
                (Some(start), "206") => {
                    respond(stream, "206 Partial", &range(start), &body[start..])
                }
                (Some(_), "206 elsewhere") => respond(stream, "206 Partial", &range(7), &body[7..]),
                (Some(start), "206 of other bytes") => {
                    respond(stream, "206 Partial", &range(start), b"junk")
                }
                (Some(_), "416") => respond(stream, "416 No", "", b""),
                _ => respond(stream, "200 OK", "", &body),
            }
        });
        let toy = toy_fetching(&[server.url("a.tar.gz")]);
        toy.run("fetch").ok();
        assert!(is_cached(&toy));
        assert_eq!(
            server
                .requests()
                .iter()
                .map(|it| it.range_start())
                .collect::<Vec<_>>(),
            ranges,
            "{answer}"
        );
    }
}

#[test]
fn a_download_that_never_completes_leaves_nothing_under_the_final_name() {
    let server = Server::start(|_, stream| respond_partly(stream, "200 OK", "", &archive(), 60));
    let toy = toy_fetching(&[server.url("a.tar.gz")]);
    toy.run("fetch").fails(&["cannot fetch data"]);
    assert!(!is_cached(&toy));
    assert!(server.requests().len() < 8);
}

#[test]
fn content_encoding_is_not_decoded() {
    let server = Server::start(|_, stream| {
        respond(stream, "200 OK", "Content-Encoding: gzip\r\n", &archive())
    });
    let toy = toy_fetching(&[server.url("a.tar.gz")]);
    toy.run("fetch").ok();
    assert!(is_cached(&toy));
}

#[test]
fn a_mirror_with_other_bytes_is_named_with_both_hashes_and_the_next_is_tried() {
    let (bad, good) = (Server::serving(b"<html>"), Server::serving(&archive()));
    let complaint = [&bad.url("a"), &sha256(b"<html>"), &sha256(&archive())].map(String::clone);
    let complaint = complaint.each_ref().map(String::as_str);
    let toy = toy_fetching(&[bad.url("a")]);
    let manifest = read(toy.root.join("manifests/toy.toml"));
    toy.build("").fails(&complaint);
    assert_eq!(read(toy.root.join("manifests/toy.toml")), manifest);

    toy.pin("data", &archive(), &[bad.url("a"), good.url("a")]);
    toy.build("").ok().says(&complaint);
    assert_eq!(read(toy.sdk.join("share/data.txt")), "one\n");
}

#[test]
fn a_busy_server_is_retried_a_few_times() {
    let server = Server::start(|request, stream| match request.number {
        0 => respond(stream, "429 Slow down", "Retry-After: 0\r\n", b""),
        1 => respond(stream, "503 Busy", "", b""),
        _ => respond(stream, "200 OK", "", &archive()),
    });
    toy_fetching(&[server.url("a")]).run("fetch").ok();
    assert_eq!(server.requests().len(), 3);

    for (status, wait, requests) in [
        ("503 Busy", "0", 4),
        ("429 Slow down", "86400", 1),
        ("404 Gone", "0", 1),
    ] {
        let server = Server::start(move |_, stream| {
            respond(stream, status, &format!("Retry-After: {wait}\r\n"), b"")
        });
        toy_fetching(&[server.url("a")])
            .run("fetch")
            .fails(&[&status[..3]]);
        assert_eq!(server.requests().len(), requests, "{status}");
    }
}

#[test]
fn a_failing_url_gets_one_try_when_another_follows_and_more_when_all_fail() {
    let busy_once = || {
        Server::start(|request, stream| match request.number {
            0 => respond(stream, "503 Busy", "", b""),
            _ => respond(stream, "200 OK", "", &archive()),
        })
    };
    let (first, good) = (busy_once(), Server::serving(&archive()));
    toy_fetching(&[dead_url(), first.url("a"), good.url("a")])
        .run("fetch")
        .ok();
    assert_eq!((first.requests().len(), good.requests().len()), (1, 1));

    let first = busy_once();
    toy_fetching(&[first.url("a"), "file:///no/such/file".into()])
        .run("fetch")
        .ok();
    assert_eq!(first.requests().len(), 2);
}

#[test]
fn a_stalled_server_is_left_for_the_next() {
    for sent in [None, Some(0)] {
        let stalled = Server::start(move |_, stream| {
            sent.inspect(|sent| respond_partly(stream, "200 OK", "", &archive(), *sent));
            std::io::Read::read(stream, &mut [0]).ok();
        });
        let toy = toy_fetching(&[]);
        toy.pin(
            "data",
            &archive(),
            &[stalled.url("a"), toy.host_file(&archive())],
        );
        toy.command("fetch")
            .env("QUARRY_HTTP_TIMEOUT", "1")
            .run()
            .ok()
            .says(&["timed out"]);
    }
}

#[test]
fn redirects_are_bounded_and_carry_no_credentials_elsewhere() {
    let looping =
        Server::start(|_, stream| respond(stream, "302 Found", "Location: /again\r\n", b""));
    let other = Server::serving(&archive());
    let location = format!("Location: {}\r\n", other.url("b"));
    let first = Server::start(move |_, stream| respond(stream, "302 Found", &location, b""));
    let secret = |url: String| url.replace("://", "://user:hunter2@") + "?token=hunter2";
    let toy = toy_fetching(&[secret(looping.url("a")), secret(first.url("a"))]);
    let run = toy.build("").ok().says(&["too many redirects"]);

    assert!(looping.requests().len() <= 11);
    assert!(first.requests()[0].headers.contains("authorization: basic"));
    let forwarded = &other.requests()[0].headers;
    assert!(
        !forwarded.contains("authorization") && !forwarded.contains("hunter2"),
        "{forwarded}"
    );
    let kept = [toy.sdk.join("share/quarry/manifest.json")]
        .into_iter()
        .chain(find(&toy.cache, ".log"));
    for text in [run.stdout, run.stderr].into_iter().chain(kept.map(read)) {
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn offline_makes_no_connection_and_lists_all_that_is_missing() {
    let server = Server::serving(&archive());
    let toy = toy_fetching(&[server.url("a")]);
    toy.recipe("second", "depends = [\"data\"]\n[cmake]");
    toy.pin("second", b"other", &[server.url("b")]);
    toy.build("--offline")
        .fails(&["data 1.0", "second 1.0", "quarry fetch"]);
    toy.run("fetch --offline")
        .fails(&["data 1.0", "second 1.0"]);
    toy.plan();
    assert!(server.requests().is_empty());

    toy.run("fetch data").ok();
    toy.build("--offline data").ok();
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn proxy_settings_are_followed() {
    let (proxy, origin) = (Server::serving(&archive()), Server::serving(&archive()));
    let fetch = |no_proxy| {
        toy_fetching(&[origin.url("a")])
            .command("fetch")
            .env("http_proxy", proxy.url(""))
            .env("NO_PROXY", no_proxy)
            .run()
            .ok()
    };
    fetch("");
    assert_eq!(
        (proxy.requests()[0].target.clone(), origin.requests().len()),
        (origin.url("a"), 0)
    );
    fetch("127.0.0.1");
    assert_eq!((proxy.requests().len(), origin.requests().len()), (1, 1));
}

#[test]
fn https_trusts_the_cas_that_the_system_is_given() {
    let toy = toy_fetching(&[]);
    write(&toy.folder.join("a.tar.gz"), archive());
    let openssl = |line: &str| {
        let mut command = Command::new("openssl");
        command.args(line.split(' ')).current_dir(&toy.folder);
        command
    };
    let new_key = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    openssl(&format!(
        "{new_key} -subj /CN=ca -keyout ca.key -out ca.pem"
    ))
    .run()
    .ok();
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    openssl(&format!(
        "{new_key} -subj /CN=server -CA ca.pem -CAkey ca.key {extensions} -keyout key.pem -out cert.pem"
    ))
    .run()
    .ok();
    let mut serve = openssl("s_server -accept 127.0.0.1:0 -WWW -cert cert.pem -key key.pem");
    let mut server = serve
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap()));
    let address = lines
        .find_map(|line| line.unwrap().strip_prefix("ACCEPT ").map(str::to_owned))
        .unwrap();
    toy.pin("data", &archive(), &[format!("https://{address}/a.tar.gz")]);

    let untrusted = toy.run("fetch");
    let trusted = toy
        .command("fetch")
        .env("SSL_CERT_FILE", toy.folder.join("ca.pem"))
        .run();
    server.kill().unwrap();
    server.wait().unwrap();
    untrusted.fails(&["certificate", "SSL_CERT_FILE"]);
    trusted.ok();
}

#[test]
fn sources_download_at_the_same_time() {
    let both_asked = std::sync::Arc::new(std::sync::Barrier::new(2));
    let server = Server::start(move |request, stream| {
        both_asked.wait();
        respond(stream, "200 OK", "", request.target.as_bytes());
    });
    let toy = Toy::new();
    for name in ["a", "b"] {
        toy.recipe(name, "[cmake]");
        toy.pin(name, format!("/{name}").as_bytes(), &[server.url(name)]);
    }
    toy.run("fetch").ok();
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn an_alternative_archive_has_its_own_layout_and_is_named_in_the_key_and_the_manifest() {
    let toy = toy_fetching(&[]);
    let nested = tarball(
        &data("data", "two\n")
            .into_iter()
            .map(|(path, text)| (format!("sub/dir/{path}"), text))
            .collect(),
    );
    let first = format!(
        "version = \"1.0\"\nsha256 = \"{}\"\nurls = [\"{}\"]\n",
        sha256(&archive()),
        dead_url()
    );
    let second = format!(
        "sha256 = \"{}\"\nurls = [\"{}\"]",
        sha256(&nested),
        toy.host_file(&nested)
    );
    toy.pin_text(
        "data",
        &format!(
            "{first}[[sources.data.alternatives]]\n{second}\nlayout = {{ \"sub/dir\" = \".\" }}"
        ),
    );
    toy.build("").ok();
    assert_eq!(read(toy.sdk.join("share/data.txt")), "two\n");
    let manifest = read(toy.sdk.join("share/quarry/manifest.json"));
    assert!(manifest.contains(&sha256(&nested)) && !manifest.contains(&sha256(&archive())));
    assert_eq!(toy.plan().actions(), "data:cached");

    toy.pin_text("data", &first);
    assert_eq!(toy.plan().reason("data"), "source changed");
}

#[test]
fn apt_is_judged_by_the_file_that_arrives() {
    let toy = toy_fetching(&["apt:testing/source/data=1.0-1".into()]);
    let (mirror, wanted) = (toy.folder.join("debian"), archive());
    write(&mirror.join("pool/data_1.0.orig.tar.gz"), &wanted);
    let listed = format!(
        " {} {} data_1.0.orig.tar.gz\n {} 5 data_1.0.orig-absent.tar.gz\n",
        sha256(&wanted),
        wanted.len(),
        sha256(b"other")
    );
    let index = format!(
        "Package: data\nBinary: data\nVersion: 1.0-1\nDirectory: pool\nChecksums-Sha256:\n{listed}\n"
    );
    write(&mirror.join("dists/testing/main/source/Sources"), index);
    let served = mirror.clone();
    let server = Server::start(move |request, stream| {
        match std::fs::read(served.join(request.target.trim_start_matches("/debian/"))) {
            Ok(body) => respond(stream, "200 OK", "", &body),
            Err(_) => respond(stream, "404 Not Found", "", b""),
        }
    });
    let machine = toy.folder.join("machine");
    for (path, text) in files(&[
        (
            "etc/apt/sources.list",
            &format!("deb {} stable main\n", server.url("debian")),
        ),
        ("var/lib/dpkg/status", ""),
    ]) {
        write(&machine.join(path), text);
    }
    let hook = format!(
        "APT::Update::Post-Invoke {{ \"touch {}/hook-ran\"; }};",
        machine.display()
    );
    write(
        &machine.join("apt.conf"),
        format!("Dir \"{}\";\n{hook}\n", machine.display()),
    );

    toy.command("fetch")
        .env("APT_CONFIG", machine.join("apt.conf"))
        .run()
        .ok();
    assert!(is_cached(&toy));
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.target.contains("absent"))
    );
    assert!(!machine.join("hook-ran").exists());
}

#[test]
fn pip_fetches_from_its_own_index_and_runs_only_the_pinned_archive() {
    let toy = Toy::new().with_data();
    let ran = toy.folder.join("ran");
    let backend = format!(
        "import os
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    open({ran:?}, 'w')
    os.mkdir(folder + '/data-1.0.dist-info')
    with open(folder + '/data-1.0.dist-info/METADATA', 'w') as file:
        print('Metadata-Version: 2.1', 'Name: data', 'Version: 1.0', sep=os.linesep, file=file)
    return 'data-1.0.dist-info'
"
    );
    let project =
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
    let package = tarball(&files(&[
        ("pyproject.toml", project),
        ("backend.py", &backend),
    ]));
    let served = package.clone();
    let server = Server::start(
        move |request, stream| match request.target.ends_with(".tar.gz") {
            true => respond(stream, "200 OK", "", &served),
            false => respond(
                stream,
                "200 OK",
                "Content-Type: text/html\r\n",
                b"<a href='/data-1.0.tar.gz'>data</a>",
            ),
        },
    );
    let fetch = || {
        toy.command("fetch --json")
            .env("PIP_INDEX_URL", server.url("simple"))
            .run()
    };

    toy.pin("data", b"another archive", &["pip:data==1.0".into()]);
    fetch().fails(&["pip:data==1.0", "DO NOT MATCH THE HASHES"]);
    assert!(!ran.exists());
    toy.pin("data", &package, &["pip:data==1.0".into()]);
    assert_eq!(
        fetch().ok().json()["sources"][0]["sha256"],
        sha256(&package)
    );
    assert!(ran.exists());
    toy.pin("data", &package, &["pip:--pre==1.0".into()]);
    fetch().fails(&["write pip:NAME==VERSION"]);
}

#[test]
fn a_damaged_download_is_fetched_again() {
    let server = Server::serving(&archive());
    let toy = toy_fetching(&[server.url("a")]);
    toy.run("fetch").ok();
    write(
        &toy.cache.join("downloads-v1").join(sha256(&archive())),
        vec![0; archive().len()],
    );
    toy.build("").ok().says(&["damaged"]);
    assert!(is_cached(&toy));
    assert_eq!(server.requests().len(), 2);
}

const CONDA_FILE: &str = "linux-64/_data-1.0-h0_1.conda";

fn toy_fetching_from_conda() -> Toy {
    toy_fetching(&[format!("conda:{CONDA_FILE}")])
}

#[test]
fn a_conda_package_comes_quietly_from_the_channel_that_the_settings_name() {
    let server = Server::serving(&archive());
    let (right, wrong) = (server.url("right"), server.url("wrong"));
    let alias = |url: &str| format!("channel_alias: {url}\n");
    let custom = |url: &str| format!("custom_channels:\n  conda-forge: {url}/\n");
    let mirrored = format!(
        "mirrored_channels:\n  conda-forge: ['{}', '{right}/conda-forge']\n",
        dead_url()
    );
    let channel = format!("{right}/conda-forge");

    for (variable, settings) in [
        (
            ("QUARRY_CONDA_MIRROR", channel.as_str()),
            vec![(".condarc", custom(&wrong))],
        ),
        (
            ("CONDA_CHANNEL_ALIAS", &right),
            vec![(".condarc", alias(&wrong))],
        ),
        (
            ("CONDA_CHANNEL_ALIAS", &wrong),
            vec![(".conda/condarc.d/a.yml", custom(&right))],
        ),
        (
            ("SERVER", &right),
            vec![
                (".config/conda/condarc", alias(&wrong)),
                (".condarc", alias("${SERVER}")),
                (".mambarc", String::new()),
            ],
        ),
        (
            ("QUARRY_CONDA_MIRROR", " "),
            vec![(".mambarc", custom(&wrong) + &mirrored)],
        ),
    ] {
        let toy = toy_fetching_from_conda();
        for (path, text) in &settings {
            write(&toy.folder.join("home").join(path), text);
        }

        let run = toy.command("fetch --json").envs([variable]).run().ok();

        assert!(is_cached(&toy));
        assert_eq!(run.stderr, "");
        assert_eq!(
            run.json()["sources"][0]["url"],
            format!("conda:{CONDA_FILE}")
        );
        assert_eq!(
            server.requests().pop().unwrap().target,
            format!("/right/conda-forge/{CONDA_FILE}"),
            "{settings:?}"
        );
    }
}

#[test]
fn a_conda_channel_in_a_folder_works_offline_and_is_checked() {
    let toy = toy_fetching_from_conda();
    let (channel, server) = (toy.folder.join("channel"), Server::serving(&archive()));
    let run = |line, mirror: &str| toy.command(line).env("QUARRY_CONDA_MIRROR", mirror).run();
    let folder = channel.to_str().unwrap();

    run("fetch --offline", &server.url("")).fails(&["data 1.0"]);
    assert!(server.requests().is_empty());

    write(&channel.join(CONDA_FILE), "other bytes");
    run("fetch", folder).fails(&[&format!("conda:{CONDA_FILE}"), "wrong contents"]);
    run("pin check", folder).fails(&["1 of 1 URLs"]);
    assert!(!is_cached(&toy));

    write(&channel.join(CONDA_FILE), archive());
    run("pin check", folder).ok();
    run("fetch --offline", folder).ok();
    assert!(is_cached(&toy));
}

#[test]
fn mistakes_in_conda_urls_and_settings_are_explained() {
    for url in ["conda:a.conda", "conda:../a.conda", "conda:noarch/../a"] {
        toy_fetching(&[url.into()])
            .run("fetch --offline")
            .fails(&["write conda:SUBDIR/FILE"]);
    }

    let toy = toy_fetching_from_conda();
    for text in ["channel_alias: [", "channel_alias: ftp://127.0.0.1"] {
        write(&toy.folder.join("home/.condarc"), text);
        toy.run("fetch --offline")
            .fails(&[".condarc cannot be used", "QUARRY_CONDA_MIRROR"]);
    }
}
