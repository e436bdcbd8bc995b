//! The registers of a stopped process and the pages that a walk of it reads, to walk it again
//! anywhere.

use std::{cell::RefCell, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use super::{
    binding::{Binding, Registers},
    error::SamplerError,
    sample::Sample,
    stopping::{Stopped, thread_ids},
    target::Target,
};
use crate::{Blob, Blueprint, Memory, place::Place};

const PAGE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    binding: Binding,
    threads: Vec<(Registers, Place)>,
    /// The pages that the walk read, by their address.
    pages: BTreeMap<u64, Blob>,
}

impl Snapshot {
    /// Stops every thread until all are walked. `identity` is that of the thread which is probed.
    pub fn take(target: &Target, identity: u64) -> Result<Self, SamplerError> {
        let stop =
            |tid| Stopped::with_registers(tid).map_err(|source| SamplerError::Stop { tid, source });
        let stopped = thread_ids(target.pid())?
            .into_iter()
            .map(stop)
            .collect::<Result<Vec<_>, _>>()?;
        let threads = stopped
            .iter()
            .map(|(_, thread)| (*thread, target.place(thread.instruction_pointer, false)));
        let mut snapshot = Self {
            binding: target.binding,
            threads: threads.collect(),
            pages: BTreeMap::new(),
        };
        let memory = PageRecorder {
            source: &target.memory,
            pages: RefCell::default(),
        };
        snapshot.samples_in(target.blueprint, &memory);
        snapshot.binding.probes(target.blueprint, &memory, identity);
        snapshot.pages = memory.pages.into_inner();
        Ok(snapshot)
    }

    pub fn pid(&self) -> u32 {
        self.binding.pid
    }

    /// Gives one sample of each thread.
    pub fn samples(&self, blueprint: &Blueprint) -> Vec<(Sample, u32)> {
        self.samples_in(blueprint, self)
    }

    pub fn probes(&self, blueprint: &Blueprint, identity: u64) -> BTreeMap<String, Option<u64>> {
        self.binding.probes(blueprint, self, identity)
    }

    fn samples_in(&self, blueprint: &Blueprint, memory: &impl Memory) -> Vec<(Sample, u32)> {
        let walked = self
            .threads
            .iter()
            .map(|&(thread, place)| (self.binding.walk(blueprint, memory, thread), place));
        self.binding.symbolize(blueprint, memory, walked)
    }
}

impl Memory for Snapshot {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        by_page(address, into, |page, offset, part| {
            self.pages.get(&page)?.0.read(offset, part)
        })
    }
}

/// Memory that keeps a copy of each page that is read.
struct PageRecorder<'a, M> {
    source: &'a M,
    pages: RefCell<BTreeMap<u64, Blob>>,
}

impl<M: Memory> Memory for PageRecorder<'_, M> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let mut pages = self.pages.borrow_mut();
        by_page(address, into, |page, offset, part| match pages.get(&page) {
            Some(known) => known.0.read(offset, part),
            None => {
                let bytes = self.source.bytes(page, PAGE, PAGE as usize)?;
                pages
                    .entry(page)
                    .or_insert(Blob(bytes))
                    .0
                    .read(offset, part)
            }
        })
    }
}

fn by_page(
    mut address: u64,
    mut into: &mut [u8],
    mut read: impl FnMut(u64, u64, &mut [u8]) -> Option<()>,
) -> Option<()> {
    while !into.is_empty() {
        let offset = address % PAGE;
        let (part, rest) = into.split_at_mut(into.len().min((PAGE - offset) as usize));
        read(address - offset, offset, part)?;
        address = address.checked_add(part.len() as u64)?;
        into = rest;
    }
    Some(())
}
