//! Errors, digests, paths, sizes and events. This layer knows nothing of the others.

pub mod date;
pub mod digest;
pub mod env;
pub mod error;
pub mod events;
pub mod files;
pub mod git;
pub mod invocation;
pub mod location;
pub mod paths;
pub mod pin;
pub mod size;
pub mod sync;
pub mod task;
pub mod text;
pub mod transaction;
pub mod tree;
pub mod version;
pub mod waiting;
