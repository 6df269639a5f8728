//! A recipe's limit on the version of something that it depends on.

use serde::Deserialize;
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// The longer signs come first, since the shorter are their prefixes.
const SIGNS: [(&str, &[Ordering]); 7] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("!=", &[Less, Greater]),
    ("==", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];

/// The versions of a dependency that a component works with, and why not others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bound {
    pub version: Range,
    pub reason: String,
    pub link: Option<String>,
}

/// Comparisons that must all hold, as in `>=1.2, <2`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Range {
    pub text: String,
    comparisons: Vec<Comparison>,
}

/// One term of a range, such as `>=1.2`.
#[derive(Clone)]
struct Comparison {
    /// How a version may compare with `limit`.
    allowed: &'static [Ordering],
    limit: Vec<u64>,
}

impl Comparison {
    fn parse(text: &str) -> Option<Self> {
        let (allowed, limit) = SIGNS
            .iter()
            .find_map(|(sign, allowed)| Some((*allowed, text.trim().strip_prefix(sign)?)))?;
        if !limit.trim().chars().all(|c| c.is_ascii_digit() || c == '.') {
            return None;
        }
        Some(Self {
            allowed,
            limit: numbers(limit)?,
        })
    }

    fn holds_for(&self, version: &[u64]) -> bool {
        self.allowed.contains(&version.cmp(&self.limit))
    }
}

/// The numbers that a version starts with, less trailing zeros: `v2.1.0-rc1` gives 2 and 1.
fn numbers(version: &str) -> Option<Vec<u64>> {
    let version = version.trim().trim_start_matches('v');
    let leading = version
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?
        .trim_end_matches('.');
    let mut numbers: Vec<u64> = leading
        .split('.')
        .map(|part| part.parse().ok())
        .collect::<Option<_>>()?;
    while numbers.pop_if(|last| *last == 0).is_some() {}
    Some(numbers)
}

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split(',').map(Comparison::parse).collect() {
            Some(comparisons) => Ok(Self { text, comparisons }),
            None => Err(format!(
                "`{text}` is not a bound; write one like \"<2.0\" or \">=1.2, <2, !=1.5\""
            )),
        }
    }
}

impl Range {
    /// Whether `version` is in the range. One that starts with no number is in no range.
    pub fn allows(&self, version: &str) -> bool {
        let Some(version) = numbers(version) else {
            return false;
        };
        self.comparisons
            .iter()
            .all(|comparison| comparison.holds_for(&version))
    }
}

#[cfg(test)]
mod tests {
    use super::Range;

    #[test]
    fn versions_compare_as_padded_numbers() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let mut version = || {
                let length = random.usize(1..=3);
                let mut parts = [0; 3];
                parts[..length].fill_with(|| [0, 2, 10][random.usize(..3)]);
                (
                    parts,
                    parts[..length]
                        .iter()
                        .map(u8::to_string)
                        .collect::<Vec<_>>()
                        .join("."),
                )
            };
            let (a, pinned) = version();
            let (b, limit) = version();
            for (sign, expected) in [
                ("<", a < b),
                ("<=", a <= b),
                ("=", a == b),
                ("!=", a != b),
                (">", a > b),
                (">= ", a >= b),
            ] {
                let range = Range::try_from(format!(">=0, {sign}{limit}")).unwrap();
                assert_eq!(
                    range.allows(&format!("{pinned}+dfsg")),
                    expected,
                    "{pinned} {sign} {limit}"
                );
            }
        }
        for wrong in [
            "",
            "2.0",
            "<",
            "<2 >1",
            "<2.x",
            "<2,",
            "~1",
            "<1..2",
            "<99999999999999999999",
        ] {
            assert!(Range::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }
}
