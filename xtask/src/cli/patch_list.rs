//! `quarry patch list`.

use super::Global;
use super::output::{print, print_json};
use crate::tools::patch::header::Header;
use anyhow::Result;

pub fn run(global: &Global, names: &[String]) -> Result<()> {
    let project = global.project()?;
    let components = super::patch::named(&project, names)?;
    let patches = components.iter().flat_map(|component| {
        component
            .queue
            .patches
            .iter()
            .map(|patch| (&component.name, &patch.entry, Header::of(&patch.bytes)))
    });
    if global.json {
        let patches = patches.map(|(component, entry, header)| {
            serde_json::json!({
                "component": component, "name": entry.name, "guards": entry.guards, "exclusive": entry.exclusive,
                "subject": header.subject, "reason": header.reason(), "author": header.author,
                "upstream-status": header.status(), "upstream-link": header.link(),
                "drop-when": header.field("drop-when"),
            })
        });
        return print_json(&serde_json::json!({ "patches": patches.collect::<Vec<_>>() }));
    }
    let blocks = patches.map(|(component, entry, header)| {
        let guards = if entry.guards.is_empty() {
            "all".to_owned()
        } else {
            entry.guards.join(", ")
        };
        let upstream = format!(
            "{} {}",
            header.status().unwrap_or_default(),
            header.link().unwrap_or_default()
        );
        let facts = [
            ("subject", header.subject.clone()),
            (
                "targets",
                guards + if entry.exclusive { " (exclusive)" } else { "" },
            ),
            ("reason", header.reason()),
            ("upstream", upstream.trim().to_owned()),
            (
                "drop when",
                header.field("drop-when").unwrap_or_default().to_owned(),
            ),
        ];
        let lines = facts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| format!("\n  {name:9}  {text}"));
        format!("{component}/{}{}", entry.name, lines.collect::<String>())
    });
    let text = blocks.collect::<Vec<_>>().join("\n\n");
    print(if text.is_empty() { "no patches" } else { &text })
}
