//! Settings from the environment. A variable that is blank counts as not set.

use std::path::PathBuf;

/// The value of a variable, without the blanks around it.
pub fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

/// The path in a variable, which need not be UTF-8.
pub fn path(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.into())
}
