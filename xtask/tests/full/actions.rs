//! Every command of a build is cached, and none is replayed where running it would give something else.

use crate::support::machine::llvm;
use crate::support::projects::{c_project, cmake, scripted};
use crate::support::{Files, Runnable, Toy, diff, files, read, snapshot};

const MODES: [&str; 2] = ["--sandbox require", "--sandbox off"];

/// A project with one custom command for each script. Each runs in a folder of its name, after those
/// before it, with the source as `$1`, and leaves the file `out`.
fn project(scripts: &[(&str, &str)], setup: &str) -> Files {
    let mut body = format!("set(SRC ${{CMAKE_SOURCE_DIR}})\n{setup}\n");
    let mut earlier = None;
    for (name, _) in scripts {
        body += &format!(
            "file(MAKE_DIRECTORY ${{CMAKE_BINARY_DIR}}/at/{name})
            add_custom_target({name} ALL sh -e ${{SRC}}/{name}.sh ${{SRC}} WORKING_DIRECTORY at/{name})
            install(FILES ${{CMAKE_BINARY_DIR}}/at/{name}/out DESTINATION share RENAME {name})\n"
        );
        if let Some(earlier) = earlier.replace(name) {
            body += &format!("add_dependencies({name} {earlier})\n");
        }
    }
    let mut source = scripted(&body);
    let as_file = |(name, script): &(&str, &str)| (format!("{name}.sh"), script.to_string());
    source.extend(scripts.iter().map(as_file));
    source
}

#[test]
fn a_command_runs_again_whatever_way_it_learnt_of_a_change() {
    // Each with what it gives at first, and after the change.
    let cases = [
        ("readlink", "basename $(readlink $1/link) > out", "a", "b"),
        ("through", "cat $1/link/name > out", "a", "b"),
        ("above", "cat $1/deep/../name > out", "a", "b"),
        ("listing", "echo $(ls $1/varies) > out", "one", "one two"),
        (
            "absent",
            "test -e $1/varies/two && echo y > out || echo n > out",
            "n",
            "y",
        ),
        ("size", "stat -c %s $1/value > out", "2", "3"),
        (
            "mode",
            "test -x $1/tool && echo y > out || echo n > out",
            "n",
            "y",
        ),
        (
            "own_link",
            "cd $1; cat /proc/self/cwd/value > $OLDPWD/out",
            "1",
            "22",
        ),
        ("renamed", "cp $1/value ../given; echo x > out", "x", "x"),
        ("taken", "mv ../given out", "1", "22"),
        (
            "made",
            "mkdir ../folder; cp $1/value ../folder; echo x > out",
            "x",
            "x",
        ),
        ("moved", "mv ../folder mine; echo x > out", "x", "x"),
        ("inside", "cat ../moved/mine/value > out", "1", "22"),
        ("begun", "cp $1/value ../log; echo x > out", "x", "x"),
        ("appended", "echo end >> ../log; echo x > out", "x", "x"),
        ("ended", "echo $(cat ../log) > out", "1 end", "22 end"),
        ("twins", "echo x > out; ln out ../twin", "1", "22"),
        (
            "rewritten",
            "cat $1/value > ../twin; cat ../twins/out > out",
            "1",
            "22",
        ),
        (
            "late",
            "(sleep 0.2; cp $1/value ../delayed) >/dev/null 2>&1 & echo x > out",
            "x",
            "x",
        ),
        (
            "awaited",
            "until test -s ../delayed; do sleep 0.05; done; cp ../delayed out",
            "1",
            "22",
        ),
    ];
    let scripts = cases.map(|case| (case.0, case.1));
    for mode in MODES {
        let toy = Toy::new();
        for (side, value) in [("a", "1\n"), ("b", "22\n")] {
            let setup = format!(
                "file(CREATE_LINK {side} ${{SRC}}/link SYMBOLIC)
                file(CREATE_LINK {side}/inner ${{SRC}}/deep SYMBOLIC)"
            );
            let mut source = project(&scripts, &setup);
            source.extend(files(&[
                ("a/name", "a"),
                ("a/inner/x", ""),
                ("varies/one", ""),
            ]));
            source.extend(files(&[
                ("b/name", "b"),
                ("b/inner/x", ""),
                ("value", value),
            ]));
            source.extend(match side {
                "a" => files(&[("tool", "# a")]),
                _ => files(&[("tool", "#!a"), ("varies/two", "")]),
            });
            toy.component("app", "[cmake]", &source);
            toy.build(mode).ok();
            for (name, _, before, after) in cases {
                let wanted = if side == "a" { before } else { after };
                let made = read(toy.sdk.join("share").join(name));
                assert_eq!(made.trim(), wanted, "{name}, {mode}");
            }
        }
    }
}

