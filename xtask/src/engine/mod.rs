//! From a plan to an SDK: schedule, build, audit and store. This layer names no component.

pub mod apply;
pub mod audit;
mod borrowed;
pub mod build;
pub mod built_in;
pub mod bundled;
pub mod host;
pub mod job;
pub mod layout;
pub mod lookup;
pub mod matrix;
mod memory_budget;
pub mod parts;
pub mod pinned;
pub mod plan;
pub mod planning;
pub mod remote;
mod report;
pub mod roots;
pub mod run;
pub mod schedule;
pub mod sdk;
pub mod selection;
pub mod slots;
pub mod status;
mod timeline;
mod toolbox;
