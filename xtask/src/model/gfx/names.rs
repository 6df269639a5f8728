//! Cards, APUs and code names as people type them: in any case and spacing, whole or in part.

use super::GpuTable;
use std::collections::BTreeMap;

/// Words that tell no two GPUs apart.
const FILLER: [&str; 6] = [
    "amd",
    "radeon",
    "instinct",
    "graphics",
    "accelerator",
    "gpu",
];
/// A part of a name that is shorter than this says too little.
const SHORTEST_PART: usize = 3;

/// For each processor, those of its names that match.
pub type Matches<'a> = BTreeMap<&'a str, Vec<&'a str>>;

/// The runs of letters and of digits in a name: `RX 7900XTX 24GB` gives `rx`, `7900`, `xtx`.
fn words(name: &str) -> Vec<String> {
    let marks = ["(tm)", "(r)"].into_iter().chain(FILLER);
    let name = marks.fold(name.to_lowercase(), |name, filler| {
        name.replace(filler, " ")
    });
    let letters: Vec<char> = name.chars().collect();
    let runs = letters.chunk_by(|a, b| {
        a.is_alphabetic() == b.is_alphabetic() && a.is_numeric() == b.is_numeric()
    });
    let mut words: Vec<String> = runs
        .filter(|run| run[0].is_alphanumeric())
        .map(String::from_iter)
        .collect();
    if words.len() > 2 && words.last().is_some_and(|unit| unit == "gb") {
        words.truncate(words.len() - 2);
    }
    words
}

pub fn key(name: &str) -> String {
    words(name).concat()
}

/// Whether `key` spells some neighbouring words of `name`.
fn is_part_of(key: &str, name: &str) -> bool {
    let words = words(name);
    let spells_from = |start| (start..words.len()).any(|end| words[start..=end].concat() == key);
    key.len() >= SHORTEST_PART && (0..words.len()).any(spells_from)
}

impl GpuTable {
    fn matching(&self, is_match: impl Fn(&str) -> bool) -> Matches<'_> {
        let names = self.all().map(|(processor, gpu)| {
            let names = [processor].into_iter().chain(gpu.names());
            (
                processor,
                names.filter(|name| is_match(name)).collect::<Vec<_>>(),
            )
        });
        names.filter(|(_, names)| !names.is_empty()).collect()
    }

    pub fn named_exactly(&self, typed: &str) -> Matches<'_> {
        let typed = key(typed);
        self.matching(|name| !typed.is_empty() && key(name) == typed)
    }

    /// A whole name outranks a part of one: an RX 6800 is another chip than an RX 6800M.
    pub fn named(&self, typed: &str) -> Matches<'_> {
        let exact = self.named_exactly(typed);
        if !exact.is_empty() {
            return exact;
        }
        let part = key(typed);
        let found = self.matching(|name| is_part_of(&part, name));
        // A Ryzen PRO has the GPU of the plain model.
        match part.starts_with("ryzen") && part.contains("pro") {
            true if found.is_empty() => self.named_exactly(&part.replace("pro", "")),
            _ => found,
        }
    }

    /// The whole names inside a longer text, such as a shop's title or an error message.
    pub fn mentioned_in(&self, text: &str) -> Matches<'_> {
        let text: String = text.chars().take(300).collect();
        let found = self.matching(|name| is_part_of(&key(name), &text));
        let longest = found.values().flatten().map(|name| key(name).len()).max();
        self.matching(|name| {
            Some(key(name).len()) == longest && found.values().flatten().any(|it| *it == name)
        })
    }

    /// The known name that `typed` is most likely a slip for.
    pub fn nearest_name(&self, typed: &str) -> Option<&str> {
        let mentioned = self.mentioned_in(typed).into_values().flatten().next();
        let typed: String = key(typed).chars().take(100).collect();
        let names = self.all().flat_map(|(_, gpu)| gpu.names());
        let nearest = names
            .map(|name| (strsim::osa_distance(&typed, &key(name)), name))
            .min();
        mentioned.or(nearest
            .filter(|(distance, _)| *distance <= typed.len() / 4)
            .map(|(_, name)| name))
    }
}
