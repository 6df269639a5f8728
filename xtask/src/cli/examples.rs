//! The examples at the end of each command's `--help`, from `data/examples.txt`.

use clap::Command;

const EXAMPLES: &str = include_str!("../../data/examples.txt");

/// One line of the file: a command, and after ` # ` what it is for.
struct Example {
    words: Vec<String>,
    /// The lines that show it in the help.
    text: String,
}

fn examples() -> impl Iterator<Item = Example> {
    let lines = EXAMPLES.lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| {
        let (command, purpose) = line.split_once(" # ")?;
        Some(Example {
            words: shlex::split(command)?,
            text: format!("\n  # {purpose}\n  {}", command.trim()),
        })
    })
}

/// Gives `command`, and each command below it, its examples.
pub fn attach(command: Command) -> Command {
    const ON_FIRST_PAGE: usize = 3;
    let all: Vec<Example> = examples().collect();
    let first: String = (all.iter().take(ON_FIRST_PAGE))
        .map(|example| example.text.as_str())
        .collect();
    attach_below(command, &[], &all).after_help(format!(
        "Examples:{first}\n\nIn a checkout, `cargo xtask` stands for `quarry`."
    ))
}

fn attach_below(command: Command, parents: &[String], all: &[Example]) -> Command {
    let path = [parents, &[command.get_name().to_owned()]].concat();
    let own: String = (all.iter())
        .filter(|example| example.words.starts_with(&path))
        .map(|example| example.text.as_str())
        .collect();

    let command = command.mut_subcommands(|subcommand| attach_below(subcommand, &path, all));
    if own.is_empty() {
        command
    } else {
        command.after_help(format!("Examples:{own}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::command_line;

    #[test]
    fn every_example_parses() {
        let lines = EXAMPLES.lines().filter(|line| line.starts_with("quarry"));
        assert_eq!(examples().count(), lines.count());
        for Example { words, text } in examples() {
            let words = words.iter().take_while(|word| *word != ">");
            if let Err(error) = command_line().try_get_matches_from(words) {
                panic!("{text}\n{error}");
            }
        }
    }
}
