//! Target IDs such as `gfx90a:sramecc+:xnack-`.
//!
//! A fuzzer compiles this file alone, so it imports nothing from the crate.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// A processor and the features that are set. A feature left out means "either mode".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Target {
    pub processor: String,
    pub features: BTreeMap<String, bool>,
}

impl Target {
    /// The processor in any mode.
    pub fn plain(processor: &str) -> Self {
        Self {
            processor: processor.to_owned(),
            features: BTreeMap::new(),
        }
    }

    /// Whether `other` is this processor with at least these features.
    pub fn covers(&self, other: &Self) -> bool {
        self.processor == other.processor && self.features_hold_in(other)
    }

    /// Whether each feature that this sets is set the same way in `other`.
    pub fn features_hold_in(&self, other: &Self) -> bool {
        self.features
            .iter()
            .all(|(name, on)| other.features.get(name) == Some(on))
    }
}

/// The names of `targets`, with `separator` between them.
pub fn join<'a>(targets: impl IntoIterator<Item = &'a Target>, separator: &str) -> String {
    targets
        .into_iter()
        .map(Target::to_string)
        .collect::<Vec<_>>()
        .join(separator)
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let mut parts = lower.split(':');
        let mut target = Self::plain(parts.next().unwrap_or_default());
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
        if target.processor.is_empty() || !target.processor.chars().all(is_name) {
            return Err(format!(
                "`{text}` is not a target; write one like `gfx1151` or `gfx90a:xnack-`"
            ));
        }
        for part in parts {
            let Some(name) = part.strip_suffix(['+', '-']) else {
                return Err(format!(
                    "the feature `{part}` in `{text}` needs a sign, as in `:xnack+` or `:xnack-`"
                ));
            };
            let on = part.ends_with('+');
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphabetic()) {
                return Err(format!(
                    "`{part}` in `{text}` is not a feature; write one like `:xnack+`"
                ));
            }
            if target.features.insert(name.to_owned(), on) == Some(!on) {
                return Err(format!(
                    "`{text}` turns `{name}` both on and off; list two targets instead"
                ));
            }
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, on) in &self.features {
            write!(f, ":{name}{}", if *on { '+' } else { '-' })?;
        }
        Ok(())
    }
}

impl TryFrom<String> for Target {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_target_reads_as_its_canonical_form() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let processor = random
                .choice(["gfx90a", "gfx1151", "gfx11-generic"])
                .unwrap();
            let signed = |name| {
                Some(format!(
                    ":{name}{}",
                    random.choice([Some('+'), Some('-'), None])??
                ))
            };
            let features: Vec<String> = ["sramecc", "xnack"]
                .into_iter()
                .filter_map(signed)
                .collect();
            let mut typed = [
                features.clone(),
                features[..random.usize(..=features.len())].to_vec(),
            ]
            .concat();
            random.shuffle(&mut typed);
            let typed = format!(" {processor}{}\t", typed.concat());
            let typed: String = typed
                .chars()
                .map(|c| {
                    if random.bool() {
                        c.to_ascii_uppercase()
                    } else {
                        c
                    }
                })
                .collect();
            let canonical = format!("{processor}{}", features.concat());
            assert_eq!(
                typed.parse::<Target>().map(String::from),
                Ok(canonical),
                "{typed}"
            );
        }
    }

    #[test]
    fn any_text_is_refused_by_name_or_survives_being_printed() {
        let mut random = fastrand::Rng::with_seed(2);
        let parts = ["gfx90a", ":", ":xnack", "+", "-", " ", "é", "\0", "İ"];
        let mut accepted = 0;
        for _ in 0..5000 {
            let text: String = (0..random.usize(..6))
                .filter_map(|_| random.choice(parts))
                .collect();
            match text.parse::<Target>() {
                Ok(target) => {
                    assert_eq!(target.to_string().parse(), Ok(target));
                    accepted += 1;
                }
                Err(message) => assert!(message.contains(&text), "{message}"),
            }
        }
        assert!(accepted > 100);
    }
}
