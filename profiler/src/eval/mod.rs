//! One symbolic evaluator for both architectures. It does no I/O and knows no byte patterns.

mod aarch64;
mod expr;
pub(crate) mod listing;
mod machine;
pub(crate) mod op;
mod snippet;
mod x86_64;

#[cfg(test)]
mod tests;

use std::rc::Rc;

pub(crate) use expr::{Atom, Expr, TlsModel};
pub(crate) use machine::{Event, Paths};
pub use snippet::{Decoding, decode};

use crate::Arch;

/// The file around the code, at the addresses that it was linked for.
pub(crate) trait Image {
    fn arch(&self) -> Arch;

    /// The executable bytes from `address` on.
    fn code(&self, address: u64) -> Option<&[u8]>;

    /// The word at `address`, if it never changes once the file is loaded.
    fn slot(&self, address: u64) -> Option<Slot>;

    /// The function that a call of `address` reaches, if stripping would leave its name.
    fn name_of(&self, _address: u64) -> Option<String> {
        None
    }

    /// Whether a number in an instruction is an address of a file that cannot be moved.
    fn is_absolute_address(&self, _number: u64) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Word(u64),
    Import(Rc<str>),
    /// Leads to the thread-local at `offset` in the file's own TLS block.
    Tls {
        model: TlsModel,
        offset: i64,
    },
}
