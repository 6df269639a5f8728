//! The lines of a commit's message that speak to Quarry, however they are spelt.

use crate::model::project::series::Entry;

/// Ties a commit to its file through any amending and reordering.
const NAME: &str = "Quarry-Patch";
/// Shows a patch's guards, and changes them.
pub const GUARDS: &str = "Quarry-Guards";
/// How many letters of a trailer's name may be wrong.
const MOST_TYPOS: usize = 2;

/// The trailers of one message.
#[derive(Default)]
pub struct Trailers {
    /// The patches that it names. A squashed commit has several.
    pub names: Vec<String>,
    /// The values of all its trailers for guards, as one list.
    pub guards: Option<String>,
    /// Lines that look like Quarry's trailers, but are none.
    pub unknown: Vec<String>,
}

impl Trailers {
    /// Splits a message into its trailers and the rest.
    pub fn split<'a>(lines: impl IntoIterator<Item = &'a str>) -> (Self, String) {
        let mut trailers = Self::default();
        let mut prose = Vec::new();
        for line in lines {
            if !trailers.read(line.trim()) {
                prose.push(line);
            }
        }
        (trailers, prose.join("\n").trim().to_owned())
    }

    /// Takes in `line`, if it is a trailer.
    fn read(&mut self, line: &str) -> bool {
        let Some((key, value)) = line.split_once([':', '=']).or(line.split_once(' ')) else {
            return false;
        };
        // The colon may be missing where the value has one, as in `gfx90a:xnack+`.
        let (key, value) = match key.to_ascii_lowercase().find(" gfx") {
            Some(space) => line.split_at(space),
            None => (key, value),
        };
        let typed = letters_of(key);
        let is_like = |name| strsim::osa_distance(&typed, &letters_of(name)) <= MOST_TYPOS;
        let names_gpu = value.trim_start_matches([' ', '#', '+']).starts_with("gfx");

        if is_like(GUARDS) || (matches!(&*typed, "guard" | "guards") && names_gpu) {
            let list = self.guards.get_or_insert_default();
            *list += &format!("{value},");
        } else if typed == letters_of(NAME) {
            self.names.push(value.trim().to_owned());
        } else {
            let starts_like_ours = key.to_ascii_lowercase().starts_with("quarry-");
            if starts_like_ours && !key.contains(' ') && line.contains(':') {
                self.unknown.push(line.to_owned());
            }
            return false;
        }
        true
    }
}

fn letters_of(key: &str) -> String {
    let letters = key.chars().filter(char::is_ascii_alphabetic);
    letters.collect::<String>().to_ascii_lowercase()
}

/// The trailers for the commit of the patch `entry`.
pub fn of(entry: &Entry) -> String {
    let mut text = format!("{NAME}: {}\n", entry.name);
    if !entry.guards.is_empty() {
        text += &format!("{GUARDS}: {}\n", entry.guard_words().join(" "));
    }
    text
}
