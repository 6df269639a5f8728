//! The syntax of a quilt `series` file, with Quarry's guards in its comments.

/// One line that names a patch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub line: usize,
    pub name: String,
    pub strip: u8,
    pub reverse: bool,
    /// Targets and families, as typed after `#+`.
    pub guards: Vec<String>,
    pub exclusive: bool,
}

#[derive(Debug)]
pub struct Mistake {
    pub line: usize,
    pub message: String,
    pub help: &'static str,
}

pub fn parse(text: &str) -> Result<Vec<Entry>, Mistake> {
    let mut entries = Vec::new();
    let mut first_lines = std::collections::HashMap::new();
    for (text, line) in text.lines().zip(1..) {
        let Some(entry) = parse_line(text, line)? else {
            continue;
        };
        if let Some(first) = first_lines.insert(entry.name.clone(), line) {
            let message = format!("`{}` is already listed on line {first}", entry.name);
            return Err(Mistake {
                line,
                message,
                help: "list a patch once, with all its guards on that line",
            });
        }
        entries.push(entry);
    }
    Ok(entries)
}

fn parse_line(text: &str, line: usize) -> Result<Option<Entry>, Mistake> {
    let mistake = |message: String, help| {
        Err(Mistake {
            line,
            message,
            help,
        })
    };
    let mut words = text.split_whitespace().peekable();
    let Some(name) = words.next().filter(|word| !word.starts_with('#')) else {
        return Ok(None);
    };
    let parts: Vec<&str> = name
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    if name.starts_with('/') || parts.is_empty() || parts.contains(&"..") {
        return mistake(
            format!("`{name}` is outside the series' folder"),
            "copy the patch beside the series and name it without `..`",
        );
    }
    let name = parts.join("/");
    if name.starts_with('#') {
        return mistake(
            format!("`{name}` would be taken for a comment"),
            "rename the patch",
        );
    }
    let mut entry = Entry {
        line,
        name,
        strip: 1,
        reverse: false,
        guards: Vec::new(),
        exclusive: false,
    };
    while let Some(option) = words.next_if(|word| !word.starts_with('#')) {
        match option.strip_prefix("-p").map(str::parse) {
            Some(Ok(strip)) => entry.strip = strip,
            _ if option == "-R" => entry.reverse = true,
            _ => {
                return mistake(
                    format!("unknown option `{option}`"),
                    "only `-pN` and `-R` may follow a name, which cannot hold spaces; a guard is written `#+gfx1151`",
                );
            }
        }
    }
    let mut previous = "";
    for word in words {
        let lower = word.to_ascii_lowercase();
        // Taken for a comment, any of these would apply the patch to the wrong targets.
        let is_broken_guard = lower.starts_with("#-gfx")
            || lower.starts_with("+gfx")
            || (previous == "#" && lower.starts_with('+'));
        if let Some(guard) = word.strip_prefix("#+").filter(|guard| !guard.is_empty()) {
            entry.guards.push(guard.to_owned());
        } else if lower == "#exclusive" {
            entry.exclusive = true;
        } else if word == "#+" || is_broken_guard {
            return mistake(
                format!("`{word}` is not a guard"),
                "write each guard as `#+gfx1151`, with no space inside; there are no negative guards",
            );
        }
        previous = word;
    }
    if entry.exclusive && entry.guards.is_empty() {
        return mistake(
            "`#exclusive` needs a guard".into(),
            "add the targets that the patch is for, as in `#+gfx1151`",
        );
    }
    Ok(Some(entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_reads_the_same_however_it_is_spaced_and_commented() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let (mut lines, mut entries) = (Vec::new(), Vec::new());
            for number in 0..random.usize(..5) {
                lines.extend(
                    random
                        .choice([None, Some(""), Some("  # a.patch #+gfx900")])
                        .unwrap()
                        .map(String::from),
                );
                let guards = ["gfx1151", "gfx103X-all"][..random.usize(..3)]
                    .iter()
                    .map(ToString::to_string);
                let mut entry = Entry {
                    line: lines.len() + 1,
                    name: format!("{}{number}#é.patch", random.choice(["", "fixes/"]).unwrap()),
                    strip: random.u8(..3),
                    reverse: random.bool(),
                    guards: guards.collect(),
                    exclusive: false,
                };
                entry.exclusive = !entry.guards.is_empty() && random.bool();
                let mut words = vec![
                    String::new(),
                    entry.name.clone(),
                    format!("-p{}", entry.strip),
                ];
                words.extend(entry.reverse.then(|| "-R".to_owned()));
                words.extend(entry.guards.iter().map(|guard| format!("#+{guard}")));
                words.extend(entry.exclusive.then(|| "#Exclusive".to_owned()));
                words.extend(random.bool().then(|| "# not -R, nor exclusive".to_owned()));
                lines.push(words.join(random.choice([" ", "\t", "   "]).unwrap()));
                entries.push(entry);
            }
            let text = lines.join(random.choice(["\n", "\r\n"]).unwrap());
            assert_eq!(parse(&text).unwrap(), entries, "{text}");
        }
    }

    #[test]
    fn a_name_that_could_not_be_written_back_is_refused() {
        assert_eq!(
            parse("a\n./#b").unwrap_err().message,
            "`#b` would be taken for a comment"
        );
    }

    #[test]
    fn no_text_names_a_patch_outside_the_folder() {
        let mut random = fastrand::Rng::with_seed(2);
        let parts = [
            "a",
            "/",
            ".",
            "..",
            " ",
            "\n",
            "#",
            "#+",
            "-p",
            "999",
            "-R",
            "#exclusive",
        ];
        let mut names = 0;
        for _ in 0..5000 {
            let text: String = (0..random.usize(..9))
                .filter_map(|_| random.choice(parts))
                .collect();
            match parse(&text) {
                Ok(entries) => {
                    for Entry { name, .. } in entries {
                        assert!(
                            name.split('/').all(|part| !matches!(part, "" | "." | "..")),
                            "{text}"
                        );
                        names += 1;
                    }
                }
                Err(mistake) => {
                    assert!((1..=text.lines().count()).contains(&mistake.line), "{text}")
                }
            }
        }
        assert!(names > 1000);
    }
}
