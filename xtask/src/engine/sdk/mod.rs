//! The SDK: what goes into it, its manifest, and putting it in place.

pub mod contents;
mod describe;
pub mod difference;
pub mod folder;
pub mod manifest;
mod runtime;
