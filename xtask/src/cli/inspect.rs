//! `quarry inspect`.

use super::Global;
use super::output::{print, print_json, print_table};
use super::sysroot::SysrootArgs;
use crate::base::error::Problem;
use crate::model::device_code::{self, Bundle};
use crate::model::gfx::{self, GpuTable, Target, topology};
use crate::model::loadability::{self, Loads};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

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
        table.devices(&list)?
    } else {
        of_machine(&table, &args.sysroot.folder()?)?
    };
    if gpus.is_empty() && !args.gfx.is_empty() {
        bail!(
            Problem::new(format!("`--gfx {list}` gives no GPU"))
                .help("name one, as in `--gfx gfx1151`")
                .wrong_call()
        );
    }
    let bundles = read(&table, &args.file)?;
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
        print_json(
            &serde_json::json!({ "file": file, "code-objects": objects, "gpus": verdicts }),
        )?;
    } else if objects.is_empty() {
        print(format!("{} holds no AMD GPU code", args.file.display()))?;
    } else {
        let rows = objects.iter().map(|object| {
            let format = object
                .version
                .map_or("not yet compiled".into(), |version| format!("v{version}"));
            let gpu = table.known(&object.target.processor);
            [
                object.target.to_string(),
                format,
                gpu.map(|gpu| gpu.summary()).unwrap_or_default(),
            ]
        });
        print_table(["target", "code object", "for"], rows)?;
        print(if gpus.is_empty() {
            "\nThis machine has no AMD GPU to judge it for; name one with --gfx."
        } else {
            ""
        })?;
        for verdict in &verdicts {
            let answer = match verdict.loads {
                Loads::Yes => "can load it",
                Loads::Maybe => "may load it",
                Loads::No => "cannot load it (hipErrorNoBinaryForGpu)",
            };
            let fix = verdict
                .fix
                .as_ref()
                .map_or(String::new(), |fix| format!("\n  fix: {fix}"));
            print(format!("{} {answer}: {}{fix}", verdict.gpu, verdict.reason))?;
        }
    }
    let unable: Vec<_> = verdicts
        .iter()
        .filter(|it| it.loads == Loads::No)
        .map(|it| &it.gpu)
        .collect();
    anyhow::ensure!(
        unable.is_empty(),
        "{} cannot load {}",
        gfx::join(unable, ", "),
        args.file.display()
    );
    Ok(())
}

fn read(table: &GpuTable, path: &Path) -> Result<BTreeSet<Bundle>> {
    let refuse = |what: &str| {
        Problem::new(format!("{} is not {what}", path.display()))
            .help("name a program, library, object file, archive, .co or .hsaco")
    };
    if !fs_err::metadata(path)?.is_file() {
        bail!(refuse("a file"));
    }
    let bytes = crate::base::files::map(path)?;
    if !device_code::can_hold_code(&bytes) {
        bail!(refuse("an ELF file, an archive or an offload bundle"));
    }
    device_code::find_anywhere(&bytes, table)
        .with_context(|| format!("{} is damaged", path.display()))
}

/// The machine's GPUs, in the modes that the runtime would put them in.
fn of_machine(table: &GpuTable, sysroot: &Path) -> Result<BTreeSet<Target>, Problem> {
    let xnack = std::env::var_os("HSA_XNACK").is_some_and(|value| value == "1");
    let device = |node: topology::Node| {
        let mut target = Target::plain(&node.acts_as()?);
        let features = table
            .known(&target.processor)
            .map_or(&[][..], |gpu| &gpu.features);
        let modes = [("xnack", Some(xnack)), ("sramecc", node.sram_ecc)];
        let modes = modes
            .into_iter()
            .filter_map(|(name, on)| Some((name.to_owned(), on?)));
        target.features = modes.filter(|(name, _)| features.contains(name)).collect();
        Ok(target)
    };
    topology::nodes(sysroot).into_iter().map(device).collect()
}
