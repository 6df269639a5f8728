//! Tests of the real binary, grouped by behaviour.

#![allow(clippy::disallowed_methods)]

mod archives;
mod caching;
mod crashes;
mod emulating;
mod failures;
mod fetching;
mod fetching_packages;
mod first_minutes;
mod hermetic;
mod host;
mod jobs;
mod kills;
mod machine;
mod maintain;
mod mistakes;
mod patching;
mod pinned;
mod planning;
mod precompiling;
mod publish;
mod released;
mod relocation;
mod reporting;
mod sdk;
mod support;
mod systems;
mod verifying;
