//! GPU targets: their names, the table of known ones, and the ones in this machine.

pub mod names;
mod request;
pub mod table;
pub mod target;
pub mod topology;

pub use request::TargetRequest;
pub use table::GpuTable;
pub use target::{Target, join};
