//! Turns AMD's description of its instruction sets into Rust.
//!
//! `VIRTUAL_GPU_ISA` names a folder that holds `rdna3/` and `rdna4/` as tinygrad's source archive
//! has them. Without it the opcode tables are empty: the crate can be linted and its driver
//! tested, but it refuses every instruction.

mod corrections;
mod emit;
mod lexer;
mod parser;
mod tables;
mod translate;
mod value;

use std::path::{Path, PathBuf};
use std::{env, fs};

/// An error is only ever shown, so it is text.
type Result<T> = std::result::Result<T, String>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-env-changed=VIRTUAL_GPU_ISA");

    let mut generator = emit::Generator::default();
    for architecture in ["rdna3", "rdna4"] {
        let instructions = match env::var_os("VIRTUAL_GPU_ISA") {
            Some(folder) => tables::read(&Path::new(&folder).join(architecture))?,
            None => Vec::new(),
        };
        generator.add_table(&architecture.to_uppercase(), &instructions);
    }

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out.join("generated.rs"), generator.finish()).map_err(|error| error.to_string())
}
