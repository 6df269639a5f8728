//! A recipe's `[export]` table: the variables that an SDK's `env.sh` and modulefile set.

use crate::base::paths::InnerPath;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// The variables of one component. Paths are from the top of the SDK.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Export {
    /// Paths to put in front of those that a variable already lists.
    #[serde(deserialize_with = "one_or_several")]
    pub prepend: BTreeMap<Variable, Vec<InnerPath>>,
    /// Variables that hold one path.
    pub set: BTreeMap<Variable, InnerPath>,
    /// Variables that hold this very text.
    pub text: BTreeMap<Variable, String>,
}

/// A name that every shell takes for a variable's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Variable(String);

/// What an export does to one variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect<'a> {
    Prepend(&'a [InnerPath]),
    Set(&'a InnerPath),
    Text(&'a str),
}

impl Export {
    /// Whether it names no variable.
    pub fn is_empty(&self) -> bool {
        self.effects().is_empty()
    }

    /// Each variable, with what is done to it.
    pub fn effects(&self) -> Vec<(&Variable, Effect<'_>)> {
        let mut effects = Vec::new();
        for (name, paths) in &self.prepend {
            effects.push((name, Effect::Prepend(paths)));
        }
        for (name, path) in &self.set {
            effects.push((name, Effect::Set(path)));
        }
        for (name, text) in &self.text {
            effects.push((name, Effect::Text(text)));
        }
        effects
    }
}

impl<'a> Effect<'a> {
    /// The paths in the SDK that it names.
    pub fn paths(self) -> &'a [InnerPath] {
        match self {
            Self::Prepend(paths) => paths,
            Self::Set(path) => std::slice::from_ref(path),
            Self::Text(_) => &[],
        }
    }

    /// Whether one variable can have both effects, with neither undoing the other.
    pub fn agrees_with(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Prepend(_), Self::Prepend(_)))
    }

    /// Why no variable can hold this value, if none can.
    pub fn fault(self) -> Option<&'static str> {
        let has_control = |text: &str| text.contains(char::is_control);
        let mut paths = self.paths().iter().map(InnerPath::as_str);
        match self {
            Self::Text(text) if has_control(text) => Some("a control character"),
            _ if paths.clone().any(has_control) => Some("a control character"),
            Self::Prepend(_) if paths.any(|path| path.contains(':')) => Some("a colon"),
            _ => None,
        }
    }
}

fn one_or_several<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<Variable, Vec<InnerPath>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a path in quotes, or a list of them")]
    enum Written {
        One(String),
        Several(Vec<String>),
    }

    let mut table = BTreeMap::new();
    for (name, written) in BTreeMap::<Variable, Written>::deserialize(deserializer)? {
        let texts = match written {
            Written::One(text) => vec![text],
            Written::Several(texts) => texts,
        };
        let paths: Result<_, _> = texts.into_iter().map(InnerPath::try_from).collect();
        table.insert(name, paths.map_err(serde::de::Error::custom)?);
    }
    Ok(table)
}

impl Variable {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Variable {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if !starts_well || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(format!(
                "`{name}` cannot name a variable; use letters, digits and `_`, with no digit first"
            ));
        }
        Ok(Self(name))
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
