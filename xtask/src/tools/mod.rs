//! What works around the engine: patch queues, `verify`, publishing and `doctor`.

pub mod doctor;
pub mod gpu_support;
pub mod patch;
pub mod publish;
pub mod verify;
