//! Amounts of memory and disk, as people type and read them.

use serde::Deserialize;
use std::fmt;
use std::str::FromStr;

/// A mebibyte, in bytes.
pub const MIB: u64 = 1 << 20;
/// A gibibyte, in bytes.
pub const GIB: u64 = 1 << 30;

/// A number of bytes. It is read from text such as `1.5GiB`, and shown in binary units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

impl Size {
    /// Whether it looks like a count of larger units: nobody means 20 bytes by `20`, but scripts do
    /// count large sizes in bytes.
    pub fn seems_to_lack_unit(self) -> bool {
        (1..MIB).contains(&self.0)
    }

    /// Reads a size. A number without a unit is bytes.
    fn read(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a size; write one like `500MiB` or `1.5GiB`");
        let lower = text.trim().to_lowercase();
        let unit_start = lower.find(char::is_alphabetic).unwrap_or(lower.len());
        let (number, unit) = lower.split_at(unit_start);
        let number: f64 = number.trim().parse().map_err(|_| wrong())?;

        let unit: u64 = match unit {
            "" | "b" => 1,
            "k" | "kib" => 1 << 10,
            "m" | "mib" => MIB,
            "g" | "gib" => GIB,
            "t" | "tib" => 1 << 40,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "tb" => 1_000_000_000_000,
            _ => return Err(wrong()),
        };

        if number < 0.0 {
            Err(wrong())
        } else {
            Ok(Self((number * unit as f64).ceil() as u64))
        }
    }
}

/// For the command line, where a forgotten unit can cost a whole cache.
impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = Self::read(text)?;
        if size.seems_to_lack_unit() && !text.contains(char::is_alphabetic) {
            let number = text.trim();
            return Err(format!(
                "`{number}` needs a unit, as in `{number}GiB` or `{number}MiB`"
            ));
        }
        Ok(size)
    }
}

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::read(&text)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{} B", self.0);
        let mut amount = self.0 as f64;
        for unit in ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] {
            if amount < 1024.0 {
                break;
            }
            amount /= 1024.0;
            text = format!("{amount:.2} {unit}");
        }
        f.pad(&text)
    }
}
