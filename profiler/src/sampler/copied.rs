//! The memory that a sample brings with it: the objects that name its frames, as `bpf/copies.h`
//! copied them while the thread was interrupted.
//!
//! An interpreter may free a function a moment after it was sampled, and put another at the same
//! address. So nothing on its heap is read later for a name.

use std::{borrow::Cow, cell::Cell};

use crate::Memory;

/// `LONGEST_TABLE` in `bpf/copies.h`. A copy of this size has been cut short.
const LONGEST_COPY: usize = 0xffff;
/// Copies overlap where an object holds its contents, but no more than this many do.
const MOST_OVERLAPPING: usize = 4;
/// A stack of 30 different functions has about this many.
const USUAL_COPIES: usize = 192;

pub(super) struct Copied<'a, F, L> {
    /// Each copy with its address, in the order of the addresses.
    copies: Vec<(u64, &'a [u8])>,
    /// The copy that was read last. An object's fields are read one after the other.
    last: Cell<(u64, &'a [u8])>,
    file: &'a F,
    live: &'a L,
}

impl<'a, F, L> Copied<'a, F, L> {
    /// `records` is a sequence of `struct copy`. `file` has the interpreter's static objects, which
    /// the kernel cannot copy from a page that the process has never touched. `live` is the process
    /// as it is now.
    pub(super) fn new(mut records: &'a [u8], file: &'a F, live: &'a L) -> Self {
        let mut copies = Vec::with_capacity(USUAL_COPIES);
        while let Some((header, rest)) = records.split_first_chunk::<16>() {
            let [address, size]: [u64; 2] = bytemuck::cast(*header);
            let Some(bytes) = rest.get(..size as usize) else {
                break;
            };
            copies.push((address, bytes));
            records = rest.get(bytes.len().next_multiple_of(8)..).unwrap_or(&[]);
        }
        let place = |&(address, bytes): &(u64, &[u8])| (address, bytes.len());
        copies.sort_unstable_by_key(place);
        copies.dedup_by_key(|copy| place(copy));
        Self {
            copies,
            last: Cell::default(),
            file,
            live,
        }
    }

    /// The copies that may hold an address, the nearest first.
    fn near(&self, address: u64) -> impl Iterator<Item = (u64, &'a [u8])> {
        let end = self.copies.partition_point(|&(start, _)| start <= address);
        let nearest = self.copies[..end].iter().rev();
        nearest.take(MOST_OVERLAPPING).copied()
    }

    fn find(&self, address: u64, length: usize) -> Option<&'a [u8]> {
        let within = |(start, bytes): (u64, &'a [u8])| {
            let wanted = bytes
                .get(address.checked_sub(start)? as usize..)?
                .get(..length)?;
            self.last.set((start, bytes));
            Some(wanted)
        };
        within(self.last.get()).or_else(|| self.near(address).find_map(within))
    }
}

impl<F: Memory, L: Memory> Memory for Copied<'_, F, L> {
    #[inline]
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        if let Some(wanted) = self.find(address, into.len()) {
            into.copy_from_slice(wanted);
            return Some(());
        }
        let mut near = self.near(address);
        match near.find(|&(start, bytes)| start == address && bytes.len() == LONGEST_COPY) {
            // A table that still starts with all of these bytes is taken to be the same table.
            Some((_, start)) => {
                self.live.read(address, into)?;
                into.starts_with(start).then_some(())
            }
            None => self.file.read(address, into),
        }
    }

    fn view(&self, address: u64, length: u64, limit: usize) -> Option<Cow<'_, [u8]>> {
        match self.find(address, length as usize) {
            Some(bytes) if bytes.len() <= limit => Some(Cow::Borrowed(bytes)),
            _ => self.bytes(address, length, limit).map(Cow::Owned),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(address: u64, bytes: &[u8]) -> Vec<u8> {
        let mut record = [address, bytes.len() as u64].map(u64::to_le_bytes).concat();
        record.extend(bytes);
        record.resize(record.len().next_multiple_of(8), 0);
        record
    }

    #[test]
    fn what_was_not_copied_is_never_taken_from_the_live_process() {
        let records = [record(104, b"name"), record(100, b"headname, more")].concat();
        let (file, live) = (vec![1; 50], vec![2; 500]);
        let copied = Copied::new(&records, &file, &live);
        assert_eq!(copied.bytes(104, 10, 99).unwrap(), b"name, more");
        assert_eq!(copied.bytes(104, 11, 99), None);
        assert_eq!(copied.bytes(200, 1, 99), None);
        assert_eq!(copied.bytes(10, 1, 99).unwrap(), [1]);
    }

    #[test]
    fn a_long_table_is_completed_only_if_its_start_has_not_changed() {
        let records = record(8, &vec![7; LONGEST_COPY]);
        let completed =
            |live: Vec<u8>| Copied::new(&records, &Vec::new(), &live).bytes(8, 70_000, usize::MAX);
        let mut live = vec![7; 80_000];
        assert_eq!(completed(live.clone()), Some(vec![7; 70_000]));
        live[60_000] = 0;
        assert_eq!(completed(live), None);
    }
}
