//! Reading another process's memory, or anything that stands for it.

use std::{borrow::Cow, fs::File, io, os::unix::fs::FileExt};

use crate::maps::process_folder;

/// An address space. Every method gives `None` where the memory is not mapped.
pub trait Memory {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()>;

    /// The little-endian field of `N` bytes at `offset` in `object`.
    fn field<const N: usize>(&self, object: u64, offset: u32) -> Option<u64> {
        let mut bytes = [0; 8];
        self.read(object.wrapping_add(offset.into()), &mut bytes[..N])?;
        Some(u64::from_le_bytes(bytes))
    }

    fn word(&self, object: u64, offset: u32) -> Option<u64> {
        self.field::<8>(object, offset)
    }

    /// Reads `length` bytes. A length comes from the memory itself, so one above `limit` is
    /// refused.
    fn bytes(&self, address: u64, length: u64, limit: usize) -> Option<Vec<u8>> {
        let length = usize::try_from(length)
            .ok()
            .filter(|&length| length <= limit)?;
        let mut bytes = vec![0; length];
        self.read(address, &mut bytes)?;
        Some(bytes)
    }

    /// The bytes before the next zero, unless there are more than `limit`.
    fn c_string(&self, address: u64, limit: u32) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        for offset in 0..limit {
            match self.field::<1>(address, offset)? {
                0 => return Some(text),
                byte => text.push(byte as u8),
            }
        }
        None
    }

    /// Like [`Self::bytes`], but memory that is already in this process is not copied.
    fn view(&self, address: u64, length: u64, limit: usize) -> Option<Cow<'_, [u8]>> {
        self.bytes(address, length, limit).map(Cow::Owned)
    }
}

#[derive(Debug)]
pub struct ProcessMemory(File);

impl ProcessMemory {
    pub fn open(pid: u32) -> io::Result<Self> {
        File::open(process_folder(pid).join("mem")).map(Self)
    }
}

impl Memory for ProcessMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        self.0.read_exact_at(into, address).ok()
    }
}

/// A vector is an address space whose bytes start at address 0.
impl Memory for Vec<u8> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let rest = self.get(usize::try_from(address).ok()?..)?;
        into.copy_from_slice(rest.get(..into.len())?);
        Some(())
    }
}
