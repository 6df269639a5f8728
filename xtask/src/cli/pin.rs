//! `quarry pin`.

use super::output::{print, print_json};
use super::{Global, patch_check, pin_check, repin};
use crate::base::digest::Digest;
use crate::base::error::{Problem, bullets};
use crate::base::events::Ui;
use crate::base::files;
use crate::base::location::Location;
use crate::base::pin::Pin;
use crate::base::text::TextFile;
use crate::engine::build::source;
use crate::engine::plan::bounds;
use crate::model::project::manifest::Manifest;
use crate::model::project::{Component, Project};
use crate::sys::fetch::{Download, Fetcher};
use crate::tools::patch::check::{self, Finding};
use crate::tools::patch::{Sources, earlier};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// A source in the manifest
    #[arg(required = true)]
    name: Option<String>,
    /// The new version
    #[arg(long, required = true, value_name = "V", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    version: Option<String>,
    /// Where its archive is; may be repeated [default: the pin's URLs, with the version replaced]
    #[arg(long = "url", value_name = "URL")]
    urls: Vec<String>,
    /// Refuse an archive with any other hash
    #[arg(long, value_name = "HASH", value_parser = |text: &str| Digest::try_from(text.to_owned()))]
    sha256: Option<Digest>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Download from every URL, and report those that do not give the pinned bytes
    Check {
        /// [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let (name, version) = match (&args.command, &args.name, &args.version) {
        (Some(Command::Check { names }), None, None) => return pin_check::run(global, ui, names),
        (None, Some(name), Some(version)) => (name, version.trim()),
        _ => bail!(Problem::new("write either `pin NAME --version V` or `pin check`").wrong_call()),
    };
    let ((project, _lock), cache) = (super::patch::own_project(global, ui)?, global.cache()?);
    let manifest = &project.manifest;
    let old = manifest.sources.get(name);
    if old.is_none()
        && !project
            .components
            .values()
            .any(|it| it.source_name() == Some(name))
    {
        let problem = Problem::new(format!("no source is named `{name}`")).wrong_call();
        bail!(match project
            .components
            .get(name)
            .and_then(Component::source_name)
        {
            Some(source) => problem.help(format!("{name} is built from `{source}`: pin that")),
            None => problem.suggest(name, manifest.sources.keys()),
        });
    }
    let mut text = repin::Text::parse(&fs_err::read_to_string(&manifest.file.path)?)?;
    let urls = match &args.urls[..] {
        [] => derived_urls(ui, old, &text.urls(name), version)?,
        urls => urls.to_vec(),
    };
    let fetcher = Fetcher::new(&cache, ui, false);
    let (mut download, urls) = download(&fetcher, ui, name, &urls, args)?;
    let sha256 = download.archive.sha256;
    download.archive.layout = old
        .map(|pin| pin.archives[0].layout.clone())
        .unwrap_or_default();
    source::unpack(&cache, &download)
        .with_context(|| format!("the pin is unchanged: cannot unpack {name} {version}"))?;

    let is_same = old.is_some_and(|pin| pin.archives[0].sha256 == sha256);
    text.set(name, version, sha256, &urls)?;
    if !is_same && old.is_some_and(|pin| pin.archives.len() > 1) {
        ui.warn(format!(
            "removed the alternatives of {name}, which are archives of the old pin"
        ));
        text.remove_alternatives(name)?;
    }
    let text = text.render();
    Manifest::parse(
        &manifest.name,
        TextFile::built_in("the new manifest", text.trim_start_matches('\u{feff}')),
    )?;
    earlier::remember(&cache, manifest)?;
    files::write_atomically(&fs_err::canonicalize(&manifest.file.path)?, text)?;

    let is_changed = !is_same || old.is_some_and(|pin| pin.version != version);
    let project = global.project()?;
    let sources = Sources {
        project: &project,
        cache: &cache,
        fetcher: &fetcher,
        ui,
    };
    report(
        global,
        &sources,
        &project.manifest.sources[name],
        is_changed,
    )
}

fn derived_urls(
    ui: &Ui,
    old: Option<&Pin>,
    written: &[String],
    version: &str,
) -> Result<Vec<String>, Problem> {
    let derive = |url: &String| repin::with_version(url, &old?.version, version);
    let urls: Vec<String> = written.iter().filter_map(derive).collect();
    if urls.is_empty() {
        let problem = Problem::new(
            "no URL of the pin holds its version, so the new one cannot be worked out",
        );
        return Err(problem.help("give it with `--url`").wrong_call());
    }
    for (_, url) in written
        .iter()
        .zip(old.iter().flat_map(|pin| &pin.archives[0].urls))
        .filter(|it| derive(it.0).is_none())
    {
        ui.warn(format!("leaving out {url}: it does not hold the version"));
    }
    Ok(urls)
}

