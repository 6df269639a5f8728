//! Brings up another version of ROCm as a manifest that extends the present one.
//!
//! Each step is written as soon as it is done, and is passed over when the command is repeated.

use crate::base::error::{self, Problem};
use crate::base::pin::Pin;
use crate::base::transaction::Transaction;
use crate::model::project::queue;
use crate::model::project::releases::GPU_TABLE;
use crate::model::project::{Component, Project, is_plain_name};
use crate::tools::init::{self, quoted};
use crate::tools::patch::PatchContext;
use crate::tools::patch::change::Action;
use crate::tools::patch::previous_source::OldSource;
use crate::tools::patch::rebase::{self, RebaseResult};
use crate::tools::patch::work_tree::WorkTree;
use crate::tools::pin::git::NewCommit;
use crate::tools::pin::manifest_text::ManifestText;
use crate::tools::pin::update::{NewPin, Pinner};
use crate::tools::pin::version_in_url::with_version;
use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use std::collections::BTreeMap;

/// The release that a user asks for.
pub struct NewRelease<'a> {
    pub name: &'a str,
    pub version: &'a str,
    /// The sources to move. If empty, all that follow the release's version.
    pub only: &'a [String],
    /// Addresses in place of those that would be worked out, by source.
    pub urls: BTreeMap<&'a str, Vec<String>>,
}

/// How far a release has come.
#[derive(Default, Serialize)]
pub struct Report {
    pub sources: Vec<SourceResult>,
    pub patches: Vec<PatchResult>,
}

/// What became of one source. `error` says why it still has the old pin.
#[derive(Serialize)]
pub struct SourceResult {
    pub name: String,
    pub from: String,
    pub version: String,
    pub error: Option<String>,
}

/// What became of one patch: an action of `patch rebase`, `conflicts`, or `waiting` after that.
#[derive(Serialize)]
pub struct PatchResult {
    pub component: String,
    pub name: String,
    pub action: &'static str,
}

/// Makes the release `wanted` from that of `old`, or goes on with it.
pub fn bring_up(old: &PatchContext, wanted: &NewRelease) -> Result<Report> {
    let moving = sources_to_move(old.project, wanted)?;
    let mut project = open_manifest(old.project, wanted)?;

    let mut report = Report::default();
    for pin in &moving {
        let context = PatchContext {
            project: &project,
            ..*old
        };
        let moved = move_source(&context, pin, wanted);
        project = project.with_manifest(wanted.name)?;
        report.sources.push(SourceResult {
            name: pin.name.clone(),
            from: pin.version.clone(),
            version: project
                .manifest
                .sources
                .get(&pin.name)
                .unwrap_or(pin)
                .version
                .clone(),
            error: moved.err().map(|error| error::Summary::of(&error).message),
        });
    }

    let context = PatchContext {
        project: &project,
        ..*old
    };
    for component in project.components.values() {
        let old_pin = component
            .source_name()
            .and_then(|name| old.project.manifest.sources.get(name));
        if let Some(old_pin) = old_pin
            && !context.is_pinned(component, old_pin.archives[0].sha256)?
        {
            report
                .patches
                .extend(move_queue(&context, component, old_pin)?);
        }
    }
    Ok(report)
}

/// Whether `pin` is one of ROCm's own: it has the release's version, or a tag such as `rocm-6.4.4`.
fn follows_release(project: &Project, pin: &Pin) -> bool {
    let release = project.manifest.version.split('+').next();
    let has_tag = pin.archives.iter().any(|archive| {
        let tag = format!("rocm-{}", pin.version_of(archive));
        let mut urls = archive.urls.iter();
        urls.any(|url| url.to_string().contains(&tag))
            || archive
                .git()
                .is_some_and(|git| git.tag.as_ref() == Some(&tag))
    });
    has_tag || Some(pin.version.as_str()) == release
}

fn sources_to_move<'a>(project: &'a Project, wanted: &NewRelease) -> Result<Vec<&'a Pin>> {
    let manifest = &project.manifest;
    let named = wanted
        .only
        .iter()
        .map(String::as_str)
        .chain(wanted.urls.keys().copied());
    for name in named.clone() {
        if !manifest.sources.contains_key(name) {
            let problem = Problem::new(format!("{} pins no `{name}`", manifest.name));
            bail!(problem.suggest(name, manifest.sources.keys()).usage_error());
        }
    }

    let is_moved = |pin: &&Pin| {
        let follows = follows_release(project, pin) && !manifest.parts.contains_key(&pin.name);
        named.clone().any(|name| name == pin.name) || (wanted.only.is_empty() && follows)
    };
    Ok(manifest.sources.values().filter(is_moved).collect())
}

