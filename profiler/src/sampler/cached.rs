//! Spares system calls while a stopped thread is sampled, which reads many small fields that lie
//! close.

use std::{
    cell::RefCell,
    collections::{BTreeMap, btree_map::Entry},
};

use crate::Memory;

/// This size divides a page, so a block is mapped whole or not at all.
const BLOCK: usize = 512;

/// A cache of reads. It does not see later writes, so it serves only while a thread stays
/// stopped.
pub(super) struct Cached<'a, M> {
    source: &'a M,
    blocks: RefCell<BTreeMap<u64, Vec<u8>>>,
}

impl<'a, M> Cached<'a, M> {
    pub(super) fn new(source: &'a M) -> Self {
        Self {
            source,
            blocks: RefCell::default(),
        }
    }
}

impl<M: Memory> Memory for Cached<'_, M> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let offset = address % BLOCK as u64;
        if into.is_empty() || offset as usize + into.len() > BLOCK {
            return self.source.read(address, into);
        }
        let mut blocks = self.blocks.borrow_mut();
        let block = match blocks.entry(address - offset) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.source.bytes(address - offset, BLOCK as u64, BLOCK)?)
            }
        };
        block.read(offset, into)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;

    struct Counted(Vec<u8>, Cell<u32>);

    impl Memory for Counted {
        fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
            self.1.update(|reads| reads + 1);
            self.0.read(address, into)
        }
    }

    fn page() -> Vec<u8> {
        (0..4096).map(|at| (at % 251) as u8).collect()
    }

    #[test]
    fn the_fields_of_one_object_take_one_read() {
        let source = Counted(page(), Cell::new(0));
        let cached = Cached::new(&source);
        assert_eq!(
            [0, 8, 200].map(|offset| cached.field::<1>(1024, offset)),
            [20, 28, 220].map(Some)
        );
        assert_eq!(source.1.get(), 1);
    }

    proptest! {
        #[test]
        fn it_reads_what_its_source_does(
            reads in prop::collection::vec((0..5000_u64, 0..700_u64), 1..40),
        ) {
            let source = page();
            let cached = Cached::new(&source);
            for (address, length) in reads {
                let expected = source.bytes(address, length, 700);
                prop_assert_eq!(cached.bytes(address, length, 700), expected);
            }
        }
    }
}
