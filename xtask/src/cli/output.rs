//! Results on stdout: aligned text, or JSON.

use anyhow::Result;
use std::io::{ErrorKind, Write};

const COLUMN_GAP: usize = 2;

/// Prints a result. A reader that has gone, such as `head`, is no error.
#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a result as indented JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Prints rows in aligned columns, under a header in capitals.
pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = vec![header.map(str::to_uppercase)];
    table.extend(rows);

    let mut widths = [0; N];
    for row in &table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in &table {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            // Not `{cell:width$}`, which panics on a width over 65,535.
            line += cell;
            line += &" ".repeat(width - cell.chars().count() + COLUMN_GAP);
        }
        lines.push(line.trim_end().to_owned());
    }
    print(lines.join("\n"))
}
