//! One symbolic evaluator for both architectures. It does no I/O and knows no byte patterns.

mod aarch64;
mod expr;
mod image;
pub(crate) mod listing;
mod lowering;
mod machine;
mod op;
mod snippet;
mod x86_64;

#[cfg(test)]
mod tests;

pub(crate) use expr::{Atom, Expr, TlsModel};
pub(crate) use image::{Image, Slot};
pub(crate) use lowering::{convention, lower, sweep};
pub(crate) use machine::{Event, Paths};
pub(crate) use op::Op;
pub use snippet::{Decoding, decode};
