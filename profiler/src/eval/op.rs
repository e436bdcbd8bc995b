//! The few operations to which the instructions of both architectures are lowered.

use super::expr::Expr;

/// The operations of one instruction all read the registers as they were before it.
#[derive(Clone, Debug)]
pub(crate) enum Op {
    Set {
        register: u8,
        value: Expr,
        narrow: bool,
    },
    Forget(u8),
    Store {
        address: Expr,
        value: Expr,
    },
    Compare(Expr, Expr),
    Call(Expr),
    Jump(Expr),
    /// A conditional jump to this address.
    Branch(u64),
    Return,
    Trap,
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub length: usize,
    pub ops: Vec<Op>,
}

/// What an architecture's C ABI says of its registers.
#[derive(Debug)]
pub(crate) struct Convention {
    pub arguments: [u8; 4],
    pub result: u8,
    pub stack: u8,
    pub clobbered: &'static [u8],
    /// How many bytes a call pushes.
    pub return_address_size: i64,
    /// The ABI promises that the thread pointer points to itself.
    pub thread_pointer_loads_itself: bool,
}

pub(super) const REGISTERS: usize = 32;
