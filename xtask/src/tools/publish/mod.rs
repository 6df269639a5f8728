//! Tarballs, indexes and the places that they are published to.
//!
//! `packer` turns an SDK into files, `site` adds them to an `index`, and `install` fetches one.

pub mod date;
pub mod index;
pub mod install;
pub mod packer;
mod page;
pub mod promote;
mod sbom;
pub mod site;
