//! `quarry patch`.

use super::output::{print, print_json, print_table};
use super::{Global, patch_check, patch_list};
use crate::base::error::{Problem, bullets};
use crate::base::events::Ui;
use crate::base::location::Location;
use crate::model::project::queue::Queue;
use crate::model::project::{Component, Project};
use crate::sys::cache::lock::Lock;
use crate::sys::fetch::Fetcher;
use crate::tools::patch::draft::Report;
use crate::tools::patch::rebase::{self, Outcome};
use crate::tools::patch::tree::WorkTree;
use crate::tools::patch::{Sources, check, edit, import, save};
use anyhow::{Result, bail};
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each patch with its guards, reason and upstream status
    List {
        /// [default: all]
        #[arg(value_name = "COMPONENT")]
        components: Vec<String>,
    },
    /// Try every series on its source, in each combination of guards
    Check {
        /// [default: all]
        #[arg(value_name = "COMPONENT")]
        components: Vec<String>,
        /// Make no connection
        #[arg(long)]
        offline: bool,
    },
    /// Open a git work tree with one commit for each patch, which builds then use
    Edit {
        #[command(flatten)]
        on: On,
        /// Only the patches for these targets get commits [default: all patches]
        #[arg(long, value_name = "LIST")]
        gfx: Vec<String>,
        /// Replace a tree that is open, losing its unsaved work
        #[arg(long)]
        discard: bool,
    },
    /// Write the open tree's commits back as patches, and close it
    Save {
        #[command(flatten)]
        on: On,
        /// Leave the tree open
        #[arg(long)]
        keep_open: bool,
        /// Overwrite patches that changed after the tree was opened
        #[arg(long)]
        force: bool,
    },
    /// Close the open tree without saving
    Close {
        #[command(flatten)]
        on: On,
        /// Even if it holds unsaved work, which is lost
        #[arg(long)]
        discard: bool,
    },
    /// Move a queue to the current pin, dropping what is now upstream
    Rebase {
        #[command(flatten)]
        on: On,
        /// The archive that the queue was written for [default: found among earlier pins]
        #[arg(long, group = "step", value_name = "FILE|URL", value_parser = Location::typed)]
        from: Option<Location>,
        /// Go on, once the conflict is resolved
        #[arg(long = "continue", group = "step")]
        go_on: bool,
        /// Drop the patch that conflicts, and go on
        #[arg(long, group = "step")]
        skip: bool,
        /// Give up, leaving the queue as it was
        #[arg(long, group = "step")]
        abort: bool,
    },
    /// Add patches to the end of a queue
    Import {
        #[command(flatten)]
        on: On,
        /// A patch file, a mailbox, a URL or a quilt folder
        #[arg(required = true, value_name = "FROM", value_parser = Location::typed)]
        from: Vec<Location>,
        /// Guard the patches with these targets
        #[arg(long, value_name = "LIST")]
        gfx: Vec<String>,
        /// Mark them as harmful to other targets
        #[arg(long, requires = "gfx")]
        exclusive: bool,
    },
}

#[derive(clap::Args)]
pub struct On {
    component: String,
    /// Make no connection
    #[arg(long)]
    offline: bool,
}

/// The components that are named, or all.
pub fn named<'a>(project: &'a Project, names: &[String]) -> Result<Vec<&'a Component>, Problem> {
    for name in names {
        project.component(name).map_err(Problem::wrong_call)?;
    }
    Ok(project
        .components
        .values()
        .filter(|it| names.is_empty() || names.contains(&it.name))
        .collect())
}

/// The project, read once no other command is changing it.
pub fn own_project(global: &Global, ui: &Ui) -> Result<(Project, Lock)> {
    let root = global.project()?.root;
    let lock = Lock::own_folder(&root, || {
        ui.note("waiting for another command that is changing this root")
    })?;
    Ok((global.project()?, lock))
}

