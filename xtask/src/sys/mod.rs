//! Processes, the sandbox, downloads, archives, storage, signing and ELF files.
//! This layer knows nothing of ROCm or recipes.

pub mod archive;
pub mod cache;
pub mod capacity;
pub mod conda;
pub mod elf;
pub mod exec;
pub mod fetch;
pub mod git;
pub mod gzip;
pub mod http;
pub mod memo;
pub mod pack;
pub mod process;
pub mod programs;
pub mod retry;
pub mod signing;
pub mod sink;
pub mod static_library;
pub mod storage;
pub mod wheel;
