//! With `--json`, stdout is one JSON object, however the command ends.

use crate::support::projects::scripted;
use crate::support::{Runnable, Toy, write};
use serde_json::json;

/// The commands that `quarry WORDS --help` lists.
fn commands_below(toy: &Toy, words: &str) -> Vec<String> {
    let help = toy.run(&format!("{words} --help")).ok().stdout;
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    list.take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .map(|name| format!("{words} {name}"))
        .collect()
}

#[test]
fn a_wrong_call_of_any_command_gives_json() {
    let toy = Toy::new();
    let commands = commands_below(&toy, "");
    assert!(commands.len() > 20, "{commands:?}");
    for command in commands {
        let run = toy
            .run(&format!("{command} --no-such-flag --json"))
            .exits(2);
        let error = &run.json()["error"];
        assert_eq!(
            error["message"],
            "unexpected argument '--no-such-flag' found"
        );
        assert_eq!(error["exit-code"], 2);
    }

    // After `--` the flag is another program's, and help is no failure.
    assert_eq!(
        toy.run("emulate --no-such-flag -- --json").exits(2).stdout,
        ""
    );
    toy.run("build --json --help").ok().prints(&["Usage:"]);
}

#[test]
fn a_failure_gives_as_json_what_stderr_says() {
    let toy = Toy::new().with_data();
    std::fs::remove_dir_all(toy.folder.join("archives")).unwrap();
    toy.write("occupied/own-file", "");
    for (line, code) in [
        ("build --gfx gfx1151 --out occupied", 1),
        ("plan --gfx gfx1151 absent", 2),
        ("dist --gfx gfx9999", 2),
        ("fetch", 1),
        ("verify absent", 1),
        ("diff absent absent", 1),
        ("inspect absent", 1),
        ("log data", 1),
        ("patch list absent", 2),
        ("install --from absent --gfx gfx1151 sdk", 1),
        ("emulate absent -- true", 2),
    ] {
        let run = toy.run(&format!("--json {line}")).exits(code);
        let error = run.json()["error"].clone();
        assert_eq!(error["exit-code"], code, "{line}");
        run.says(&[&format!("error: {}", error["message"].as_str().unwrap())]);
    }
}

#[test]
fn an_error_in_a_file_has_its_place_and_advice_apart() {
    let toy = Toy::new().with_data();
    toy.recipe("data", "\ndepends = [\"dota\"]\n[cmake]");
    let error = &toy.run("plan --gfx gfx1151 --json").exits(1).json()["error"];
    assert!(
        error["file"]
            .as_str()
            .unwrap()
            .ends_with("components/data.toml")
    );
    assert_eq!(error["line"], 2);
    assert_eq!(error["help"], "did you mean `data`?");
}

#[test]
fn a_partial_result_and_the_error_are_one_object() {
    let toy = Toy::new();
    toy.component("bad", "[cmake]", &scripted("message(FATAL_ERROR no)"));
    let run = toy.build("").exits(1);
    assert_eq!(run.actions(), "bad:failed");
    assert!(
        run.json()["error"]["message"]
            .as_str()
            .unwrap()
            .contains("bad")
    );
}

#[test]
fn the_output_of_a_command_in_a_shell_stays_out_of_the_json() {
    let toy = Toy::new().with_data();
    let run = toy
        .run("shell data --json -- echo hello")
        .ok()
        .says(&["hello"]);
    assert_eq!(run.json(), json!({ "component": "data" }));
    let run = toy.run("shell data --json -- sh -c 'echo hello; exit 3'");
    assert_eq!(run.exits(1).json()["error"]["exit-code"], 1);
}

#[test]
fn a_log_is_printed_whole_with_less_memory_than_its_size() {
    let toy = Toy::new().with_note();
    toy.build("").ok();
    let path = toy.run("log note --json").ok().json()["path"].clone();
    let path = std::path::Path::new(path.as_str().unwrap());

    // Characters of every length, so that some lie across any boundary between pieces.
    let mut text = "a\"é€🦀\n".repeat(40_000);
    write(path, &text);
    assert!(toy.run("log note --json").ok().json()["text"] == text);

    text += &"x".repeat(24 << 20);
    write(path, &text);
    let limited = ["prlimit", "--data=20000000"];
    assert!(toy.command_under(&limited, "log note").run().ok().stdout == text);
    let as_json = toy.command_under(&limited, "log note --json").run().ok();
    assert!(as_json.stdout.len() > text.len() && as_json.stdout.ends_with("x\"\n}\n"));
}
