//! Rewrites one pin in a manifest's text, leaving every comment and all layout as it is.

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::git::GitCommit;
use crate::base::pin::Archive;
use crate::base::text::TextFile;
use crate::base::transaction::Transaction;
use crate::model::project::Project;
use crate::model::project::manifest::Manifest;
use crate::sys::cache::Cache;
use crate::tools::init::quoted;
use crate::tools::patch::previous_source;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

const BOM: char = '\u{feff}';

/// The text of a manifest in the top root, open for editing.
pub struct ManifestText {
    path: PathBuf,
    /// The hash of its file. `None` if only a lower root has the manifest so far.
    before: Option<Digest>,
    document: DocumentMut,
    /// The manifests that it extends, the nearest first.
    bases: Vec<DocumentMut>,
    has_bom: bool,
    has_crlf: bool,
}

fn pin_in<'a>(document: &'a DocumentMut, name: &str) -> Option<&'a Item> {
    document.get("sources")?.get(name)
}

impl ManifestText {
    /// Opens the project's manifest. For one of a lower root, it starts one that extends that.
    pub fn read(project: &Project) -> Result<Self> {
        let manifest = &project.manifest;
        let name = &manifest.name;
        let mut bases = Vec::from_iter(&manifest.bases);
        let mut path = project.root.join(format!("manifests/{name}.toml"));
        let mut text = format!("extends = {}\n", quoted(name));
        let mut before = None;

        match project.roots.top.toml_files("manifests")?.get(name) {
            Some(own) => {
                // A manifest that is a link stays one.
                path = fs_err::canonicalize(own)?;
                text = fs_err::read_to_string(&path)?;
                before = Some(Digest::of(&text));
                ensure!(
                    text.trim_start_matches(BOM) == manifest.file.text,
                    Problem::new(format!("{} has just changed", own.display()))
                        .help("run the same command again")
                );
            }
            None => bases.insert(0, &manifest.file),
        }

        let plain = text.trim_start_matches(BOM);
        Ok(Self {
            path,
            before,
            document: plain.parse()?,
            bases: bases
                .iter()
                .map(|base| base.text.parse())
                .collect::<Result<_, _>>()?,
            has_bom: plain != text,
            has_crlf: text.contains("\r\n"),
        })
    }

    /// Whether it has a table of its own for the source `name`.
    pub fn has_own(&self, name: &str) -> bool {
        pin_in(&self.document, name).is_some()
    }

    /// The URLs of one of a source's archives as they are written, with any secrets in them.
    pub fn urls(&self, name: &str, archive: usize) -> Vec<String> {
        let mut documents = [&self.document].into_iter().chain(&self.bases);
        let mut table = documents.find_map(|document| pin_in(document, name));
        if let Some(alternative) = archive.checked_sub(1) {
            table = table.and_then(|pin| pin.get("alternatives")?.get(alternative));
        }
        let urls = table.and_then(|table| table.get("urls")?.as_array());
        let texts = urls.into_iter().flatten().filter_map(Value::as_str);
        texts.map(str::to_owned).collect()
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

    /// Sets what every pin has. A table that is new gets the layout of `archive`.
    fn set_common(
        &mut self,
        name: &str,
        version: &str,
        archive: &Archive,
    ) -> Result<&mut dyn TableLike> {
        let is_new = !self.has_own(name);
        let pin = self.pin(name)?;
        pin.remove("part-of");
        set_text(pin, "version", version);
        set_text(pin, "sha256", &archive.sha256.to_string());
        if is_new && !archive.layout.is_empty() {
            let pairs = archive
                .layout
                .iter()
                .map(|(from, to)| (dotted(from.as_str()), dotted(to.as_str())));
            pin.insert("layout", toml_edit::value(InlineTable::from_iter(pairs)));
        }
        Ok(pin)
    }

    /// Pins `name` to `archive`, which is at `urls`.
    pub fn set_archive(
        &mut self,
        name: &str,
        version: &str,
        archive: &Archive,
        urls: &[String],
    ) -> Result<()> {
        let pin = self.set_common(name, version, archive)?;
        for key in ["git", "commit", "tag"] {
            pin.remove(key);
        }
        let list = pin.entry("urls").or_insert(toml_edit::value(Array::new()));
        set_list(list.as_array_mut().context("`urls` is not a list")?, urls);
        Ok(())
    }

    /// Pins `name` to `commit`, whose tree is `archive`. Without an `address`, the written one stays.
    pub fn set_commit(
        &mut self,
        name: &str,
        version: &str,
        address: Option<&str>,
        commit: &GitCommit,
        archive: &Archive,
    ) -> Result<()> {
        let pin = self.set_common(name, version, archive)?;
        pin.remove("urls");
        pin.remove("alternatives");
        if let Some(address) = address {
            set_text(pin, "git", address);
        }
        set_text(pin, "commit", commit.commit.as_str());
        match &commit.tag {
            Some(tag) => set_text(pin, "tag", tag),
            None => drop(pin.remove("tag")),
        }
        Ok(())
    }

    /// Removes the other archives that the pin `name` may be built from.
    pub fn remove_alternatives(&mut self, name: &str) -> Result<()> {
        self.pin(name)?.remove("alternatives");
        Ok(())
    }

    /// Writes the text, if it is a valid manifest, together with the rest of `transaction`.
    pub fn save(
        &self,
        cache: &Cache,
        project: &Project,
        mut transaction: Transaction,
    ) -> Result<()> {
        let manifest = &project.manifest;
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
        transaction.write(&self.path, self.before, text);
        transaction.commit()
    }
}

/// A path as a layout writes it.
fn dotted(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

fn set_text(table: &mut dyn TableLike, key: &str, text: &str) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(value) => replace(value, text),
        None => drop(table.insert(key, toml_edit::value(text))),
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