pub fn run(global: &Global, ui: &Ui, command: &Command) -> Result<()> {
    let change = |on: &On, action: &dyn Fn(&Sources, &Component) -> Result<()>| {
        let ((project, _lock), cache) = (own_project(global, ui)?, global.cache()?);
        let fetcher = Fetcher::new(&cache, ui, on.offline);
        let component = project
            .component(&on.component)
            .map_err(Problem::wrong_call)?;
        action(
            &Sources {
                project: &project,
                cache: &cache,
                fetcher: &fetcher,
                ui,
            },
            component,
        )
    };
    let close = |sources: &Sources, tree: WorkTree, discard| {
        let name = tree.component.clone();
        tree.close(sources, discard)?;
        ui.note(format!(
            "closed the tree of {name}; its patches are as they were"
        ));
        if global.json {
            print_json(&json!({ "component": name, "patches": [], "tree": null }))
        } else {
            Ok(())
        }
    };
    match command {
        Command::List { components } => patch_list::run(global, components),
        Command::Check {
            components,
            offline,
        } => patch_check::run(global, ui, components, *offline),
        Command::Edit { on, gfx, discard } => change(on, &|sources, component| {
            let request = (!gfx.is_empty()).then(|| sources.project.gpus.request(&gfx.join(",")));
            let targets = request
                .transpose()?
                .unwrap_or_default()
                .targets
                .into_iter()
                .collect();
            let WorkTree {
                component: name,
                path,
                state,
            } = edit::open(sources, component, targets, *discard)?;
            ui.note(format!(
                "builds of {name} use this tree until `quarry patch save {name}` writes its commits back"
            ));
            let patches: Vec<_> = state
                .held
                .iter()
                .map(|it| json!({ "name": it.name, "action": "opened" }))
                .collect();
            match global.json {
                true => print_json(&json!({ "component": name, "patches": patches, "tree": path })),
                false => print(path.display()),
            }
        }),
        Command::Save {
            on,
            keep_open,
            force,
        } => change(on, &|sources, component| {
            let mut tree = WorkTree::require(sources.project, component)?;
            let reports = save::save(sources, component, &mut tree, *force)?;
            let left = tree.unsaved(&tree.git(sources)?)?;
            let stays = (*keep_open || !left.is_empty()).then(|| tree.path.clone());
            if stays.is_none() {
                tree.close(sources, false)?;
            } else if !keep_open {
                ui.warn(format!(
                    "the tree stays open, since it holds more than the patches:{}",
                    bullets(left)
                ));
            }
            finish(global, sources, component, &reports, stays)
        }),
        Command::Close { on, discard } => change(on, &|sources, component| {
            close(
                sources,
                WorkTree::require(sources.project, component)?,
                *discard,
            )
        }),
        Command::Rebase {
            on, abort: true, ..
        } => change(on, &|sources, component| {
            close(sources, rebase::stopped(sources, component)?, true)
        }),
        Command::Rebase {
            on,
            from,
            go_on,
            skip,
            ..
        } => change(on, &|sources, component| {
            let outcome = match go_on | skip {
                true => rebase::resume(sources, component, *skip)?,
                false => rebase::start(sources, component, from.as_ref())?,
            };
            rebased(global, sources, component, outcome)
        }),
        Command::Import {
            on,
            from,
            gfx,
            exclusive,
        } => change(on, &|sources, component| {
            let reports = import::import(sources, component, from, &gfx.join(","), *exclusive)?;
            finish(global, sources, component, &reports, None)
        }),
    }
}

fn rebased(
    global: &Global,
    sources: &Sources,
    component: &Component,
    outcome: Outcome,
) -> Result<()> {
    let name = &component.name;
    match outcome {
        Outcome::Done(reports) => {
            for report in reports.iter().filter(|report| report.action == "upstream") {
                sources
                    .ui
                    .note(format!("dropped {}: it is already upstream", report.name));
            }
            finish(global, sources, component, &reports, None)
        }
        Outcome::Stopped {
            tree,
            patch,
            conflicts,
        } => {
            if global.json {
                let patches = [json!({ "name": patch, "action": "conflicts", "files": conflicts })];
                print_json(&json!({ "component": name, "patches": patches, "tree": tree }))?;
            } else {
                print(tree.display())?;
            }
            let files = bullets(
                conflicts
                    .iter()
                    .map(|file| tree.join(file).display().to_string()),
            );
            bail!(Problem::new(format!("patches/{name}/{patch} conflicts with the new source:{files}")).help(format!(
                "mend these files and run `quarry patch rebase {name} --continue`; `--skip` drops the patch, and `--abort` leaves the queue as it was"
            )))
        }
    }
}

/// Prints what was done. A change made for some targets can break the queue for others, so it is checked.
fn finish(
    global: &Global,
    sources: &Sources,
    component: &Component,
    reports: &[Report],
    tree: Option<std::path::PathBuf>,
) -> Result<()> {
    if reports.iter().any(|report| report.action != "unchanged") {
        let queue = Queue::load(&sources.queue_folder(component), &sources.project.gpus)?;
        match check::on_pin(sources, component, &queue) {
            Ok(findings) => findings
                .iter()
                .filter(|it| it.is_fault())
                .for_each(|it| sources.ui.warn(it)),
            Err(error) => sources
                .ui
                .warn(format!("the queue is written, but not checked: {error:#}")),
        }
    }
    if global.json {
        print_json(&json!({ "component": component.name, "patches": reports, "tree": tree }))
    } else {
        print_table(
            ["patch", "action"],
            reports
                .iter()
                .map(|it| [it.name.clone(), it.action.to_owned()]),
        )
    }
}
