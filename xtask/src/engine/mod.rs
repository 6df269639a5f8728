//! From a plan to an SDK: schedule, build, audit and store. This layer names no component.

pub mod apply;
pub mod audit;
pub mod build;
pub mod built_in;
pub mod bundled;
pub mod host;
pub mod pinned;
pub mod plan;
pub mod remote;
pub mod report;
pub mod schedule;
pub mod sdk;
pub mod toolbox;
