//! Recipes, manifests, series, GPUs and device code: their types, parsing and checks.

pub mod device_code;
pub mod gfx;
pub mod loadability;
pub mod offload;
pub mod project;
