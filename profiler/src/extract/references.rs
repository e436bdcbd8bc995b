//! What a stretch of code jumps to, calls and mentions.

use std::{collections::BTreeSet, ops::Range};

use crate::{
    elf::Binary,
    eval::{Atom, Expr, Image, Op, Slot, sweep},
};

const MAX_SWEPT_BYTES: u64 = 4 << 20;

pub(super) struct References {
    /// The targets of the direct jumps out of the code.
    pub jumps: BTreeSet<u64>,
    pub calls: BTreeSet<u64>,
    pub data: BTreeSet<u64>,
}

/// Reads code up to a limit for all of it, since a file may claim any size for a function.
pub(super) struct Sweeper<'a> {
    binary: &'a Binary<'a>,
    bytes_left: u64,
}

impl<'a> Sweeper<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Self {
        Self {
            binary,
            bytes_left: MAX_SWEPT_BYTES,
        }
    }

    /// Gives `None` for a part that would pass the limit.
    pub fn references(&mut self, part: &Range<u64>) -> Option<References> {
        let length = part.end.saturating_sub(part.start);
        self.bytes_left = self.bytes_left.checked_sub(length)?;
        Some(references(self.binary, part))
    }
}

fn references(binary: &Binary<'_>, part: &Range<u64>) -> References {
    let mut jumps = BTreeSet::new();
    let mut calls = BTreeSet::new();
    let mut data = BTreeSet::new();
    // aarch64 builds an address in two instructions, so constants are carried along.
    let mut constants = [0_i64; 32];
    let resolve = |value: &Expr, constants: &[i64; 32]| match value.base() {
        Some(&Atom::Register(register)) => {
            constants[usize::from(register)].wrapping_add(value.constant)
        }
        _ => value.constant,
    };
    let instructions = sweep(
        binary.arch(),
        binary.code(part.start).unwrap_or_default(),
        part.start,
    );
    for op in instructions
        .take_while(|(address, _)| *address < part.end)
        .flat_map(|(_, found)| found.ops)
    {
        match op {
            Op::Branch(target) => jumps.extend([target]),
            Op::Call(target) => calls.extend(target.as_constant()),
            Op::Jump(target) => match target.as_load() {
                Some(table) => data.extend([table.constant.cast_unsigned()]),
                None => jumps.extend(target.as_constant()),
            },
            Op::Set {
                register, value, ..
            } => {
                let address = resolve(value.as_load().unwrap_or(&value), &constants);
                constants[usize::from(register)] = if value.as_load().is_none() {
                    address
                } else {
                    0
                };
                data.insert(address.cast_unsigned());
            }
            _ => {}
        }
    }
    jumps.retain(|target| !part.contains(target));
    References { jumps, calls, data }
}

pub(super) fn code_pointer(binary: &Binary<'_>, address: u64) -> Option<u64> {
    let Slot::Word(target) = binary.slot(address)? else {
        return None;
    };
    binary.is_text(target).then_some(target)
}

/// Gives nothing unless `address` has a code pointer for each opcode.
pub(super) fn dispatch_table(binary: &Binary<'_>, address: u64) -> Vec<u64> {
    const OPCODES: u64 = 256;
    let table: Option<Vec<_>> = (0..OPCODES)
        .map(|opcode| code_pointer(binary, address.wrapping_add(8 * opcode)))
        .collect();
    match table {
        Some(table) if !binary.is_in_got(address) => table,
        _ => Vec::new(),
    }
}
