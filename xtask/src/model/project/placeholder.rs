//! The closed list of `{placeholders}` that values in a recipe may hold.

use crate::base::error::Problem;

/// Filled in by the planner, as are `{option:NAME}` and `{major:NAME}`. They enter the cache key by
/// value.
pub const VALUES: [&str; 5] = ["gfx", "version", "release", "prefix", "pinned"];
/// Filled in by the executor, as is `{root:NAME}`, so that no local path enters a key.
pub const FOLDERS: [&str; 4] = ["deps", "source", "build", "sysroot"];

enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

/// Splits `text` into plain text and placeholders. `{{` and `}}` are single braces, and `${…}` is
/// left for CMake or the shell.
fn pieces(text: &str) -> Result<Vec<Piece<'_>>, Problem> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(['{', '}']) {
        let (before, brace) = rest.split_at(start);
        pieces.push(Piece::Text(before));
        if brace.starts_with("{{") || brace.starts_with("}}") {
            pieces.push(Piece::Text(&brace[..1]));
            rest = &brace[2..];
            continue;
        }

        let Some(end) = brace.find('}').filter(|end| *end > 0) else {
            return Err(Problem::new(format!("`{text}` has an unmatched brace"))
                .help("write `{{` or `}}` for a brace that is not a placeholder"));
        };
        if before.ends_with('$') {
            pieces.push(Piece::Text(&brace[..=end]));
        } else {
            pieces.push(Piece::Name(&brace[1..end]));
        }
        rest = &brace[end + 1..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// The placeholders in `text`, without their braces.
pub fn names(text: &str) -> Result<Vec<&str>, Problem> {
    let mut names = Vec::new();
    for piece in pieces(text)? {
        if let Piece::Name(name) = piece {
            names.push(name);
        }
    }
    Ok(names)
}

/// Fills in the placeholders that `value` knows, and keeps the others for `fill`.
pub fn fill_some(text: &str, value: impl Fn(&str) -> Option<String>) -> Result<String, Problem> {
    // The result is read again, so a brace in it must not start a placeholder.
    let escape = |text: &str| text.replace('{', "{{").replace('}', "}}");

    let mut filled = String::new();
    for piece in pieces(text)? {
        filled += &match piece {
            Piece::Text(text) => escape(text),
            Piece::Name(name) => match value(name) {
                Some(text) => escape(&text),
                None => format!("{{{name}}}"),
            },
        };
    }
    Ok(filled)
}

/// Fills in every placeholder. It is an error if `value` does not know one.
pub fn fill(text: &str, value: impl Fn(&str) -> Option<String>) -> Result<String, Problem> {
    let mut filled = String::new();
    for piece in pieces(text)? {
        match piece {
            Piece::Text(text) => filled += text,
            Piece::Name(name) => {
                let unknown = || Problem::new(format!("`{{{name}}}` has no value in `{text}`"));
                filled += &value(name).ok_or_else(unknown)?;
            }
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filling_in_two_stages_equals_filling_at_once() {
        let early = |name: &str| (name == "gfx").then(|| "{deps}}".to_owned());
        let late = |name: &str| (name == "deps").then(|| "/a {b}".to_owned());
        let mut random = fastrand::Rng::with_seed(1);
        let parts = ["{gfx}", "{deps}", "{{", "}}", "${X}", "é", "{", "}", ";"];
        let mut valid = 0;
        for _ in 0..3000 {
            let text: String = (0..random.usize(..6))
                .filter_map(|_| random.choice(parts))
                .collect();
            let at_once = fill(&text, |name| early(name).or_else(|| late(name))).ok();
            let staged = fill_some(&text, early)
                .and_then(|text| fill(&text, late))
                .ok();
            assert_eq!(staged, at_once, "{text}");
            valid += usize::from(at_once.is_some());
        }
        assert!(valid > 1000);
    }
}
