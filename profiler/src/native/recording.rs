//! All that it takes to unwind a process's samples, but for its files.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{Arch, Blob, Frame, maps::Mapping};

/// Stacks are kept in pieces of this size, since most of one sample's are in the next one too.
const PIECE: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    pub arch: Arch,
    pub mappings: Vec<Mapping>,
    /// The parts of the eval loop, at the process's addresses.
    pub eval_loop: Vec<Range<u64>>,
    /// Those of them that are the handlers of a tail-calling interpreter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) handlers: Vec<Range<u64>>,
    /// The code that the process has made itself, such as a JIT's, by its address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) generated: Vec<(u64, Blob)>,
    /// The files that cannot be had elsewhere, such as the vDSO, by their name in the mappings.
    pub files: BTreeMap<PathBuf, Blob>,
    pub samples: Vec<Sample>,
    pieces: Vec<Blob>,
    #[serde(skip)]
    numbers: HashMap<Vec<u8>, u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub tid: u32,
    pub in_kernel: bool,
    pub interpreted: Interpreted,
    pub(crate) pc: u64,
    /// The registers, indexed by the numbers that instructions give them.
    pub(crate) registers: Vec<u64>,
    pub(crate) stack_start: u64,
    /// The copy of the stack, as indexes into the recording's pieces.
    pub(crate) stack: Vec<u32>,
}

/// The interpreter's frames at the same moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interpreted {
    /// The frames, outermost first.
    pub frames: Vec<Frame>,
    /// Each call of the eval loop has an index here: that of the first frame which it runs.
    pub calls: Vec<usize>,
}

impl Sample {
    /// `saved` is this host's `struct pt_regs`.
    pub(crate) fn new(tid: u32, saved: &[u64; 34]) -> Self {
        let (pc, registers) = match Arch::HOST {
            Arch::X86_64 => (
                saved[16],
                [10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0]
                    .map(|word| saved[word])
                    .into(),
            ),
            Arch::Aarch64 => (saved[32], saved[..32].into()),
        };
        Self {
            tid,
            in_kernel: false,
            interpreted: Interpreted::default(),
            pc,
            registers,
            stack_start: 0,
            stack: Vec::new(),
        }
    }
}

impl Recording {
    pub(crate) fn new(
        mappings: Vec<Mapping>,
        eval_loop: Vec<Range<u64>>,
        files: BTreeMap<PathBuf, Blob>,
    ) -> Self {
        Self {
            arch: Arch::HOST,
            mappings,
            eval_loop,
            handlers: Vec::new(),
            generated: Vec::new(),
            files,
            samples: Vec::new(),
            pieces: Vec::new(),
            numbers: HashMap::new(),
        }
    }

    /// `bytes` lie at `start`, which is at or below the sample's stack pointer.
    pub(crate) fn keep_stack(&mut self, sample: &mut Sample, start: u64, bytes: &[u8]) {
        let pointer = sample.registers[self.arch.stack_pointer()];
        let unused = pointer.wrapping_sub(start) as usize / PIECE;
        let end = self
            .mappings
            .iter()
            .find(|mapping| mapping.range.contains(&pointer))
            .map_or(u64::MAX, |stack| stack.range.end);
        sample.stack_start = start.wrapping_add((unused * PIECE) as u64);
        for piece in bytes
            .chunks_exact(PIECE)
            .take(end.saturating_sub(start) as usize / PIECE)
            .skip(unused)
        {
            let number = self.numbers.get(piece).copied().unwrap_or_else(|| {
                self.pieces.push(Blob(piece.into()));
                *self
                    .numbers
                    .entry(piece.into())
                    .or_insert(self.pieces.len() as u32 - 1)
            });
            sample.stack.push(number);
        }
    }

    /// The generated code from `address` on.
    #[cfg(feature = "inspect")]
    pub(crate) fn generated_at(&self, address: u64) -> Option<&[u8]> {
        self.generated.iter().find_map(|(start, code)| {
            let rest = code.0.get(address.checked_sub(*start)? as usize..)?;
            (!rest.is_empty()).then_some(rest)
        })
    }

    /// An aligned word of a sample's stack.
    pub fn word(&self, sample: &Sample, address: u64) -> Option<u64> {
        let offset = address.checked_sub(sample.stack_start)? as usize;
        let piece = self
            .pieces
            .get(*sample.stack.get(offset / PIECE)? as usize)?;
        piece
            .0
            .get(offset % PIECE..)?
            .first_chunk()
            .copied()
            .map(u64::from_le_bytes)
    }
}
