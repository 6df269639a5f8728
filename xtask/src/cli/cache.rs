//! `quarry cache info` and `quarry cache gc`.

use super::Global;
use super::output::{print, print_json, print_table};
use crate::base::size::Size;
use crate::sys::cache::usage::{Item, Policy};
use crate::sys::cache::{Area, Cache};
use anyhow::Result;
use serde_json::json;
use std::collections::BTreeMap;
use std::time::Duration;

const DEFAULT_MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what takes the space
    Info,
    /// Free space; safe while builds run. With no limit, removes what was not used for 30 days
    Gc {
        /// Remove until the cache is this small, such as 20GiB: work folders first, builds last
        #[arg(long, value_name = "SIZE")]
        max_size: Option<Size>,
        /// Remove what was not used for this long, such as 14d or 12h
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        max_age: Option<Duration>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(global: &Global, command: &Command) -> Result<()> {
    let cache = global.cache()?;
    match *command {
        Command::Info => info(global, &cache),
        Command::Gc {
            max_size,
            max_age,
            dry_run,
        } => {
            let max_age = max_age.or(max_size.is_none().then_some(DEFAULT_MAX_AGE));
            let sweep = cache.sweep(
                &Policy {
                    max_bytes: max_size.map(|size| size.0),
                    max_age,
                },
                dry_run,
            )?;
            let (freed, in_use) = (total(&sweep.removed), total(&sweep.in_use));
            if global.json {
                return print_json(
                    &json!({ "freed": freed, "removed": sweep.removed.len(), "in-use": in_use, "dry-run": dry_run }),
                );
            }
            let verb = if dry_run { "would free" } else { "freed" };
            let kept = if sweep.in_use.is_empty() {
                String::new()
            } else {
                format!("; kept {} that is in use", Size(in_use))
            };
            print(format!(
                "{verb} {} in {} items{kept}",
                Size(freed),
                sweep.removed.len()
            ))
        }
    }
}

fn total(items: &[Item]) -> u64 {
    items.iter().map(|item| item.bytes).sum()
}

fn info(global: &Global, cache: &Cache) -> Result<()> {
    let items = cache.items();
    let mut groups: BTreeMap<(Area, &str), (usize, u64)> = BTreeMap::new();
    for item in &items {
        let component = if matches!(item.area, Area::Store | Area::Work) {
            item.name.as_str()
        } else {
            ""
        };
        let (count, bytes) = groups.entry((item.area, component)).or_default();
        (*count, *bytes) = (*count + 1, *bytes + item.bytes);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (_, bytes))| std::cmp::Reverse(*bytes));
    if global.json {
        let groups = groups.iter().map(|((area, component), (count, bytes))| json!({ "area": area, "component": component, "items": count, "bytes": bytes }));
        return print_json(
            &json!({ "path": cache.root, "bytes": total(&items), "groups": groups.collect::<Vec<_>>() }),
        );
    }
    let rows = groups.iter().map(|((area, component), (count, bytes))| {
        [
            Size(*bytes).to_string(),
            area.name().to_owned(),
            component.to_string(),
            count.to_string(),
        ]
    });
    print_table(["size", "area", "component", "items"], rows)?;
    print(format!(
        "{} in {}",
        Size(total(&items)),
        cache.root.display()
    ))
}