#[test]
fn a_replay_leaves_what_the_command_left() {
    let script = "mkdir -p a/b; echo text > a/b/file; chmod 750 a/b/file; ln -s b/file a/link
        cp -p $1/old a/kept; rm $1/old; touch stamp; echo said; od -An -N8 -tx8 /dev/urandom > out";
    let survey = "cd ../first; cat $1/value > ../survey/out
        { stat -c '%N %a' a/b/file a/link; date -r a/kept +%Y; ls stamp; test -e $1/old || echo gone; } >> ../survey/out";
    for mode in MODES {
        let toy = Toy::new();
        let mut randoms = Vec::new();
        for value in ["1", "2"] {
            let mut source = project(&[("first", script), ("survey", survey)], "");
            source.extend(files(&[("old", ""), ("value", value)]));
            toy.component("app", "[cmake]", &source);
            toy.build(mode).ok();
            let left = "'a/b/file' 750\n'a/link' -> 'b/file' 777\n1980\nstamp\ngone\n";
            assert_eq!(read(toy.sdk.join("share/survey")), format!("{value}{left}"));
            toy.run("log app").prints(&["\nsaid\n"]);
            randoms.push(read(toy.sdk.join("share/first")));
        }
        assert_eq!(randoms[0], randoms[1], "it was not replayed");
    }
}

#[test]
fn links_and_nested_projects_are_cached() {
    let body = "include(ExternalProject)
        ExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/inner BINARY_DIR inner INSTALL_COMMAND \"\")
        install(PROGRAMS ${CMAKE_BINARY_DIR}/inner/app DESTINATION bin)";
    let inner = "add_executable(app main.c)\ntarget_link_options(app PRIVATE -Wl,--build-id=uuid)";
    let toy = Toy::new();
    let mut programs = Vec::new();
    for comment in ["1", "2"] {
        let mut source = scripted(&format!("# {comment}\n{body}"));
        let inner = cmake("C", inner);
        source.extend(files(&[
            ("inner/CMakeLists.txt", &inner),
            ("inner/main.c", "int main() {}"),
        ]));
        toy.component("app", "[cmake]", &source);
        toy.build("").ok();
        assert_eq!(toy.compiled("app").contains("main.c"), comment == "1");
        programs.push(std::fs::read(toy.sdk.join("bin/app")).unwrap());
    }
    assert!(
        programs[0] == programs[1],
        "a second link gave another random ID"
    );
}

#[test]
fn a_compile_with_megabytes_of_warnings_is_cached() {
    let warnings = format!("#warning {}\n", "long ".repeat(200)).repeat(1500);
    let toy = Toy::new();
    for (comment, compiled) in [("1", "main.c"), ("2", "")] {
        let body = format!("# {comment}\nadd_executable(app main.c)\ninstall(TARGETS app)");
        toy.component(
            "app",
            "[cmake]",
            &c_project(&body, &format!("{warnings}int main() {{}}")),
        );
        toy.build("").ok();
        assert_eq!(toy.compiled("app"), compiled);
        assert!(toy.run("log app").stdout.len() > 2 << 20);
    }
}

#[test]
fn a_script_keeps_its_objects_for_another_gpu_and_one_in_tmp_is_made_again() {
    let script = "$CC -c one.c; $CC -MD -MF two.d -c two.c -o /tmp/two.o
        mkdir $1/bin; $CC one.o /tmp/two.o -o $1/bin/app";
    let toy = Toy::new();
    toy.component(
        "app",
        "per-gfx = true\n[script]\nrun = [[\"sh\", \"-e\", \"build.sh\", \"{prefix}\"]]",
        &files(&[
            ("build.sh", script),
            ("one.c", "int one;"),
            ("two.c", "int main() {}"),
        ]),
    );
    for (gfx, compiled) in [("gfx1100", "one.c two"), ("gfx1151", "two")] {
        toy.build(&format!("--gfx {gfx} --sandbox require")).ok();
        assert_eq!(toy.compiled("app"), compiled);
    }
}

