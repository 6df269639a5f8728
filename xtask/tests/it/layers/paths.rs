//! Finds the paths that a Rust file names, in `use` items and elsewhere.

use std::collections::HashMap;

/// Such as `["crate", "base", "error", "Problem"]` or `["clap", "Args"]`.
pub type RustPath = Vec<String>;

/// What one file names. `self` and `super` are resolved, so paths in the crate start with `crate`.
#[derive(Default)]
pub struct Mentions {
    pub paths: Vec<RustPath>,
    /// The path behind each name that a `use` item brings in.
    pub imports: HashMap<String, RustPath>,
}

/// Reads `source`, which is the text of `module`.
pub fn mentions(module: &[String], source: &str) -> Mentions {
    let tokens = tokens(source);
    let mut found = Mentions::default();
    let mut module = module.to_vec();
    // For each open brace, whether it began a `mod name { … }`.
    let mut braces = Vec::new();

    let mut rest = &tokens[..];
    while !rest.is_empty() {
        match rest {
            ["mod", name, "{", ..] => {
                module.push((*name).to_owned());
                braces.push(true);
                rest = &rest[3..];
            }
            ["mod", name, ";", ..] => {
                let child = resolve(&module, &["self", name]);
                found.imports.insert((*name).to_owned(), child);
                rest = &rest[3..];
            }
            ["use", next, ..] if *next != "<" => {
                rest = &rest[1..];
                read_use_tree(&module, &[], &mut rest, &mut found);
            }
            [first, "::", ..] if is_word(first) => {
                let path = read_segments(&mut rest);
                found.paths.push(resolve(&module, &path));
            }
            [token, ..] => {
                if *token == "{" {
                    braces.push(false);
                } else if *token == "}" && braces.pop() == Some(true) {
                    module.pop();
                }
                rest = &rest[1..];
            }
            [] => {}
        }
    }

    // After `use crate::engine;`, `engine::plan` is a path in the crate too.
    let imports = found.imports.clone();
    for path in found.paths.iter_mut().chain(found.imports.values_mut()) {
        if let Some(import) = imports.get(&path[0]) {
            path.splice(..1, import.clone());
        }
    }
    found
}

/// Reads `a::b`, `a::b as c`, `a::*` or `a::{…}` from the start of `rest`.
fn read_use_tree<'a>(
    module: &[String],
    prefix: &[&'a str],
    rest: &mut &[&'a str],
    found: &mut Mentions,
) {
    let mut path = [prefix, &read_segments(rest)].concat();
    if skip(rest, "{") {
        while !rest.is_empty() && !skip(rest, "}") {
            read_use_tree(module, &path, rest, found);
            skip(rest, ",");
        }
        return;
    }

    if skip(rest, "*") {
        path.push("*");
    }
    let path = resolve(module, &path);
    let mut name = path.last().unwrap().clone();
    if skip(rest, "as") {
        name = rest.split_off_first().unwrap().to_string();
    }
    found.imports.insert(name, path.clone());
    found.paths.push(path);
}

/// Reads words that are joined by `::`.
fn read_segments<'a>(rest: &mut &[&'a str]) -> Vec<&'a str> {
    let mut segments = Vec::new();
    skip(rest, "::");
    while let Some(word) = rest.first()
        && is_word(word)
    {
        segments.push(*word);
        *rest = &rest[1..];
        if !skip(rest, "::") {
            break;
        }
    }
    segments
}

/// Takes `token` off the start of `rest`, if it is there.
fn skip(rest: &mut &[&str], token: &str) -> bool {
    let is_there = rest.first() == Some(&token);
    if is_there {
        *rest = &rest[1..];
    }
    is_there
}

fn resolve(module: &[String], written: &[&str]) -> RustPath {
    let mut path = match written.first() {
        Some(&"self" | &"super") => module.to_vec(),
        _ => Vec::new(),
    };
    for segment in written {
        match *segment {
            "self" => {}
            "super" => path.truncate(path.len() - 1),
            name => path.push(name.to_owned()),
        }
    }
    path
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

/// The words and the punctuation of `source`, without its comments and literals. `::` is one token.
fn tokens(source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        if let Some(length) = comment_or_literal(rest) {
            rest = rest[length..].trim_start();
            continue;
        }

        let length = if is_word_character(first) {
            rest.find(|c| !is_word_character(c)).unwrap_or(rest.len())
        } else if rest.starts_with("::") {
            2
        } else {
            first.len_utf8()
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The length of the comment, string or character that `text` starts with.
fn comment_or_literal(text: &str) -> Option<usize> {
    let through = |start: usize, end: &str| Some(start + text[start..].find(end)? + end.len());

    if text.starts_with("//") {
        return through(2, "\n").or(Some(text.len()));
    }
    if text.starts_with("/*") {
        return through(2, "*/");
    }
    if let Some(raw) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let body = raw.trim_start_matches('#');
        let hashes = &raw[..raw.len() - body.len()];
        let body = body.strip_prefix('"')?;
        return through(text.len() - body.len(), &format!("\"{hashes}"));
    }

    let mut characters = text.char_indices();
    let (_, quote) = characters.next()?;
    // Any other apostrophe starts a lifetime or a label.
    let is_character =
        quote == '\'' && (text[1..].starts_with('\\') || text.chars().nth(2) == Some('\''));
    if quote != '"' && !is_character {
        return None;
    }
    while let Some((index, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote {
            return Some(index + 1);
        }
    }
    None
}
