//! Cards, APUs and code names as people type them: in any case and spacing, whole or in part.

use super::table::{Gpu, GpuTable};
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
    let mut name = name.to_lowercase();
    for filler in ["(tm)", "(r)"].into_iter().chain(FILLER) {
        name = name.replace(filler, " ");
    }

    let characters: Vec<char> = name.chars().collect();
    let same_class = |a: &char, b: &char| {
        a.is_alphabetic() == b.is_alphabetic() && a.is_numeric() == b.is_numeric()
    };
    let mut words: Vec<String> = characters
        .chunk_by(same_class)
        .filter(|run| run[0].is_alphanumeric())
        .map(String::from_iter)
        .collect();

    // The size of its memory is no part of a card's name.
    if words.len() > 2 && words.last().is_some_and(|unit| unit == "gb") {
        words.truncate(words.len() - 2);
    }
    words
}

/// The form in which names are compared: `Radeon RX 7900 XTX` gives `rx7900xtx`.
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
        let mut matches = Matches::new();
        for (processor, gpu) in self.all() {
            for name in [processor].into_iter().chain(gpu.names()) {
                if is_match(name) {
                    matches.entry(processor).or_default().push(name);
                }
            }
        }
        matches
    }

    /// The GPUs that have `typed` as a whole name.
    pub fn named_exactly(&self, typed: &str) -> Matches<'_> {
        let typed = key(typed);
        self.matching(|name| !typed.is_empty() && key(name) == typed)
    }

    /// The GPUs that `typed` may mean. A whole name outranks a part of one: an RX 6800 is another
    /// chip than an RX 6800M.
    pub fn named(&self, typed: &str) -> Matches<'_> {
        let exact = self.named_exactly(typed);
        if !exact.is_empty() {
            return exact;
        }

        let part = key(typed);
        let found = self.matching(|name| is_part_of(&part, name));
        // A Ryzen PRO has the GPU of the plain model.
        if found.is_empty() && part.starts_with("ryzen") && part.contains("pro") {
            return self.named_exactly(&part.replace("pro", ""));
        }
        found
    }

    /// The whole names inside a longer text, such as a shop's title or an error message.
    pub fn mentioned_in(&self, text: &str) -> Matches<'_> {
        let text: String = text.chars().take(300).collect();
        let found = self.matching(|name| is_part_of(&key(name), &text));

        // Only the longest count: a text with `RX 6800 XT` in it has `RX 6800` in it too.
        let names: Vec<&str> = found.into_values().flatten().collect();
        let longest = names.iter().map(|name| key(name).len()).max();
        self.matching(|name| names.contains(&name) && Some(key(name).len()) == longest)
    }

    /// The known name that `typed` is most likely a slip for.
    pub fn nearest_name(&self, typed: &str) -> Option<&str> {
        if let Some(mentioned) = self.mentioned_in(typed).into_values().flatten().next() {
            return Some(mentioned);
        }

        let typed: String = key(typed).chars().take(100).collect();
        let names = self.all().flat_map(|(_, gpu)| gpu.names());
        let (distance, nearest) = names
            .map(|name| (strsim::osa_distance(&typed, &key(name)), name))
            .min()?;
        (distance <= typed.len() / 4).then_some(nearest)
    }

    /// The processors that are built for in a group: `apus`, or an architecture such as `RDNA 3`,
    /// or all generations of one, such as `RDNA`.
    pub fn in_group(&self, group: &str) -> Vec<&str> {
        let means_apus = matches!(
            group.to_lowercase().as_str(),
            "apu" | "apus" | "igpu" | "integrated"
        );
        let is_member = |gpu: &Gpu| {
            if means_apus {
                return !gpu.apus.is_empty();
            }
            let Some(architecture) = &gpu.architecture else {
                return false;
            };
            let first_word = architecture.split(' ').next().unwrap_or_default();
            key(architecture) == key(group) || first_word.eq_ignore_ascii_case(group)
        };
        self.processors()
            .filter(|processor| self.gpu(processor).is_some_and(is_member))
            .collect()
    }
}
