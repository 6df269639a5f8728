//! Tarballs, indexes and the places that they are published to.

pub mod date;
pub mod edition;
pub mod index;
pub mod install;
mod page;
mod sbom;
pub mod site;
