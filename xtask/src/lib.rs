//! The inside of the `quarry` program. `docs/architecture.md` is the map.
//!
//! This library exists only for that binary. It is no public interface, and any release may
//! change all of it.

mod base;
mod cli;
mod engine;
mod model;
mod sys;
mod tools;

#[doc(hidden)]
pub use cli::main;
