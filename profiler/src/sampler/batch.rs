//! Names the samples that one emptying of the kernel's buffer gives.

use std::collections::BTreeMap;

use twox_hash::XxHash64;

use super::{record::Record, sample::Sample, target::Target};
use crate::{frame::Walked, place::Place};

/// All that two samples need to have in common to be the same sample. Equal addresses are not
/// enough, so the last part is a hash of the copies.
type Likeness = ((u32, u32, u64, Place, bool), Walked, u64);

pub(super) struct Batch<'a> {
    targets: BTreeMap<u32, &'a Target<'a>>,
    /// A busy loop gives the same sample many times, and it is named once.
    samples: BTreeMap<Likeness, (Sample, u32)>,
    /// The identity of each process's thread states, which takes system calls to read.
    identities: BTreeMap<(u32, u64), Option<u64>>,
}

impl<'a> Batch<'a> {
    pub(super) fn of(targets: impl IntoIterator<Item = &'a Target<'a>>) -> Self {
        let by_pid = targets.into_iter().map(|target| (target.own_pid(), target));
        Self {
            targets: by_pid.collect(),
            samples: BTreeMap::new(),
            identities: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, record: &[u8]) {
        let Some(Record::Interpreted { pid, raw, copies }) = Record::parse(record) else {
            return;
        };
        let Some(target) = self.targets.get(&pid) else {
            return;
        };
        let Target {
            binding, blueprint, ..
        } = target;
        let state = raw.thread_state;
        let place = target.place(raw.user_ip, raw.in_kernel);
        let circumstances = (pid, raw.tid, state, place, raw.in_gc);
        let likeness = (
            circumstances,
            raw.walked.clone(),
            XxHash64::oneshot(0, copies),
        );
        let (_, count) = self.samples.entry(likeness).or_insert_with(|| {
            let identity = self.identities.entry((pid, state));
            let identity =
                *identity.or_insert_with(|| binding.identity(blueprint, &target.memory, state));
            let names = target.copied(copies);
            (
                binding.symbolize(blueprint, &names, &raw, place, identity),
                0,
            )
        });
        *count += 1;
    }

    pub(super) fn into_samples(self) -> Vec<(Sample, u32)> {
        self.samples.into_values().collect()
    }
}
