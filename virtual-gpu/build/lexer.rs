//! Splits pseudocode into tokens.

use crate::Result;
use crate::value::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A name, a keyword or an operator.
    Word(String),
    Integer(u64, Type),
    Float(f64, Type),
    /// A type such as `32'U`, in a cast or a declaration.
    Type(Type),
}

const LONG_OPERATORS: [&str; 13] = [
    "<<", ">>", "<=", ">=", "==", "!=", "<>", "&&", "||", "+=", "-=", "+:", "**",
];

pub fn tokens(text: &str) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let mut rest = line.split("//").next().unwrap_or("").trim();
        while let Some(first) = rest.chars().next() {
            let span = |extra: &str| {
                rest.find(|next: char| !next.is_ascii_alphanumeric() && !extra.contains(next))
                    .unwrap_or(rest.len())
            };
            let length = if first.is_ascii_digit() {
                span(".'")
            } else if first.is_ascii_alphabetic() {
                span("_")
            } else if LONG_OPERATORS.iter().any(|long| rest.starts_with(long)) {
                2
            } else {
                first.len_utf8()
            };
            let (word, after) = rest.split_at(length);
            if first.is_ascii_digit() {
                tokens.push(number(word).ok_or(format!("`{word}` is not a number"))?);
            } else {
                tokens.push(Token::Word(word.to_owned()));
            }
            rest = after.trim_start();
        }
    }
    Ok(tokens)
}

/// Reads `7`, `0xffULL`, `0.5F`, and with a width in front, `1'0U`, `16'0.5` and the type `64'F`.
fn number(word: &str) -> Option<Token> {
    let (width, body) = match word.split_once('\'') {
        Some((width, body)) => (Some(width.parse::<u32>().ok()?), body),
        None => (None, word),
    };
    let named = |letter: &str, width: u32| Type::named(&format!("{letter}{width}"));

    if matches!(body, "B" | "U" | "I" | "F") {
        return Some(Token::Type(named(&body.to_lowercase(), width?)?));
    }
    if body.contains('.') {
        let usual = if body.ends_with('F') { 32 } else { 64 };
        let value = body.trim_end_matches('F').parse().ok()?;
        return Some(Token::Float(value, named("f", width.unwrap_or(usual))?));
    }

    let digits = body.trim_end_matches(['U', 'L']);
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    let usual = if body.ends_with("LL") { 64 } else { 32 };
    let letter = if body.contains('U') { "u" } else { "i" };
    Some(Token::Integer(
        value,
        named(letter, width.unwrap_or(usual))?,
    ))
}
