//! A process under the profiler: its plan, and the naming of its samples.

use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::{Mapping, Place, RawSample, Sample, SamplerError, bind::bind, mappings};
use crate::{Blueprint, Memory, ProcessMemory, Way, plan::Plan, runtime::Symbolizer};

#[derive(Debug)]
pub struct Target<'a> {
    /// In our pid namespace.
    pub(super) pid: u32,
    /// In its own.
    pub(super) own_pid: u32,
    /// The device and inode of its pid namespace.
    pub(super) namespace: (u64, u64),
    pub(super) blueprint: &'a Blueprint,
    pub(super) plan: Plan,
    pub(super) memory: ProcessMemory,
    way: &'static str,
    mappings: Vec<Mapping>,
}

impl<'a> Target<'a> {
    /// `module` is the file that the blueprint came from, as the process's maps name it.
    pub fn new(pid: u32, module: &Path, blueprint: &'a Blueprint, way: &Way) -> Result<Self, SamplerError> {
        let unreadable = |source| SamplerError::Process { pid, source };
        let memory = ProcessMemory::open(pid).map_err(unreadable)?;
        let mappings = mappings(pid).map_err(unreadable)?;
        // A process may also map the file as plain data; the loaded copy is the one with code.
        let code = mappings.iter().position(|mapping| mapping.executable && mapping.path == module);
        let start = code
            .and_then(|code| {
                mappings[..=code].iter().rfind(|mapping| mapping.file_offset == 0 && mapping.path == module)
            })
            .ok_or_else(|| SamplerError::NotMapped { pid, module: module.display().to_string() })?;
        let bias = start.range.start.wrapping_sub(blueprint.link_base);
        let (way, thread_state) = bind(way, &memory, bias)?;
        let namespace = fs::metadata(format!("/proc/{pid}/ns/pid")).map_err(unreadable)?;
        Ok(Self {
            pid,
            own_pid: own_id(pid).map_err(unreadable)?,
            namespace: (namespace.dev(), namespace.ino()),
            blueprint,
            plan: Plan::new(blueprint, bias, thread_state),
            memory,
            way,
            mappings,
        })
    }

    /// Whether the process still has the memory that it had. It loses it when it ends or calls `exec`.
    pub fn is_intact(&self) -> bool {
        self.memory.word(self.plan.bias.wrapping_add(self.blueprint.link_base), 0).is_some()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The name of the way in use, such as `tlsdesc-static`.
    pub fn way(&self) -> &'static str {
        self.way
    }

    /// What each probe of the blueprint finds, by the fact that it tests. Those that
    /// start at a thread state are for runtimes in which that is the `identity`.
    pub fn probes(&self, identity: u64) -> impl Iterator<Item = (&str, Option<u64>)> {
        let probes = self.blueprint.probes.iter();
        probes.map(move |(fact, route)| (fact.as_str(), route.follow(&self.memory, identity, self.plan.bias)))
    }

    /// Samples that are alike come once, with their number, so that each is named only once.
    pub(super) fn symbolize(&self, batch: impl IntoIterator<Item = RawSample>) -> Vec<(Sample, u32)> {
        let mut alike = BTreeMap::<_, u32>::new();
        for raw in batch {
            *alike
                .entry((raw.tid, raw.thread_state, self.place(&raw), raw.in_gc, raw.walked))
                .or_default() += 1;
        }
        let mut symbolizer = Symbolizer::new(&self.blueprint.layout, &self.memory, self.plan.bias);
        let mut identities = HashMap::new();
        let identify =
            |state| self.blueprint.identity.follow(&self.memory, state, self.plan.bias).unwrap_or(0);
        let named = alike.into_iter().map(|((tid, state, place, in_gc, walked), count)| {
            let sample = Sample {
                pid: self.own_pid,
                tid,
                identity: (state != 0).then(|| *identities.entry(state).or_insert_with(|| identify(state))),
                place,
                stack: symbolizer.stack(&walked, state != 0 && in_gc),
            };
            (sample, count)
        });
        named.collect()
    }

    fn place(&self, raw: &RawSample) -> Place {
        let in_file = raw.user_ip.wrapping_sub(self.plan.bias);
        let mapping = self.mappings.iter().find(|mapping| mapping.range.contains(&raw.user_ip));
        match mapping.map(|mapping| mapping.path.as_os_str().as_encoded_bytes()) {
            _ if raw.in_kernel => Place::Kernel,
            _ if self.blueprint.eval_loop.iter().any(|range| range.contains(&in_file)) => Place::EvalLoop,
            Some(b"[vdso]") => Place::Vdso,
            Some(name) if name.is_empty() || name.starts_with(b"[anon:") => Place::Jit,
            _ => Place::Native,
        }
    }
}

impl Blueprint {
    /// The facts that [`Target::probes`] tests.
    pub fn probed_facts(&self) -> impl Iterator<Item = &str> {
        self.probes.iter().map(|(fact, _)| fact.as_str())
    }
}

/// The id that a process or thread has in its own pid namespace.
pub(super) fn own_id(id: u32) -> io::Result<u32> {
    let status = fs::read(format!("/proc/{id}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
    Ok(ids.and_then(|ids| ids.split_whitespace().last()?.parse().ok()).unwrap_or(id))
}
