//! The commands that answer questions about GPUs and machines, and life outside a checkout.

mod doctor;
mod names;
mod outside;