/// The project of the new release, whose manifest is written unless an earlier run has done that.
fn open_manifest(old: &Project, wanted: &NewRelease) -> Result<Project> {
    let NewRelease { name, version, .. } = *wanted;
    if !is_plain_name(name) || name == GPU_TABLE || name.ends_with(".toml") {
        let problem = Problem::new(format!("`{name}` cannot name a release"));
        bail!(
            problem
                .help("use letters, digits and `-_.+`, as in rocm-7.1")
                .usage_error()
        );
    }
    if !old.manifest_names.iter().any(|known| known == name) {
        let base = quoted(&old.manifest.name);
        let text = format!("extends = {base}\nversion = {}\n", quoted(version));
        let mut transaction = Transaction::new(&old.root);
        transaction.write(&old.root.join(format!("manifests/{name}.toml")), None, text);
        init::keep_default_manifest(old, &mut transaction)?;
        transaction.commit()?;
    }

    let project = old.with_manifest(name)?;
    let manifest = &project.manifest;
    if manifest.lineage.get(1) != Some(&old.manifest.name) || manifest.version != version {
        let from = &old.manifest.name;
        let problem = Problem::new(format!(
            "`{name}` exists, and is not version {version} on top of {from}"
        ));
        let help = "choose another name, or repeat the arguments that it was made with";
        bail!(problem.at(manifest.file.line(1)).help(help));
    }
    Ok(project)
}

/// Gives the new release its own pin in place of `old`, and its own series for what is built from it.
fn move_source(context: &PatchContext, old: &Pin, wanted: &NewRelease) -> Result<()> {
    let PatchContext { project, cache, .. } = *context;
    let mut text = ManifestText::read(project)?;
    if text.has_own(&old.name) {
        return Ok(());
    }
    set_pin(&Pinner::of(context), &mut text, old, wanted)?;

    let mut transaction = Transaction::new(&project.root);
    for component in project.components.values() {
        let source = component.source_name();
        let whole = source
            .and_then(|name| project.manifest.parts.get(name))
            .map(|part| &part.whole);
        let series = &component.queue.series.text;
        let path = context
            .queue_folder(component)
            .join(queue::series_of(wanted.name));
        if whole.or(source) == Some(&old.name) && !series.is_empty() && !path.exists() {
            transaction.write(&path, None, series.as_str());
        }
    }
    text.save(cache, project, transaction)
}

fn set_pin(pinner: &Pinner, text: &mut ManifestText, old: &Pin, wanted: &NewRelease) -> Result<()> {
    let (name, version) = (old.name.as_str(), wanted.version);
    let new_pin = |urls| NewPin {
        name,
        version,
        urls,
        sha256: None,
    };
    if let Some(urls) = wanted.urls.get(name) {
        return pinner.set_archive(text, &new_pin(urls)).map(drop);
    }
    if let Some(git) = old.git() {
        let tag = git
            .tag
            .as_ref()
            .and_then(|tag| with_version(tag, &old.version, version));
        let rev = tag.ok_or_else(|| anyhow!("its pin has no tag that holds its version"))?;
        let commit = NewCommit {
            name,
            repository: None,
            rev: &rev,
            version: Some(version),
        };
        return pinner.set_commit(text, &commit).map(drop);
    }

    // Upstream's own archive comes first. A distribution's has a revision that cannot be guessed.
    let mut archives: Vec<usize> = (0..old.archives.len()).collect();
    let is_upstream = |index: &usize| {
        let tag = format!("/rocm-{}.", old.version_of(&old.archives[*index]));
        old.archives[*index]
            .urls
            .iter()
            .any(|url| url.to_string().contains(&tag))
    };
    archives.sort_by_key(|index| !is_upstream(index));
    let mut failures = Vec::new();
    for index in archives {
        match pinner.set_archive_like(text, &new_pin(&[]), index) {
            Ok(_) => return Ok(()),
            Err(error) => failures.push(error::Summary::of(&error).message),
        }
    }
    bail!(failures.join("\n"))
}

/// Rebases a queue, unless an earlier run has stopped in it.
fn move_queue(
    context: &PatchContext,
    component: &Component,
    old: &Pin,
) -> Result<Vec<PatchResult>> {
    let result = |name: &str, action: &'static str| PatchResult {
        component: component.name.clone(),
        name: name.to_owned(),
        action,
    };
    let patches = &component.queue.patches;
    if patches.is_empty() {
        return Ok(Vec::new());
    }
    if WorkTree::find_live(context, component)?.is_none()
        && let RebaseResult::Done { changes, .. } =
            rebase::start(context, component, OldSource::Pinned(old))?
    {
        return Ok(changes
            .iter()
            .map(|change| result(&change.name, change.action.into()))
            .collect());
    }

    let Some(done) = rebase::actions_so_far(context, component)? else {
        // It is open for editing, so its rebase is over.
        return Ok(patches
            .iter()
            .map(|patch| result(&patch.entry.name, Action::Unchanged.into()))
            .collect());
    };
    let actions = done
        .into_iter()
        .map(Into::into)
        .chain(["conflicts"])
        .chain(std::iter::repeat("waiting"));
    Ok(patches
        .iter()
        .zip(actions)
        .map(|(patch, action)| result(&patch.entry.name, action))
        .collect())
}
