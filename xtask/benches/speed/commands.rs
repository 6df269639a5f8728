//! The other commands, on a small and a large real input. It needs what `llama` leaves.

use crate::{Bench, GFX, measure, mebibytes, quarry, row};
use anyhow::{Context, Result};

const TEN_GPUS: &str = "gfx803,gfx900,gfx906,gfx908,gfx90a,gfx942,gfx1030,gfx1100,gfx1151,gfx1201";

/// Each is run for `default` and for `llama` in place of `SET`, and finds what those before it made.
const ON_EACH_SET: [&str; 11] = [
    "fetch --set SET",
    "plan --gfx GFX --set SET",
    "plan --gfx TEN --set SET",
    "build --gfx GFX --set SET --out SET",
    "info SET",
    "diff default SET",
    "inspect SET/lib/librocrand.so",
    "verify SET --gpu virtual",
    "dist --gfx GFX --set SET --runtime --gpu none --out SET-dist",
    "install --from SET-dist --gfx GFX --set SET SET-installed",
    "cache info",
];
const ON_THE_ROOT: [&str; 4] = ["targets", "patch list", "patch check clr", "log clr"];

pub fn time_all(bench: &Bench) -> Result<()> {
    let (root, cache) = (bench.checkout("commands")?, bench.cache());
    let time = |line: &str, set: &str| -> Result<String> {
        let line = (line.replace("SET", set).replace("GFX", GFX)).replace("TEN", TEN_GPUS);
        let run = measure::run(&mut quarry(&root, &cache, &line))?;
        Ok(format!(
            "{:.2} s, {:.2} s of CPU",
            run.seconds, run.cpu_seconds
        ))
    };
    for line in ON_EACH_SET {
        let (small, large) = (time(line, "default")?, time(line, "llama")?);
        row(&format!("`{line}`"), small, format!("For `llama`: {large}"));
    }
    for line in ON_THE_ROOT {
        row(&format!("`{line}`"), time(line, "")?, String::new());
    }

    let files = fs_err::read_dir(root.join("default-dist"))?.flatten();
    let runtime = (files.map(|file| file.path()))
        .find(|path| path.to_string_lossy().contains("rocm-runtime-"))
        .context("`dist` wrote no runtime tarball")?;
    let size = format!("{:.0} MiB", mebibytes(&runtime)?);
    row("The runtime tarball", size, String::new());
    Ok(())
}
