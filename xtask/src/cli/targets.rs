//! `quarry targets`.

use super::Global;
use super::output::{print, print_json, print_table};
use crate::base::events::Ui;
use crate::model::gfx::table::Gpu;
use crate::model::gfx::{GpuTable, names};
use crate::tools::gpu_support::Support;
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeSet;

const LINE_WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A card, APU, code name, target, family or architecture; or `apus`, or `auto` for this machine
    query: Vec<String>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    #[serde(flatten)]
    gpu: &'a Gpu,
    families: Vec<&'a str>,
    #[serde(flatten)]
    support: Support,
}

pub fn run(global: &Global, ui: &Ui, args: &Args) -> Result<()> {
    let project = global.quiet_project()?;
    let table = &project.gpus;
    let query = args.query.join(" ");
    let chosen = choose(table, ui, query.trim())?;
    let mut entries = Vec::new();
    for (name, gpu) in table.all().filter(|(name, _)| chosen.contains(*name)) {
        let families = table
            .families
            .iter()
            .filter(|(_, all)| all.iter().any(|it| it.get_ref() == name));
        let families = families.map(|(family, _)| family.as_str()).collect();
        entries.push(Entry {
            name,
            gpu,
            families,
            support: Support::of(&project, name)?,
        });
    }
    entries.sort_by_key(|entry| (entry.name.len(), entry.name));
    if global.json {
        return print_json(&serde_json::json!({ "targets": entries }));
    }
    match &entries[..] {
        [only] if !query.is_empty() => print(describe(only)),
        _ => list(&entries),
    }
}

fn choose(table: &GpuTable, ui: &Ui, query: &str) -> Result<BTreeSet<String>> {
    let key = names::key(query);
    let is_in_group = |gpu: &Gpu| match query.to_lowercase().as_str() {
        "" => true,
        "apu" | "apus" | "igpu" | "integrated" => !gpu.apus.is_empty(),
        _ => gpu.architecture.iter().any(|name| {
            names::key(name) == key
                || name
                    .split(' ')
                    .next()
                    .is_some_and(|it| it.eq_ignore_ascii_case(query))
        }),
    };
    let in_group = table
        .processors()
        .filter(|name| table.gpu(name).is_some_and(is_in_group));
    let in_group: BTreeSet<_> = in_group.map(str::to_owned).collect();
    if !in_group.is_empty() || query.is_empty() {
        return Ok(in_group);
    }
    let matches = table.named(query);
    if matches.len() > 1 {
        ui.note(format!("`{query}` is ambiguous; these are the candidates"));
    }
    if !matches.is_empty() {
        return Ok(matches.into_keys().map(str::to_owned).collect());
    }
    match table.devices(query) {
        Ok(targets) if targets.is_empty() => Err(table.unknown(query).wrong_call().into()),
        Ok(targets) => Ok(targets.into_iter().map(|target| target.processor).collect()),
        Err(problem) => {
            // People paste what a compiler, a shop or lspci told them.
            let mentioned = table.mentioned_in(query);
            let is_sentence = query.split(' ').count() > 3;
            let Some(name) = mentioned.values().flatten().next().filter(|_| is_sentence) else {
                return Err(problem.into());
            };
            ui.note(format!("taking that for `{name}`"));
            Ok(mentioned.into_keys().map(str::to_owned).collect())
        }
    }
}

/// Joins `items` with commas, in lines of about `width` that break between items.
fn wrap(items: impl IntoIterator<Item = impl AsRef<str>>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        lines.last_mut().into_iter().for_each(|line| line.push(','));
        match lines.last_mut() {
            Some(line) if line.len() + item.as_ref().len() < width => {
                *line += &format!(" {}", item.as_ref())
            }
            _ => lines.push(item.as_ref().to_owned()),
        }
    }
    lines
}

fn describe(
    Entry {
        name,
        gpu,
        families,
        support,
    }: &Entry,
) -> String {
    let llvm = gpu.first_llvm.map(|first| {
        format!("{first} or later; an older one says \"'{name}' is not a recognized processor\"")
    });
    let width = LINE_WIDTH - 16;
    let fields = [
        ("architecture", Vec::from_iter(gpu.architecture.clone())),
        ("code names", wrap(&gpu.code_names, width)),
        ("cards", wrap(&gpu.cards, width)),
        ("APUs", wrap(&gpu.apus, width)),
        ("runs on", wrap(&gpu.runs_on, width)),
        ("families", wrap(families, width)),
        ("features", wrap(&gpu.features, width)),
        (
            "wavefront",
            Vec::from_iter(gpu.wavefront.map(|size| size.to_string())),
        ),
        ("LLVM", Vec::from_iter(llvm)),
        ("supported by", wrap(&support.supported, width)),
        ("unsupported", support.reasons()),
        ("note", Vec::from_iter(gpu.note.clone())),
        (
            "build with",
            Vec::from_iter((!support.supported.is_empty()).then(|| format!("--gfx {name}"))),
        ),
    ];
    let mut text = name.to_string();
    for (label, lines) in fields {
        for (index, line) in lines.iter().enumerate() {
            text += &format!("\n  {:14}{line}", if index == 0 { label } else { "" });
        }
    }
    text
}

fn list(entries: &[Entry]) -> Result<()> {
    let mut rows = Vec::new();
    for Entry {
        name,
        gpu,
        families,
        support,
    } in entries
    {
        let components = match (support.supported.len(), support.unsupported.len()) {
            (_, 0) => "all".to_owned(),
            (0, _) => "none".to_owned(),
            (some, others) => format!("{some} of {}", some + others),
        };
        let or_dash = |text: Option<String>| text.filter(|it| !it.is_empty()).unwrap_or("-".into());
        let mut products = wrap(gpu.cards.iter().chain(&gpu.apus), 60).into_iter();
        rows.push([
            name.to_string(),
            or_dash(gpu.architecture.clone()),
            or_dash(
                families
                    .iter()
                    .find(|it| it.starts_with("gfx"))
                    .or(families.first())
                    .map(|it| it.to_string()),
            ),
            or_dash(Some(gpu.features.join(","))),
            or_dash(gpu.wavefront.map(|size| size.to_string())),
            components,
            or_dash(products.next()),
        ]);
        rows.extend(products.map(|line| {
            let mut row: [String; 7] = Default::default();
            row[6] = line;
            row
        }));
    }
    print_table(
        [
            "target",
            "architecture",
            "family",
            "features",
            "wave",
            "components",
            "cards and APUs",
        ],
        rows,
    )
}
