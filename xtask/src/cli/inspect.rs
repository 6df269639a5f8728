//! `quarry inspect`.

use super::Global;
use super::output::{print, print_json, print_table};
use super::sysroot::SysrootArgs;
use crate::base::error::Problem;
use crate::model::device_code::{Bundle, CodeObject};
use crate::model::gfx::{self, GpuTable};
use crate::model::loadability::{self, Loads, Verdict};
use crate::tools::inspect;
use anyhow::{Result, bail};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A program, library, object file, archive, .co or .hsaco
    file: PathBuf,
    /// The GPUs to judge it for [default: this machine's]
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    #[command(flatten)]
    sysroot: SysrootArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let table = global.gpus()?.with_built_in()?;
    let list = args.gfx.join(",");
    let is_named = !args.gfx.is_empty() && !list.eq_ignore_ascii_case("auto");
    let mut gpus = if is_named {
        table.devices_under(&list, &args.sysroot.folder()?)?
    } else {
        inspect::gpus_of_machine(&table, &args.sysroot.folder()?)?
    };
    if gpus.is_empty() && !args.gfx.is_empty() {
        bail!(
            Problem::new(format!("`--gfx {list}` gives no GPU"))
                .help("name one, as in `--gfx gfx1151`")
                .usage_error()
        );
    }

    let bundles = inspect::bundles_in(&table, &args.file)?;
    // A file without GPU code is no failure, unless the user asked about a GPU.
    if bundles.is_empty() && args.gfx.is_empty() {
        gpus.clear();
    }
    let objects: Bundle = bundles.iter().flatten().cloned().collect();
    let verdicts: Vec<_> = gpus
        .iter()
        .map(|gpu| loadability::judge(&table, gpu, &bundles))
        .collect();

    if global.json {
        let file = args.file.to_string_lossy();
        print_json(&json!({ "file": file, "code-objects": objects, "gpus": verdicts }))?;
    } else if objects.is_empty() {
        print(format!("{} holds no AMD GPU code", args.file.display()))?;
    } else {
        let rows = objects.iter().map(|object| row(&table, object));
        print_table(["target", "code object", "for"], rows)?;
        print_verdicts(&verdicts)?;
    }

    let unable: Vec<_> = verdicts
        .iter()
        .filter(|verdict| verdict.loads == Loads::No)
        .map(|verdict| &verdict.gpu)
        .collect();
    if !unable.is_empty() {
        let gpus = gfx::join(unable, ", ");
        bail!("{gpus} cannot load {}", args.file.display());
    }
    Ok(())
}

fn row(table: &GpuTable, object: &CodeObject) -> [String; 3] {
    let format = match object.version {
        Some(version) => format!("v{version}"),
        None => "not yet compiled".to_owned(),
    };
    let gpu = table.known(&object.target.processor);
    let summary = gpu.map(|gpu| gpu.summary()).unwrap_or_default();
    [object.target.to_string(), format, summary]
}

fn print_verdicts(verdicts: &[Verdict]) -> Result<()> {
    print("")?;
    if verdicts.is_empty() {
        return print("This machine has no AMD GPU to judge it for; name one with --gfx.");
    }

    for verdict in verdicts {
        let answer = match verdict.loads {
            Loads::Yes => "can load it",
            Loads::Maybe => "may load it",
            Loads::No => "cannot load it (hipErrorNoBinaryForGpu)",
        };
        print(format!("{} {answer}: {}", verdict.gpu, verdict.reason))?;
        if let Some(fix) = &verdict.fix {
            print(format!("  fix: {fix}"))?;
        }
    }
    Ok(())
}