/// Tries every URL, so that the pin holds none that is known to be wrong. Returns those to keep.
fn download(
    fetcher: &Fetcher,
    ui: &Ui,
    name: &str,
    urls: &[String],
    args: &Args,
) -> Result<(Download, Vec<String>)> {
    let are_given = !args.urls.is_empty();
    let (mut first, mut kept, mut failures) = (None::<Download>, Vec::new(), Vec::new());
    for text in urls {
        let url = Location::try_from(text.clone())
            .map_err(|reason| Problem::new(format!("--url: {reason}")).wrong_call())?;
        let expected = args.sha256.or(first.as_ref().map(|it| it.archive.sha256));
        match (fetcher.try_unpinned(name, &url)?, expected) {
            (Ok(other), Some(expected)) if other.archive.sha256 != expected => {
                let mismatch =
                    format!("{url} has SHA-256 {}, not {expected}", other.archive.sha256);
                if are_given {
                    bail!(
                        Problem::new(mismatch)
                            .help("the pin is unchanged; all its URLs must give the same bytes")
                    );
                }
                failures.push(mismatch);
            }
            (Ok(download), _) => {
                first.get_or_insert(download);
                kept.push(text.clone());
            }
            (Err(reason), _) => {
                failures.push(format!("{url}: {reason}"));
                // The user may know of a mirror that this machine cannot reach.
                kept.extend(are_given.then(|| text.clone()));
            }
        }
    }
    let Some(download) = first else {
        let problem = Problem::new(format!("cannot fetch {name}:{}", bullets(failures)));
        bail!(
            problem
                .help("the pin is unchanged; check the version, or give the address with `--url`")
        );
    };
    for failure in failures {
        ui.warn(format!(
            "{} {failure}",
            if are_given {
                "keeping, unchecked,"
            } else {
                "leaving out"
            }
        ));
    }
    Ok((download, kept))
}

/// The components that depend on any of `changed`, directly or not.
fn dependents<'a>(project: &'a Project, changed: &[&Component]) -> BTreeSet<&'a str> {
    let is_changed = |name: &str| changed.iter().any(|it| it.name == name);
    let depends = |it: &&Component| {
        !is_changed(&it.name) && project.reached_from(it).into_iter().any(is_changed)
    };
    project
        .components
        .values()
        .filter(depends)
        .map(|it| it.name.as_str())
        .collect()
}

fn report(global: &Global, sources: &Sources, pin: &Pin, is_changed: bool) -> Result<()> {
    let (project, ui) = (sources.project, sources.ui);
    let users: Vec<_> = project
        .components
        .values()
        .filter(|it| it.source_name() == Some(&pin.name))
        .collect();
    let mut findings = Vec::new();
    for component in &users {
        let found = check::on_pin(sources, component, &component.queue)?;
        if found.iter().any(Finding::is_fault) {
            ui.warn(format!(
                "the patches of {0} need `quarry patch rebase {0}`",
                component.name
            ));
        }
        findings.extend(found);
        for problem in project
            .components
            .values()
            .filter_map(|it| bounds::breach(it, &component.name, pin))
        {
            ui.warn(format!("builds will be refused: {problem}"));
        }
    }
    let changed = if is_changed { &users[..] } else { &[] };
    let (rebuilt, maybe): (Vec<_>, _) = (
        changed.iter().map(|it| it.name.as_str()).collect(),
        dependents(project, changed),
    );
    let archive = &pin.archives[0];
    if global.json {
        return print_json(&serde_json::json!({
            "name": pin.name, "version": pin.version, "sha256": archive.sha256,
            "urls": archive.urls.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "patches": findings, "rebuilt": rebuilt, "maybe": maybe,
        }));
    }
    print(format!(
        "pinned {} {} with SHA-256 {}",
        pin.name, pin.version, archive.sha256
    ))?;
    if !findings.is_empty() {
        patch_check::print_findings(&findings)?;
    }
    print(format!(
        "will be rebuilt: {}",
        if rebuilt.is_empty() {
            "nothing".to_owned()
        } else {
            rebuilt.join(", ")
        }
    ))?;
    if !maybe.is_empty() {
        print(format!(
            "and, if what they see of it changes: {}",
            Vec::from_iter(maybe).join(", ")
        ))?;
    }
    Ok(())
}