#[test]
fn every_source_has_one_time_and_make_sees_a_patched_one_as_newer() {
    let main = "#include <stdio.h>\nint main() { puts(\"old \" __TIMESTAMP__); }\n";
    let toy = Toy::new();
    let body = "add_executable(app main.c)\ninstall(TARGETS app)";
    toy.component("app", "[cmake]", &c_project(body, main));
    toy.series(
        "app",
        &[(
            "a.patch",
            &diff("main.c", main, &main.replace("old", "new")),
        )],
    );

    let makefile = "all: shipped\n\tcp shipped $(TO)\nshipped: origin\n\tcp origin shipped\n";
    toy.component(
        "made",
        "[script]\nrun = [[\"make\", \"TO={prefix}\"]]",
        &files(&[
            ("Makefile", makefile),
            ("origin", "old\n"),
            ("shipped", "old\n"),
        ]),
    );
    toy.series("made", &[("a.patch", &diff("origin", "old\n", "new\n"))]);
    toy.build("").ok();
    assert_eq!(toy.output_of("bin/app"), "new Tue Jan  1 00:00:00 1980");
    assert_eq!(read(toy.sdk.join("shipped")), "new\n");
}

#[test]
fn a_hip_object_holds_its_device_code_under_any_flags() {
    for flags in ["-save-temps", "-flto -ffat-lto-objects", "-fembed-bitcode"] {
        let toy = Toy::new();
        let clang = llvm("clang++");
        let script = format!(
            "{:?} -x hip --offload-arch=gfx1151 -nogpuinc -nogpulib {flags} -c a.cpp -o $1/a.o
            if objcopy --dump-section .llvm.lto=a.bc $1/a.o copy || objcopy --dump-section .llvmbc=a.bc $1/a.o copy; then
                test ! -e a.bc || {0:?} -c a.bc -o $1/a.o
            fi",
            clang.get_program()
        );
        toy.component(
            "app",
            "[script]\nrun = [[\"sh\", \"-e\", \"build.sh\", \"{prefix}\"]]",
            &files(&[
                ("build.sh", &script),
                ("a.cpp", "__attribute__((device)) int x = 1;"),
            ]),
        );
        toy.build("").ok();
        toy.command("inspect")
            .arg(toy.sdk.join("a.o"))
            .run()
            .ok()
            .prints(&["gfx1151"]);
    }
}

#[test]
fn check_replaces_a_stored_build_that_is_wrong_here_and_in_the_remote_cache() {
    let toy = Toy::new();
    // Nothing watches the kernel's own files.
    let script = "cat /proc/sys/kernel/hostname > out";
    toy.component("app", "[cmake]", &project(&[("name", script)], ""));
    toy.run("keygen ci").ok();
    let build = |host: &str, flags: &str| {
        let named = format!("hostname {host} && exec \"$0\" \"$@\"");
        let flags = format!("--sandbox off --remote-cache ../remote --sign-key ci.key {flags}");
        let run = (toy.build_command(&["unshare", "-Uru", "sh", "-c", &named], &flags)).run();
        (read(toy.sdk.join("share/name")), run)
    };
    assert_eq!(build("wrong", "--push").0, "wrong\n");

    let (name, run) = build("right", "--push --check");
    let run = run.fails(&["app: share/name", "was wrong, and has been replaced"]);
    assert!(!run.stderr.contains("look for dates"));
    assert_eq!(name, "right\n");
    let whole = snapshot(&toy.sdk);
    assert_eq!(build("other", "").1.ok().actions(), "app:cached");
    assert_eq!(snapshot(&toy.sdk), whole);

    // The command's record was replaced too, and pushed.
    toy.component(
        "app",
        "[cmake]",
        &project(&[("name", script)], "# Changed."),
    );
    let (name, run) = build("other", "");
    assert_eq!(
        (name.as_str(), run.ok().actions().as_str()),
        ("right\n", "app:built")
    );
    std::fs::remove_dir_all(&toy.cache).unwrap();
    assert_eq!(build("other", "").0, "right\n");
}
