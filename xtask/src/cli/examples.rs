//! The examples at the end of each command's `--help`, from `data/examples.txt`.

use clap::Command;

const EXAMPLES: &str = include_str!("../../data/examples.txt");

/// Each example's words, and the lines that show it.
fn examples() -> impl Iterator<Item = (Vec<String>, String)> {
    EXAMPLES
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| {
            let (command, purpose) = line.split_once(" # ")?;
            Some((
                shlex::split(command)?,
                format!("\n  # {purpose}\n  {}", command.trim()),
            ))
        })
}

pub fn attach(command: Command) -> Command {
    const ON_FIRST_PAGE: usize = 3;
    let first: String = examples()
        .take(ON_FIRST_PAGE)
        .map(|(_, text)| text)
        .collect();
    attach_below(command, &[]).after_help(format!(
        "Examples:{first}\n\nIn a checkout, `cargo xtask` stands for `quarry`."
    ))
}

fn attach_below(command: Command, parents: &[String]) -> Command {
    let path = [parents, &[command.get_name().to_owned()]].concat();
    let own: String = examples()
        .filter(|(words, _)| words.starts_with(&path))
        .map(|(_, text)| text)
        .collect();
    let command = command.mut_subcommands(|subcommand| attach_below(subcommand, &path));
    if own.is_empty() {
        command
    } else {
        command.after_help(format!("Examples:{own}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_parses() {
        let lines = EXAMPLES.lines().filter(|line| line.starts_with("quarry"));
        assert_eq!(examples().count(), lines.count());
        for (words, text) in examples() {
            let words = words.iter().take_while(|word| *word != ">");
            if let Err(error) = crate::cli::command_line().try_get_matches_from(words) {
                panic!("{text}\n{error}");
            }
        }
    }
}
