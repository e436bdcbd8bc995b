//! A process under the profiler: its plan, and the naming of its samples.

use std::{collections::BTreeMap, fs, io, path::Path};

use super::{
    bind::bind, binding::Binding, copied::Copied, error::SamplerError, module_file::ModuleFile,
    places::Places, plan::BpfPlan,
};
use crate::{Blueprint, Memory, ProcessMemory, Way, maps::mappings, place::Place};

#[derive(Debug)]
pub struct Target<'a> {
    /// The process's id in the profiler's pid namespace.
    pid: u32,
    pub(super) blueprint: &'a Blueprint,
    pub(super) binding: Binding,
    pub(super) memory: ProcessMemory,
    file: ModuleFile,
    way: &'static str,
    /// Which of the blueprint's ways is in use.
    pub(super) way_index: usize,
    places: Places,
}

impl<'a> Target<'a> {
    /// `module` is the file that the blueprint came from, as the process's maps name it.
    pub fn new(
        pid: u32,
        module: &Path,
        blueprint: &'a Blueprint,
        way: &Way,
    ) -> Result<Self, SamplerError> {
        let unreadable = |source| SamplerError::Process { pid, source };
        let memory = ProcessMemory::open(pid).map_err(unreadable)?;
        let mappings = mappings(pid).map_err(unreadable)?;
        // A process may also map the file as plain data; the loaded copy is the one with code.
        let code = mappings
            .iter()
            .position(|mapping| mapping.executable && mapping.path == module);
        let start = code
            .and_then(|code| {
                mappings[..=code]
                    .iter()
                    .rfind(|mapping| mapping.file_offset == 0 && mapping.path == module)
            })
            .ok_or_else(|| SamplerError::NotMapped {
                pid,
                module: module.display().to_string(),
            })?;
        let bias = start.range.start.wrapping_sub(blueprint.link_base);
        let way_index = blueprint.ways.iter().position(|other| other == way);
        let (way, thread_state) = bind(way, &memory, bias)?;
        Ok(Self {
            pid,
            blueprint,
            binding: Binding {
                pid: own_id(pid).map_err(unreadable)?,
                bias,
                thread_state,
            },
            memory,
            file: ModuleFile::open(pid, module, &mappings),
            way,
            way_index: way_index.unwrap_or_default(),
            places: Places::new(pid, mappings),
        })
    }

    /// Whether the process still has the memory that it had. It loses it when it ends or calls
    /// `exec`.
    pub fn is_intact(&self) -> bool {
        self.memory
            .word(self.binding.bias.wrapping_add(self.blueprint.link_base), 0)
            .is_some()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn blueprint(&self) -> &'a Blueprint {
        self.blueprint
    }

    /// The name of the way in use, such as `tlsdesc-static`.
    pub fn way(&self) -> &'static str {
        self.way
    }

    /// What each probe of the blueprint finds from the thread with this identity.
    pub fn probes(&self, identity: u64) -> BTreeMap<String, Option<u64>> {
        self.binding.probes(self.blueprint, &self.memory, identity)
    }

    pub(super) fn plan(&self) -> BpfPlan {
        BpfPlan::new(self.blueprint, self.binding.bias, self.binding.thread_state)
    }

    /// The process's id in its own pid namespace, which is the one that its samples bear.
    pub fn own_pid(&self) -> u32 {
        self.binding.pid
    }

    /// The memory from which a sample with these copies is named.
    pub(super) fn copied<'b>(&'b self, copies: &'b [u8]) -> impl Memory + 'b {
        Copied::new(copies, &self.file, &self.memory)
    }

    pub(super) fn place(&self, user_ip: u64, in_kernel: bool) -> Place {
        if in_kernel {
            return Place::Kernel;
        }
        let in_file = user_ip.wrapping_sub(self.binding.bias);
        if self
            .blueprint
            .eval_loop
            .iter()
            .any(|range| range.contains(&in_file))
        {
            return Place::EvalLoop;
        }
        self.places.of(user_ip)
    }
}

/// The id that a process or thread has in its own pid namespace.
pub(super) fn own_id(id: u32) -> io::Result<u32> {
    let status = fs::read(format!("/proc/{id}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
    Ok(ids
        .and_then(|ids| ids.split_whitespace().last()?.parse().ok())
        .unwrap_or(id))
}
