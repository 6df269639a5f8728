//! Maintains patch queues. Applying one in a build is the engine's job.
//!
//! Each command has a module: `check`, `edit`, `save`, `rebase` and `import`. They try patches
//! through `git`, and change a queue on disk only through a `draft`.

pub mod change;
pub mod check;
mod commit;
mod context;
mod draft;
pub mod edit;
mod git;
pub mod header;
pub mod import;
mod incoming;
pub mod previous_source;
pub mod rebase;
pub mod save;
mod state;
pub mod work_tree;

pub use context::PatchContext;
pub use work_tree::open_trees;
