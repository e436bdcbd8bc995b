//! A hook that counts calls, as code that can be linked for any process.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    pub function: String,
    /// The offset in the file of the function's first instruction.
    pub file_offset: u64,
    /// Where `jump` goes, from the module's start. A landing pad stays before it.
    pub site: u64,
    pub jump: Code,
    /// The trampoline counts the call, runs the instructions that the jump replaced, and goes on
    /// after them.
    pub trampoline: Code,
    /// One of those instructions depends on where it lies.
    pub relocates: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub(super) bytes: Vec<u8>,
    pub(super) fixups: Vec<(usize, FixupKind, FixupTarget)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum FixupKind {
    /// A distance from the end of the instruction, which has `after` more bytes.
    Relative32 {
        after: usize,
    },
    Absolute64,
    /// The distance in an aarch64 `b` or `bl`.
    Branch26,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum FixupTarget {
    /// An offset from the module's start.
    Module(u64),
    Trampoline,
    Counter,
}

/// The addresses in one process that a patch is linked for.
#[derive(Clone, Copy, Debug)]
pub struct Places {
    pub module: u64,
    pub trampoline: u64,
    pub counter: u64,
}

impl Code {
    /// The bytes to put at `address`. `None` if something is out of an instruction's reach.
    pub fn link(&self, address: u64, places: Places) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for &(at, field, target) in &self.fixups {
            let target = match target {
                FixupTarget::Module(offset) => places.module.wrapping_add(offset),
                FixupTarget::Trampoline => places.trampoline,
                FixupTarget::Counter => places.counter,
            };
            let slot = bytes.get_mut(at..)?;
            let distance = target.wrapping_sub(address + at as u64).cast_signed();
            match field {
                FixupKind::Absolute64 => *slot.first_chunk_mut()? = target.to_le_bytes(),
                FixupKind::Relative32 { after } => {
                    *slot.first_chunk_mut()? = i32::try_from(distance - 4 - after as i64)
                        .ok()?
                        .to_le_bytes()
                }
                FixupKind::Branch26 => {
                    if !(-1 << 27..1 << 27).contains(&distance) {
                        return None;
                    }
                    let word = slot.first_chunk_mut()?;
                    *word = (u32::from_le_bytes(*word) & 0xfc00_0000
                        | (distance >> 2) as u32 & 0x03ff_ffff)
                        .to_le_bytes();
                }
            }
        }
        Some(bytes)
    }

    /// Appends bytes that hold a field at `at`.
    #[cfg(feature = "inspect")]
    pub(super) fn refer(&mut self, bytes: &[u8], at: usize, field: FixupKind, target: FixupTarget) {
        self.fixups.push((self.bytes.len() + at, field, target));
        self.bytes.extend(bytes);
    }
}

impl Patch {
    /// Makes the relocations wrong, so that a test can show that a wrong patch is caught.
    #[doc(hidden)]
    pub fn skew(&mut self) {
        for (_, _, target) in self.trampoline.fixups.iter_mut().rev().skip(1) {
            if let FixupTarget::Module(offset) = target {
                *offset += 4096;
            }
        }
    }
}
