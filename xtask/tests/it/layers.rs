//! The program's layers import only downward, and the modules of a layer form no cycle.
//! `docs/architecture.md` says what each layer is for.

mod paths;

use crate::support::{self, find, read};
use paths::{Mentions, RustPath};

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the bottom up.
const LAYERS: [&str; 6] = ["base", "sys", "model", "engine", "tools", "cli"];
/// What only `cli` may use.
const TERMINAL: [&str; 3] = ["clap", "clap_complete", "indicatif"];
/// What `model` may not use, nor `base`, through which it could reach them.
const PROCESSES_AND_NETWORK: [&str; 3] = ["std::process::Command", "std::net", "reqwest"];
/// The parts of `sys` that `model` may use. They start no process, and know neither the network
/// nor the cache.
const PURE_PARTS_OF_SYS: [&str; 3] = [
    "crate::sys::elf",
    "crate::sys::static_library",
    "crate::sys::wheel",
];

/// The text of each file, by its path from `src/`.
type Sources = BTreeMap<String, String>;

/// The module that a file is: `engine/plan/mod.rs` gives `crate::engine::plan`.
fn module_of(file: &str) -> RustPath {
    let path = file.trim_end_matches(".rs").trim_end_matches("/mod");
    let mut module = vec!["crate".to_owned()];
    module.extend(path.split('/').map(str::to_owned));
    module
}

fn height(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|known| *known == layer)
}

fn is_within(path: &str, prefixes: &[&str]) -> bool {
    prefixes
        .iter()
        .any(|prefix| path == *prefix || path.starts_with(&format!("{prefix}::")))
}

/// Why a file in `layer` may not name `path`, if it may not.
fn objection(layer: &str, path: &[String]) -> Option<&'static str> {
    let text = path.join("::");
    if let [first, other, ..] = path
        && first == "crate"
    {
        if height(other).is_none_or(|other| Some(other) > height(layer)) {
            return Some("a layer imports only from those below it");
        }
        if layer == "model" && other == "sys" && !is_within(&text, &PURE_PARTS_OF_SYS) {
            return Some("the model knows no processes, network or cache");
        }
        if path.len() == 3 && path[2] == "*" {
            return Some("this hides which modules are used");
        }
    }

    if layer != "cli" && is_within(&text, &TERMINAL) {
        return Some("only cli knows the command line and the terminal");
    }
    if matches!(layer, "base" | "model") && is_within(&text, &PROCESSES_AND_NETWORK) {
        return Some("the model knows no processes, network or cache");
    }
    None
}

/// A line that lists the imports by which a layer's top-level modules form cycles, if they do.
fn cycles(layer: &str, files: &BTreeMap<RustPath, Mentions>) -> Option<String> {
    let layer_root = files.get(&module_of(layer));
    // The top-level module that a path leads into. A name that the layer's `mod.rs` imports
    // leads to where it came from.
    let top_module = |path: &[String]| -> Option<String> {
        let [first, in_layer, name, ..] = path else {
            return None;
        };
        if first != "crate" || in_layer != layer {
            return None;
        }
        match layer_root.and_then(|root| root.imports.get(name)) {
            Some(origin) if origin.starts_with(&path[..2]) => origin.get(2).cloned(),
            _ => Some(name.clone()),
        }
    };

    let mut edges = BTreeSet::new();
    for (module, mentions) in files {
        let Some(from) = top_module(module) else {
            continue;
        };
        for to in mentions.paths.iter().filter_map(|path| top_module(path)) {
            if to != from {
                edges.insert((from.clone(), to));
            }
        }
    }

    // An edge is in a cycle if there is a way back from its end to its start.
    let in_cycles = edges.iter().filter(|(from, to)| reaches(&edges, to, from));
    let arrows: Vec<String> = in_cycles
        .map(|(from, to)| format!("{from} -> {to}"))
        .collect();
    if arrows.is_empty() {
        return None;
    }
    Some(format!("{layer} has a cycle: {}", arrows.join(", ")))
}

fn reaches(edges: &BTreeSet<(String, String)>, start: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::from([start]);
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        for (from, to) in edges {
            if from == module && seen.insert(to) {
                pending.push(to);
            }
        }
    }
    seen.contains(goal)
}

