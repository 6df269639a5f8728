//! Results on stdout: aligned text, or JSON.

use crate::base::error::Summary;
use crate::base::sync::locked;
use anyhow::Result;
use fs_err as fs;
use serde_json::{Map, Value};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Stdout, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

const COLUMN_GAP: usize = 2;
/// How much of a file is held at a time.
const PIECE_BYTES: u64 = 1 << 16;

/// The command's result, which waits here for [`finish_json`].
static JSON_RESULT: Mutex<Option<String>> = Mutex::new(None);

#[expect(clippy::disallowed_methods, reason = "this is the one place")]
fn stdout() -> Stdout {
    io::stdout()
}

/// Has `write` print to stdout. A reader that has gone, such as `head`, is no error.
fn to_stdout(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> Result<()> {
    let mut stdout = stdout();
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a result.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    to_stdout(|out| writeln!(out, "{text}"))
}

/// Prints a path byte for byte, so that a script can use it even if it is not UTF-8.
pub fn print_path(path: &Path) -> Result<()> {
    to_stdout(|out| out.write_all(&[path.as_os_str().as_bytes(), b"\n"].concat()))
}

/// Prints a result as indented JSON, once the command has ended and it is known how.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    *locked(&JSON_RESULT) = Some(serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Prints the one JSON object of a command: its result, with the field `error` if it failed.
pub fn finish_json(error: Option<Summary>) -> Result<()> {
    let result = locked(&JSON_RESULT).take();
    let Some(error) = error else {
        return result.map_or(Ok(()), print);
    };

    let mut object: Map<String, Value> = match result {
        Some(result) => serde_json::from_str(&result)?,
        None => Map::new(),
    };
    object.insert("error".to_owned(), serde_json::to_value(error)?);
    print(serde_json::to_string_pretty(&object)?)
}

/// Runs `work` with stdout sent to stderr, so that no program that it starts can spoil the JSON.
pub fn diverted<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let original = stdout().as_fd().try_clone_to_owned()?;
    nix::unistd::dup2_stdout(io::stderr())?;
    let result = work();
    nix::unistd::dup2_stdout(original)?;
    result
}

/// Prints a file of any size.
pub fn print_file(path: &Path) -> Result<()> {
    let mut file = fs::File::open(path)?;
    to_stdout(|out| io::copy(&mut file, out).map(drop))
}

/// Prints a file of any size as JSON, with the fields `path` and `text`.
pub fn print_file_as_json(path: &Path) -> Result<()> {
    let mut file = BufReader::new(fs::File::open(path)?);
    let path = Value::from(path.to_string_lossy());
    to_stdout(|out| {
        write!(out, "{{\n  \"path\": {path},\n  \"text\": \"")?;
        while let Some(piece) = next_piece(&mut file)? {
            let quoted = serde_json::to_vec(&String::from_utf8_lossy(&piece))?;
            out.write_all(&quoted[1..quoted.len() - 1])?;
        }
        writeln!(out, "\"\n}}")
    })
}

/// The next bytes of `file`, which end between two characters. `None` at its end.
fn next_piece(file: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut piece = Vec::new();
    if file.take(PIECE_BYTES).read_to_end(&mut piece)? == 0 {
        return Ok(None);
    }

    // In UTF-8, up to three bytes of the form 10xxxxxx continue a character.
    for _ in 0..3 {
        if let Some(&byte @ 0x80..=0xbf) = file.fill_buf()?.first() {
            piece.push(byte);
            file.consume(1);
        }
    }
    Ok(Some(piece))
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
