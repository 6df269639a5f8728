//! Tests of publishing and installing.

mod comparing;
mod index;
mod installing;
mod signatures;
mod tarballs;
mod upgrading;
