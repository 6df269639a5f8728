//! An SDK's published files, their index, and the places that they are published to.
//!
//! `packer` turns an SDK into tarballs and other `forms`, and `site` adds them to an `index`.

mod admission;
pub mod date;
pub mod forms;
pub mod index;
pub mod naming;
pub mod packer;
mod page;
pub mod promote;
mod sbom;
pub mod site;
mod summary;
