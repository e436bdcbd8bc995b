//! The samplers of a recording: eBPF where that is allowed, else one that stops threads.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    os::unix::fs::MetadataExt,
    time::Duration,
};

use anyhow::Result;
use stackproof_profiler::{
    Stack, kernel,
    sampler::{EbpfSampler, Sample, StoppingSampler, Target, process_folder},
};

use super::{native::MixedStacks, process::advised};
use crate::output::warn;

/// Most of the profiler's processor time goes into waking up, so it does that seldom.
const DRAIN_EVERY: Duration = Duration::from_millis(250);
/// The kernel's buffer is emptied sooner if this many samples are expected. It has room for about a
/// thousand of a large application, and for 250 native ones.
const DRAIN_AFTER_SAMPLES: u32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SamplerId {
    /// One eBPF sampler serves all processes of a pid namespace, which this inode names.
    Shared(u64),
    Mixed {
        pid: u32,
    },
    Stopping {
        pid: u32,
    },
}

#[derive(Debug)]
enum Sampler {
    Shared(Box<EbpfSampler>),
    Mixed(Box<EbpfSampler>, Box<MixedStacks>),
    Stopping(StoppingSampler),
}

/// A stack, and how often it was seen.
pub(super) struct Counted {
    /// This is the id that the process has in its own pid namespace.
    pub own_pid: u32,
    pub stack: Stack,
    pub count: u64,
}

#[derive(Debug)]
pub(super) struct Samplers {
    hertz: u32,
    is_native: bool,
    tpbase: Option<u64>,
    is_ebpf_refused: bool,
    running: BTreeMap<SamplerId, Sampler>,
}

impl Samplers {
    pub fn new(hertz: u32, is_native: bool) -> Self {
        Self {
            hertz,
            is_native,
            tpbase: None,
            is_ebpf_refused: false,
            running: BTreeMap::new(),
        }
    }

    /// Starts to sample a process, or goes on with another target for it.
    pub fn watch(&mut self, target: &Target) -> Result<SamplerId> {
        let pid = target.pid();
        if self.is_native {
            let watched = self.watch_mixed(target);
            return watched.map_err(|error| error.context("--native needs eBPF"));
        }
        if !self.is_ebpf_refused {
            match self.watch_shared(target) {
                Ok(id) => return Ok(id),
                Err(error) if !target.is_intact() || !self.running.is_empty() => return Err(error),
                Err(error) => warn(format!(
                    "{error:#}\nusing the walker in Rust, which stops a thread for each sample"
                )),
            }
            self.is_ebpf_refused = true;
        }
        let id = SamplerId::Stopping { pid };
        let start = || Sampler::Stopping(StoppingSampler::new(self.hertz));
        self.running.entry(id).or_insert_with(start);
        Ok(id)
    }

    fn watch_shared(&mut self, target: &Target) -> Result<SamplerId> {
        let namespace = fs::metadata(process_folder(target.pid()).join("ns/pid"))?;
        let id = SamplerId::Shared(namespace.ino());
        if !self.running.contains_key(&id) {
            let ebpf = self.start_ebpf(target)?;
            self.running.insert(id, Sampler::Shared(ebpf));
        }
        if let Some(Sampler::Shared(ebpf)) = self.running.get_mut(&id) {
            ebpf.watch(target)?;
        }
        Ok(id)
    }

    fn watch_mixed(&mut self, target: &Target) -> Result<SamplerId> {
        let id = SamplerId::Mixed { pid: target.pid() };
        if !self.running.contains_key(&id) {
            let stacks = Box::new(MixedStacks::new(target)?);
            let ebpf = self.start_ebpf(target)?;
            self.running.insert(id, Sampler::Mixed(ebpf, stacks));
        }
        if let Some(Sampler::Mixed(ebpf, _)) = self.running.get_mut(&id) {
            ebpf.watch_native(target.pid(), Some(target))?;
        }
        Ok(id)
    }

    fn start_ebpf(&mut self, target: &Target) -> Result<Box<EbpfSampler>> {
        let tpbase = match self.tpbase {
            Some(known) => known,
            None => *self.tpbase.insert(kernel::running_tpbase()?),
        };
        let mut ebpf = Box::new(EbpfSampler::load(target.pid(), target.blueprint(), tpbase)?);
        ebpf.start(self.hertz)?;
        Ok(ebpf)
    }

    pub fn forget(&mut self, id: SamplerId, target: &Target) {
        if let Entry::Occupied(mut entry) = self.running.entry(id) {
            match entry.get_mut() {
                Sampler::Shared(ebpf) => ebpf.forget(target),
                Sampler::Mixed(..) | Sampler::Stopping(_) => _ = entry.remove(),
            }
        }
    }

    /// Tells how long the next [`Self::stacks`] can wait, if this many threads are busy.
    pub fn interval(&self, busy_threads: u32) -> Duration {
        let period = Duration::from_secs(1) / self.hertz;
        if self.is_ebpf_refused {
            return period;
        }
        DRAIN_EVERY.min(period * DRAIN_AFTER_SAMPLES / busy_threads.max(1))
    }

    /// The stacks since the last call. `targets` are all that this sampler watches.
    pub fn stacks(&mut self, id: SamplerId, targets: &[&Target]) -> Result<Vec<Counted>> {
        let counted = |(sample, count): (Sample, u32)| Counted {
            own_pid: sample.pid,
            stack: sample.stack,
            count: count.into(),
        };
        let samples = match (self.running.get_mut(&id), targets) {
            (Some(Sampler::Shared(ebpf)), _) => ebpf.drain(targets.iter().copied()),
            (Some(Sampler::Mixed(ebpf, mixed)), [target]) => {
                let once = |stack| Counted {
                    own_pid: target.own_pid(),
                    stack,
                    count: 1,
                };
                return Ok(mixed.drain(ebpf, target).into_iter().map(once).collect());
            }
            (Some(Sampler::Stopping(stopping)), [target]) => match stopping.sample(target) {
                Err(_) if !target.is_intact() => Vec::new(),
                samples => samples.map_err(|error| {
                    let advice = "run as root, or start the program with `record -- COMMAND`";
                    advised(error.into(), advice)
                })?,
            },
            _ => Vec::new(),
        };
        Ok(samples.into_iter().map(counted).collect())
    }

    /// The number of samples since the last call that were lost in the kernel.
    pub fn take_dropped(&mut self) -> u64 {
        let dropped = self.running.values_mut().map(|sampler| match sampler {
            Sampler::Shared(ebpf) | Sampler::Mixed(ebpf, _) => ebpf.take_dropped(),
            Sampler::Stopping(_) => 0,
        });
        dropped.sum()
    }
}
