//! CMake's variables, as `-D` takes them.

use serde::Serialize;
use std::collections::BTreeMap;

/// Values by name. A name may end in a type, as `DOC_DIR:PATH` does, and is still the same variable.
#[derive(Default, Serialize)]
pub struct Defines(BTreeMap<String, String>);

fn without_type(name: &str) -> &str {
    name.split_once(':').map_or(name, |(variable, _)| variable)
}

impl Defines {
    /// The name that the variable `name` was set by, with any type that it was given.
    fn spelling(&self, name: &str) -> Option<String> {
        let mut known = self.0.keys();
        known
            .find(|known| without_type(known) == without_type(name))
            .cloned()
    }

    /// Whether the variable `name` is set.
    pub fn has(&self, name: &str) -> bool {
        self.spelling(name).is_some()
    }

    /// Sets `name`. Unless it has a type of its own, it keeps the one that it had.
    pub fn set(&mut self, name: &str, value: String) {
        let mut name = name.to_owned();
        if let Some(known) = self.spelling(&name) {
            self.0.remove(&known);
            if !name.contains(':') {
                name = known;
            }
        }
        self.0.insert(name, value);
    }

    /// Sets `name`, unless it is set.
    pub fn set_default(&mut self, name: &str, value: &str) {
        if !self.has(name) {
            self.set(name, value.to_owned());
        }
    }

    /// Sets the list `name` to `first`, followed by the value that it had.
    pub fn prepend(&mut self, name: &str, first: &str, separator: &str) {
        let merged = match self.spelling(name) {
            Some(known) => format!("{first}{separator}{}", self.0[&known]),
            None => first.to_owned(),
        };
        self.set(name, merged);
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}