/// One line for each breach of the rules.
fn violations(sources: &Sources) -> Vec<String> {
    let mut violations = BTreeSet::new();
    let mut files = BTreeMap::new();
    for (file, text) in sources {
        let module = module_of(file);
        let layer = module[1].as_str();
        if height(layer).is_none() {
            if !matches!(layer, "lib" | "main") {
                violations.insert(format!("{file} is in no layer"));
            }
            continue;
        }

        let mentions = paths::mentions(&module, text);
        for path in &mentions.paths {
            if let Some(reason) = objection(layer, path) {
                violations.insert(format!("{file} names {}: {reason}", path.join("::")));
            }
        }
        files.insert(module, mentions);
    }

    violations.extend(LAYERS.iter().filter_map(|layer| cycles(layer, &files)));
    violations.into_iter().collect()
}

fn the_program() -> Sources {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Sources::new();
    for path in find(&folder, ".rs") {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        sources.insert(name, read(&path));
    }
    sources
}

fn violations_in(files: &[(&str, &str)]) -> Vec<String> {
    violations(&support::files(files).into_iter().collect())
}

#[test]
fn the_program_keeps_to_its_layers() {
    let violations = violations(&the_program());
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

/// At the very end, so that a file that the checker loses its way in does not pass unread.
#[test]
fn an_upward_import_is_found_at_the_end_of_every_real_file() {
    let mut sources = the_program();
    sources.retain(|file, _| file.contains('/') && !file.starts_with("cli/"));
    assert!(sources.len() > 100);
    for text in sources.values_mut() {
        *text += "use crate::cli::Planted;";
    }

    let mut found = violations(&sources);
    found.retain(|line| line.contains("Planted"));
    assert_eq!(found.len(), sources.len());
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for source in [
        "use crate::engine::plan;",
        "pub use crate::engine::plan as other;",
        "use crate::{base::{error, size}, engine::{plan::{self}}};",
        "use super::super::engine::plan;",
        "mod tests { use super::super::super::engine::plan; }",
        "mod inner {} fn f() { super::super::engine::plan(); }",
        "fn f<'a>(c: &'a str) -> Vec<crate::engine::plan> { g('\"', '\\'') }",
    ] {
        assert_eq!(
            violations_in(&[("sys/git.rs", source)]),
            ["sys/git.rs names crate::engine::plan: a layer imports only from those below it"],
            "{source}"
        );
    }
}

#[test]
fn downward_imports_comments_and_strings_are_allowed() {
    let source = r##"
        use crate::base::{self, error::Problem};
        use super::archive;
        // crate::cli::main
        /* clap::Args */
        const TEXTS: [&str; 2] = ["\" crate::cli::main", r#"" indicatif::Bar"#];
    "##;
    assert_eq!(violations_in(&[("sys/git.rs", source)]), [""; 0]);
}

#[test]
fn a_cycle_is_found_through_submodules_inline_paths_aliases_and_exports() {
    for closing in [
        "use crate::engine::plan::Step;",
        "fn f() { super::plan::steps() }",
        "use crate::engine; fn f() { engine::plan::steps() }",
        "use super::Step;",
    ] {
        let files = |closing| {
            [
                ("engine/mod.rs", "mod plan; pub use plan::Step;"),
                ("engine/plan/inputs.rs", "use super::super::build::Job;"),
                ("engine/build/mod.rs", "use crate::engine::{audit, sdk};"),
                ("engine/audit.rs", closing),
            ]
        };
        assert_eq!(
            violations_in(&files(closing)),
            ["engine has a cycle: audit -> plan, build -> audit, plan -> build"],
            "{closing}"
        );
        assert_eq!(violations_in(&files("use super::sdk;")), [""; 0]);
    }
}

#[test]
fn the_terminal_stays_in_cli_and_the_model_stays_pure() {
    for (file, source, is_allowed) in [
        ("cli/build.rs", "#[derive(clap::Args)] struct A;", true),
        ("tools/pin.rs", "#[derive(clap::Args)] struct A;", false),
        ("base/size.rs", "use indicatif::HumanBytes;", false),
        ("model/gfx.rs", "use crate::sys::elf;", true),
        ("model/gfx.rs", "use crate::sys::cache::Cache;", false),
        (
            "model/gfx.rs",
            "use std::process; fn f() { process::Command::new() }",
            false,
        ),
        ("model/gfx.rs", "fn f() { reqwest::get() }", false),
        ("engine/plan.rs", "use crate::sys::cache::Cache;", true),
        ("engine/plan.rs", "use super::*;", false),
        ("helpers.rs", "", false),
    ] {
        let violations = violations_in(&[(file, source)]);
        assert_eq!(violations.is_empty(), is_allowed, "{file}: {source}");
    }
}
