//! Rewrites one pin in a manifest's text, leaving every comment and all layout as it is.

use crate::base::digest::Digest;
use crate::base::files;
use crate::base::text::TextFile;
use crate::model::project::manifest::Manifest;
use crate::sys::cache::Cache;
use crate::tools::patch::previous_source;
use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

const BOM: char = '\u{feff}';

/// A manifest's text, open for editing.
pub struct ManifestText {
    document: DocumentMut,
    has_bom: bool,
    has_crlf: bool,
}

impl ManifestText {
    /// Reads the manifest's file again, with the byte order mark that parsing it dropped.
    pub fn read(manifest: &Manifest) -> Result<Self> {
        let text = fs_err::read_to_string(&manifest.file.path)?;
        let plain = text.trim_start_matches(BOM);
        Ok(Self {
            document: plain.parse()?,
            has_bom: plain != text,
            has_crlf: text.contains("\r\n"),
        })
    }

    /// A source's URLs as they are written, with any secrets in them.
    pub fn urls(&self, name: &str) -> Vec<String> {
        let pin = self.document.get("sources").and_then(|pins| pins.get(name));
        let Some(urls) = pin.and_then(|pin| pin.get("urls")?.as_array()) else {
            return Vec::new();
        };
        urls.iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    }

    /// The table `[sources.NAME]`, which is added if it is missing.
    fn pin(&mut self, name: &str) -> Result<&mut dyn TableLike> {
        let not_a_table = || format!("[sources.{name}] is not a table");

        // An implicit table gets no `[sources]` line of its own.
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let pins = self.document.entry("sources").or_insert(implicit.into());
        let pins = pins.as_table_like_mut().with_context(not_a_table)?;

        let pin = pins.entry(name).or_insert(toml_edit::table());
        pin.as_table_like_mut().with_context(not_a_table)
    }

    /// Sets the version, the hash and the URLs of the pin `name`.
    pub fn set_pin(
        &mut self,
        name: &str,
        version: &str,
        sha256: Digest,
        urls: &[String],
    ) -> Result<()> {
        let pin = self.pin(name)?;
        for (key, text) in [("version", version), ("sha256", &sha256.to_string())] {
            if let Some(value) = pin.get_mut(key).and_then(Item::as_value_mut) {
                replace(value, text);
            } else {
                pin.insert(key, toml_edit::value(text));
            }
        }

        let list = pin.entry("urls").or_insert(toml_edit::value(Array::new()));
        set_list(list.as_array_mut().context("`urls` is not a list")?, urls);
        Ok(())
    }

    /// Removes the other archives that the pin `name` may be built from.
    pub fn remove_alternatives(&mut self, name: &str) -> Result<()> {
        self.pin(name)?.remove("alternatives");
        Ok(())
    }

    /// Replaces the file of `manifest` with this text, if that is a valid manifest.
    pub fn save(&self, cache: &Cache, manifest: &Manifest) -> Result<()> {
        let mut text = self.document.to_string().replace("\r\n", "\n");
        if self.has_crlf {
            text = text.replace('\n', "\r\n");
        }
        Manifest::parse(
            &manifest.name,
            TextFile::built_in("the new manifest", &text),
        )?;
        if self.has_bom {
            text.insert(0, BOM);
        }

        // `patch rebase` will look for the old pins.
        previous_source::remember(cache, manifest)?;
        // A manifest that is a link stays one.
        files::write_atomically(&fs_err::canonicalize(&manifest.file.path)?, text)
    }
}

/// Changes a string, and keeps the spaces and comments around it.
fn replace(value: &mut Value, text: &str) {
    if value.as_str() != Some(text) {
        let decor = value.decor().clone();
        *value = text.into();
        *value.decor_mut() = decor;
    }
}

/// The spaces, line ends and comments in front of a value.
fn prefix_of(value: &Value) -> &str {
    let prefix = value.decor().prefix();
    prefix.and_then(|raw| raw.as_str()).unwrap_or_default()
}

/// Makes `list` hold `texts`, in the layout that it has.
fn set_list(list: &mut Array, texts: &[String]) {
    while list.len() > texts.len() {
        remove_last(list);
    }
    for (value, text) in list.iter_mut().zip(texts) {
        replace(value, text);
    }
    for text in &texts[list.len()..] {
        push(list, text);
    }
}

fn remove_last(list: &mut Array) {
    // A comment at the end of the line above is stored in front of this value, and must stay.
    let last = list.remove(list.len() - 1);
    let Some((comments, _indent)) = prefix_of(&last).rsplit_once('\n') else {
        return;
    };

    let mut trailing = format!("{comments}{}", list.trailing().as_str().unwrap_or_default());
    // The closing bracket must not end up in that comment.
    if !comments.is_empty() && !trailing.trim_end_matches(' ').ends_with('\n') {
        trailing = format!("{comments}\n");
    }
    list.set_trailing(trailing);
}

/// Adds `text` at the end: on a line of its own, if the last value has one.
fn push(list: &mut Array, text: &str) {
    let last_prefix = list.iter().last().map(prefix_of).unwrap_or_default();
    match last_prefix.rsplit_once('\n') {
        Some((_, indent)) => {
            let value = Value::from(text).decorated(format!("\n{indent}"), "");
            list.push_formatted(value);
        }
        None => list.push(text),
    }
}
