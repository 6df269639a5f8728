//! `quarry inspect`.

use super::Global;
use super::output::{print, print_json, print_path, print_table};
use super::sysroot::SysrootArgs;
use crate::base::env;
use crate::base::error::Problem;
use crate::engine::sdk::environment::ROOT_VARIABLE;
use crate::model::device_code::{Bundle, CodeObject};
use crate::model::gfx::{self, GpuTable, Target};
use crate::model::loadability::{self, Loads, Verdict};
use crate::tools::inspect::extract::{self, Disassembler};
use crate::tools::inspect::{self, libraries};
use anyhow::{Result, bail};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A program, library, object file, archive, wheel, .co or .hsaco
    file: PathBuf,
    /// The GPUs to judge it for [default: this machine's], and to take only the code of [default: all]
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    /// Write each code object into this folder
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
    /// Print each code object's instructions
    #[arg(long)]
    disassemble: bool,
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
    if args.extract.is_some() || args.disassemble {
        if args.gfx.is_empty() {
            gpus.clear();
        }
        return take_apart(global, args, &table, &gpus);
    }

    // A file without GPU code is no failure, unless the user asked about a GPU.
    if bundles.is_empty() && args.gfx.is_empty() {
        gpus.clear();
    }
    let objects: Bundle = bundles.iter().flatten().cloned().collect();
    let missing = libraries::missing(&args.file)?;
    // A file that is judged for a named GPU may be meant for another machine, with its own ROCm.
    let is_for_elsewhere = is_named && env::path(ROOT_VARIABLE).is_none();
    let at_best = if is_for_elsewhere {
        Loads::Maybe
    } else {
        Loads::No
    };
    let mut verdicts = Vec::new();
    for gpu in &gpus {
        let mut verdict = loadability::judge(&table, gpu, &bundles);
        if verdict.loads == Loads::No && !bundles.is_empty() {
            verdict.error = Some(inspect::runtime_error(&args.file)?);
        }
        libraries::take_into_account(&mut verdict, &missing, at_best);
        verdicts.push(verdict);
    }

    if global.json {
        print_json(&json!({
            "file": args.file.to_string_lossy(),
            "code-objects": objects,
            "gpus": verdicts,
            "missing-libraries": missing,
        }))?;
    } else if objects.is_empty() {
        print(format!("{} holds no AMD GPU code", args.file.display()))?;
        print_missing(&missing)?;
    } else {
        let rows = objects.iter().map(|object| row(&table, object));
        print_table(["target", "code object", "for"], rows)?;
        print_verdicts(&verdicts)?;
        print_missing(&missing)?;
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

/// Extracts or disassembles the code for `gpus`, or with none all.
fn take_apart(
    global: &Global,
    args: &Args,
    table: &GpuTable,
    gpus: &BTreeSet<Target>,
) -> Result<()> {
    let disassembler = args
        .disassemble
        .then(|| Disassembler::find(&args.file))
        .transpose()?;
    let scratch;
    let folder = match &args.extract {
        Some(folder) => folder,
        None => {
            scratch = global.cache()?.scratch()?;
            &scratch.path
        }
    };

    let extracted = extract::extract(table, &args.file, gpus, folder)?;
    if extracted.is_empty() {
        let file = args.file.display();
        let what = if gpus.is_empty() {
            "no AMD GPU code".to_owned()
        } else {
            format!("no code for {}", gfx::join(gpus, ", "))
        };
        bail!(
            Problem::new(format!("{file} holds {what}"))
                .help("`quarry inspect FILE` lists what it holds")
        );
    }

    let mut objects = Vec::new();
    for one in &extracted {
        let mut described = json!(one);
        let path = folder.join(&one.name);
        if args.extract.is_some() {
            described["path"] = json!(path.to_string_lossy());
        }
        let text = match &disassembler {
            Some(disassembler) => disassembler.read(folder, one)?,
            None => None,
        };

        if global.json {
            described["disassembly"] = json!(text);
            objects.push(described);
        } else if args.disassemble {
            print(text.unwrap_or(format!("{}: bitcode, which is not yet compiled", one.name)))?;
        } else {
            print_path(&path)?;
        }
    }
    if global.json {
        print_json(&json!({ "file": args.file.to_string_lossy(), "code-objects": objects }))?;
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
            Loads::No => "cannot load it",
        };
        let error = verdict
            .error
            .map(|name| format!(" ({name})"))
            .unwrap_or_default();
        print(format!(
            "{} {answer}{error}: {}",
            verdict.gpu, verdict.reason
        ))?;
        if let Some(fix) = &verdict.fix {
            print(format!("  fix: {fix}"))?;
        }
    }
    Ok(())
}

fn print_missing(libraries: &BTreeSet<String>) -> Result<()> {
    if libraries.is_empty() {
        return Ok(());
    }
    let names = Vec::from_iter(libraries.iter().map(String::as_str)).join(", ");
    print(format!("The loader will not find {names}."))?;
    print(
        "  fix: run `. SDK/env.sh` for an SDK that has these versions, or rebuild it against the SDK",
    )
}
