//! Rewrites one pin in a manifest's text, leaving every comment and all layout as it is.

use crate::base::digest::Digest;
use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

pub struct Text {
    document: DocumentMut,
    has_bom: bool,
    has_crlf: bool,
}

impl Text {
    pub fn parse(text: &str) -> Result<Self> {
        let plain = text.trim_start_matches('\u{feff}');
        Ok(Self {
            document: plain.parse()?,
            has_bom: plain != text,
            has_crlf: text.contains("\r\n"),
        })
    }

    /// A source's URLs as they are written, with any secrets in them.
    pub fn urls(&self, name: &str) -> Vec<String> {
        let urls = || {
            self.document
                .get("sources")?
                .get(name)?
                .get("urls")?
                .as_array()
        };
        urls()
            .into_iter()
            .flatten()
            .filter_map(|url| Some(url.as_str()?.to_owned()))
            .collect()
    }

    fn pin(&mut self, name: &str) -> Result<&mut dyn TableLike> {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let sources = self
            .document
            .entry("sources")
            .or_insert(Item::Table(implicit))
            .as_table_like_mut();
        let pin = sources.and_then(|it| {
            it.entry(name)
                .or_insert(toml_edit::table())
                .as_table_like_mut()
        });
        pin.with_context(|| format!("[sources.{name}] is not a table"))
    }

    pub fn set(
        &mut self,
        name: &str,
        version: &str,
        sha256: Digest,
        urls: &[String],
    ) -> Result<()> {
        let pin = self.pin(name)?;
        for (key, text) in [("version", version), ("sha256", &sha256.to_string())] {
            match pin.get_mut(key).and_then(Item::as_value_mut) {
                Some(value) => replace(value, text),
                None => drop(pin.insert(key, toml_edit::value(text))),
            }
        }
        let list = pin.entry("urls").or_insert(toml_edit::value(Array::new()));
        set_list(list.as_array_mut().context("`urls` is not a list")?, urls);
        Ok(())
    }

    pub fn remove_alternatives(&mut self, name: &str) -> Result<()> {
        self.pin(name)?.remove("alternatives");
        Ok(())
    }

    pub fn render(&self) -> String {
        let text = self.document.to_string().replace("\r\n", "\n");
        let text = if self.has_crlf {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        format!("{}{text}", if self.has_bom { "\u{feff}" } else { "" })
    }
}

fn replace(value: &mut Value, text: &str) {
    if value.as_str() != Some(text) {
        let decor = value.decor().clone();
        *value = text.into();
        *value.decor_mut() = decor;
    }
}

fn set_list(list: &mut Array, texts: &[String]) {
    let before = |value: &Value| {
        value
            .decor()
            .prefix()
            .and_then(|it| it.as_str())
            .unwrap_or_default()
            .to_owned()
    };
    while list.len() > texts.len() {
        // A comment after the line above is stored in front of this value.
        let space = before(&list.remove(list.len() - 1));
        let comments = space.rsplit_once('\n').map_or("", |(comments, _)| comments);
        list.set_trailing(format!(
            "{comments}{}",
            list.trailing().as_str().unwrap_or_default()
        ));
        if !comments.is_empty()
            && !list
                .trailing()
                .as_str()
                .is_some_and(|it| it.trim_end_matches(' ').ends_with('\n'))
        {
            list.set_trailing(format!("{comments}\n"));
        }
    }
    list.iter_mut()
        .zip(texts)
        .for_each(|(value, text)| replace(value, text));
    for text in &texts[list.len()..] {
        let last = list.iter().last().map(before);
        match last.as_deref().and_then(|space| space.rsplit_once('\n')) {
            Some((_, indent)) => {
                list.push_formatted(Value::from(text).decorated(format!("\n{indent}"), ""))
            }
            None => list.push(text),
        }
    }
}

/// `url` with the version `new` in place of `old`, if its path or query holds that.
pub fn with_version(url: &str, old: &str, new: &str) -> Option<String> {
    let host_end = url
        .find("://")
        .and_then(|start| Some(start + 3 + url[start + 3..].find('/')?))
        .unwrap_or(0);
    let (host, path) = url.split_at(host_end);
    let continues = |mut chars: Box<dyn Iterator<Item = char> + '_>| match chars.next() {
        Some('.') => chars.next().is_some_and(|c| c.is_ascii_digit()),
        next => next.is_some_and(|c| c.is_ascii_digit()),
    };
    // 1.0 is not in 11.0 or in 1.0.5.
    let stands_alone = |index: &usize| {
        !continues(Box::new(path[..*index].chars().rev()))
            && !continues(Box::new(path[index + old.len()..].chars()))
    };
    let places: Vec<usize> = path
        .match_indices(old)
        .map(|(index, _)| index)
        .filter(stands_alone)
        .collect();
    let mut path = path.to_owned();
    for index in places.iter().rev() {
        path.replace_range(*index..index + old.len(), new);
    }
    (!places.is_empty() && !old.is_empty()).then(|| format!("{host}{path}"))
}
