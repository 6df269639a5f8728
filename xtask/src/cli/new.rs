//! `quarry new`.

use super::Global;
use super::output::{print_json, print_path};
use super::patch::shared::locked_project;
use super::pin::repository;
use crate::base::error::Problem;
use crate::base::events::Ui;
use crate::base::git::Repository;
use crate::engine::fetcher;
use crate::tools::new;
use crate::tools::pin::git::{NewCommit, version_in_url};
use crate::tools::pin::update::{NewPin, Pinner};
use anyhow::Result;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// The new component
    name: String,
    /// Where its archive is; may be repeated
    #[arg(long = "url", value_name = "URL", required_unless_present = "git")]
    urls: Vec<String>,
    /// Its git repository
    #[arg(long, value_name = "URL", conflicts_with = "urls", value_parser = repository)]
    git: Option<Repository>,
    /// The branch, tag or commit to pin [default: HEAD]
    #[arg(long, value_name = "REV", requires = "git")]
    rev: Option<String>,
    /// Its version [default: the one in the URL or the tag]
    #[arg(long, value_name = "V", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    version: Option<String>,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let (project, _lock) = locked_project(global, ui)?;
    let cache = global.cache()?;
    let pinner = Pinner {
        project: &project,
        cache: &cache,
        fetcher: &fetcher::new(&cache, ui, false),
        ui,
    };

    let name = args.name.as_str();
    let recipe = new::add_component(&pinner, name, |text| {
        if args.git.is_some() {
            let commit = NewCommit {
                name,
                repository: args.git.as_ref(),
                rev: args.rev.as_deref().unwrap_or("HEAD"),
                version: args.version.as_deref(),
            };
            return pinner.set_commit(text, &commit);
        }
        let in_url = || args.urls.iter().find_map(|url| version_in_url(url));
        let version = args.version.clone().or_else(in_url).ok_or_else(|| {
            Problem::new("the URL holds no version")
                .help("give one with `--version`")
                .usage_error()
        })?;
        let archive = NewPin {
            name,
            version: version.trim(),
            urls: &args.urls,
            sha256: None,
        };
        pinner.set_archive(text, &archive)
    })?;

    ui.note(format!(
        "pinned {name} in {}; read its recipe, then try `quarry build {name} --gfx auto`",
        project.manifest.name
    ));
    if global.json {
        return print_json(&json!({ "component": name, "recipe": recipe.to_string_lossy() }));
    }
    print_path(&recipe)
}
