//! What the evaluator may ask of the file that holds the code.

use std::rc::Rc;

use super::expr::TlsModel;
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
    /// The slot leads to the thread-local at `offset` in the file's own TLS block.
    Tls {
        model: TlsModel,
        offset: i64,
    },
}
