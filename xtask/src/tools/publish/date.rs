//! The day of a publication, in UTC.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Held as `YYYY-MM-DD`, which sorts as the days do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Date(String);

impl Date {
    /// Today, or the day of `SOURCE_DATE_EPOCH`.
    pub fn today() -> Result<Self> {
        let time = match std::env::var("SOURCE_DATE_EPOCH")
            .ok()
            .filter(|text| !text.is_empty())
        {
            Some(text) => {
                let seconds: u32 = text
                    .trim()
                    .parse()
                    .context("SOURCE_DATE_EPOCH is not a number of seconds")?;
                UNIX_EPOCH + Duration::from_secs(seconds.into())
            }
            None => SystemTime::now(),
        };
        Ok(Self(
            humantime::format_rfc3339_seconds(time)
                .to_string()
                .chars()
                .take(10)
                .collect(),
        ))
    }

    /// As in a file's name.
    pub fn digits(&self) -> String {
        self.0.replace('-', "")
    }

    pub fn midnight(&self) -> String {
        format!("{self}T00:00:00Z")
    }
}

impl std::str::FromStr for Date {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().replace('-', "");
        let has_form = digits.len() == 8 && digits.bytes().all(|byte| byte.is_ascii_digit());
        has_form
            .then(|| {
                Self(format!(
                    "{}-{}-{}",
                    &digits[..4],
                    &digits[4..6],
                    &digits[6..]
                ))
            })
            .filter(|date| [&date.0, &digits].iter().any(|form| *form == text.trim()))
            .filter(|date| humantime::parse_rfc3339(&date.midnight()).is_ok())
            .ok_or_else(|| format!("`{text}` is not a date; write one like 20250131 or 2025-01-31"))
    }
}

impl TryFrom<String> for Date {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::fmt::Display for Date {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
