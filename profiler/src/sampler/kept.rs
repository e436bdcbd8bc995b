//! The small part of a process's memory that a snapshot keeps.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, Serialize};

use crate::{Blob, Memory};

/// This size divides a page, so a block is mapped whole or not at all.
const BLOCK: u64 = 128;
const PAGE: u64 = 4096;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeptMemory {
    /// The blocks that were read, by their address.
    blocks: BTreeMap<u64, Blob>,
    /// The blocks that were asked for, and that the process had not mapped.
    unmapped: BTreeSet<u64>,
}

/// Reads kept memory, and notices a read whose true outcome is not known.
pub(super) struct Playback<'a> {
    block_size: u64,
    blocks: &'a BTreeMap<u64, Blob>,
    unmapped: &'a BTreeSet<u64>,
    has_missed: Cell<bool>,
}

impl<'a> Playback<'a> {
    pub fn of(kept: &'a KeptMemory) -> Self {
        Self {
            block_size: BLOCK,
            blocks: &kept.blocks,
            unmapped: &kept.unmapped,
            has_missed: Cell::new(false),
        }
    }

    pub fn of_pages(pages: &'a BTreeMap<u64, Blob>) -> Self {
        static NONE: BTreeSet<u64> = BTreeSet::new();
        Self {
            block_size: PAGE,
            blocks: pages,
            unmapped: &NONE,
            has_missed: Cell::new(false),
        }
    }

    /// Whether a read has failed that might have succeeded in the process.
    pub fn has_missed(&self) -> bool {
        self.has_missed.get()
    }
}

impl Memory for Playback<'_> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        by_block(self.block_size, address, into, |block, offset, part| {
            let kept = self.blocks.get(&block);
            if kept.is_none() && !self.unmapped.contains(&block) {
                self.has_missed.set(true);
            }
            kept?.0.read(offset, part)
        })
    }
}

/// Memory that keeps a copy of each block that is read.
pub(super) struct Recorder<'a, M> {
    source: &'a M,
    kept: RefCell<KeptMemory>,
    /// How many more bytes may be kept. A read that is longer fails, and leaves no trace.
    allowance: Cell<usize>,
}

impl<'a, M> Recorder<'a, M> {
    pub fn new(source: &'a M) -> Self {
        Self {
            source,
            kept: RefCell::default(),
            allowance: Cell::new(usize::MAX),
        }
    }

    pub fn allow(&self, bytes: usize) {
        self.allowance.set(bytes);
    }

    pub fn into_kept(self) -> KeptMemory {
        self.kept.into_inner()
    }
}

impl<M: Memory> Memory for Recorder<'_, M> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        if into.len() > self.allowance.get() {
            return None;
        }
        let mut kept = self.kept.borrow_mut();
        by_block(BLOCK, address, into, |block, offset, part| {
            if !kept.blocks.contains_key(&block) && !kept.unmapped.contains(&block) {
                let size = BLOCK as usize;
                self.allowance.update(|left| left.saturating_sub(size));
                match self.source.bytes(block, BLOCK, size) {
                    Some(bytes) => _ = kept.blocks.insert(block, Blob(bytes)),
                    None => _ = kept.unmapped.insert(block),
                }
            }
            kept.blocks.get(&block)?.0.read(offset, part)
        })
    }
}

fn by_block(
    size: u64,
    mut address: u64,
    mut into: &mut [u8],
    mut read: impl FnMut(u64, u64, &mut [u8]) -> Option<()>,
) -> Option<()> {
    while !into.is_empty() {
        let offset = address % size;
        let (part, rest) = into.split_at_mut(into.len().min((size - offset) as usize));
        read(address - offset, offset, part)?;
        address = address.checked_add(part.len() as u64)?;
        into = rest;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `length` bytes after a recording that read a word at 124, a word that is not mapped,
    /// and more than it was allowed. Gives what was read, and whether that was a miss.
    fn played(address: u64, length: u64) -> (Option<Vec<u8>>, bool) {
        let source = vec![7; 4096];
        let recorder = Recorder::new(&source);
        assert!(recorder.word(124, 0).is_some() && recorder.word(8192, 0).is_none());
        recorder.allow(512);
        assert_eq!(recorder.bytes(1024, 513, 513), None);
        let kept = recorder.into_kept();
        let playback = Playback::of(&kept);
        (playback.bytes(address, length, 513), playback.has_missed())
    }

    #[test]
    fn memory_that_was_not_kept_is_told_from_memory_that_was_not_mapped() {
        assert_eq!(played(0, 256), (Some(vec![7; 256]), false));
        assert_eq!(played(8192, 8), (None, false));
        assert_eq!(played(252, 8), (None, true));
        assert_eq!(played(1024, 8), (None, true));
    }
}
