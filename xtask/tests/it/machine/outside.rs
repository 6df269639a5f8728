//! The built-in recipes, `init`, completions, `--help` and colour.

use crate::support::machine::Machine;
use crate::support::{QUARRY, Runnable, read, snapshot, write};
use std::process::Command;

#[test]
fn the_built_in_recipes_build_in_any_folder() {
    let machine = Machine::with_gpus(&[]);
    machine
        .run_outside("build --gfx gfx1151 --compiler host rocm-agent-enumerator")
        .ok()
        .says(&["built-in recipes"]);
    let enumerator = machine
        .toy
        .folder
        .join("out/sdk-gfx1151/bin/rocm_agent_enumerator");
    let run = Command::new(enumerator)
        .env_clear()
        .env("QUARRY_SYSROOT", &machine.sysroot)
        .run()
        .ok();
    assert_eq!(run.stdout, "gfx1151\n");
    assert_eq!(
        std::fs::read_dir(machine.toy.cache.join("scratch-v1"))
            .unwrap()
            .count(),
        0
    );
    machine
        .run_outside("plan --gfx gfx1151 --root absent")
        .fails(&["holds no release manifest"]);
}

#[test]
fn init_writes_a_root_whose_edits_take_effect() {
    let machine = Machine::with_gpus(&[]);
    machine
        .run_outside("build --gfx gfx1151 --compiler host rocm-agent-enumerator")
        .ok();
    machine
        .run_outside("init 'my root'")
        .ok()
        .prints(&["my root"]);
    let root = machine.toy.folder.join("my root");
    for folder in ["components", "third-party", "patches", "manifests"] {
        assert!(root.join(folder).is_dir(), "{folder}");
    }
    let plan = || {
        machine
            .command("plan --json --gfx gfx1151 --compiler host rocm-agent-enumerator")
            .current_dir(&root)
            .run()
            .ok()
    };
    assert_eq!(plan().actions(), "rocm-agent-enumerator:cached");
    let script = root.join("components/rocm-agent-enumerator/rocm_agent_enumerator.sh");
    write(&script, read(&script) + "# mine\n");
    assert_eq!(plan().actions(), "rocm-agent-enumerator:build");

    let before = snapshot(&root);
    machine
        .run_outside("init 'my root'")
        .fails(&["is not empty", "nothing was written"]);
    assert_eq!(snapshot(&root), before);
}

#[test]
fn completions_offer_commands_and_flags() {
    let machine = Machine::with_gpus(&[]);
    machine
        .toy
        .write("quarry.bash", machine.run("completions bash").ok().stdout);
    let complete = |words: &str, index: u8, last: &str| {
        let script = format!(
            ". ./quarry.bash; COMP_WORDS=({words}); COMP_CWORD={index}; _quarry quarry {last} x; echo \"${{COMPREPLY[@]}}\""
        );
        Command::new("bash")
            .args(["-c", &script])
            .current_dir(&machine.toy.root)
            .run()
            .ok()
            .stdout
    };
    assert_eq!(complete("quarry doc", 1, "doc"), "doctor\n");
    assert_eq!(complete("quarry doctor --sys", 2, "--sys"), "--sysroot\n");
    machine
        .run("completions zsh")
        .ok()
        .prints(&["#compdef quarry"]);
    machine
        .run("completions fish")
        .ok()
        .prints(&["complete -c quarry"]);
    machine.run("completions tcsh").exits(2).says(&["bash"]);
}

#[test]
fn every_command_has_examples() {
    let machine = Machine::with_gpus(&[]);
    let help = machine.run("--help").ok().prints(&["Examples:"]).stdout;
    let lines = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands = lines
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands.filter(|name| *name != "help").collect();
    assert!(commands.contains(&"build"));
    for name in commands {
        machine
            .run(&format!("{name} --help"))
            .ok()
            .prints(&["Examples:", &format!("\n  quarry {name}")]);
    }
}

#[test]
fn no_color_turns_colour_off_on_a_terminal() {
    let has_colour = |line: &str, no_color: &str| {
        let mut terminal = Command::new("script");
        terminal
            .args(["-qc", &format!("\"$QUARRY\" {line}"), "/dev/null"])
            .env_clear();
        let shown = terminal
            .envs([
                ("QUARRY", QUARRY),
                ("TERM", "xterm"),
                ("NO_COLOR", no_color),
            ])
            .run()
            .prints(&["Usage"]);
        shown.stdout.contains('\x1b')
    };
    for line in ["--help", "no-such-command"] {
        assert!(has_colour(line, "") && !has_colour(line, "1"), "{line}");
    }
}
