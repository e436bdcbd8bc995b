//! Reads the samples that come with registers and stack memory, which `bpf/native.h` writes.

use std::{collections::HashMap, ops::Range};

use super::{
    ebpf::{BUFFER_BYTES, EbpfSampler},
    error::SamplerError,
    plan::BpfPlan,
    record::Record,
    stopping::have_thread_pointer_noted,
    target::{Target, own_id},
};
use crate::{
    Blob, Memory, ProcessMemory, Stack,
    frame::{Ending, RawFrame, Walked},
    maps::{Mapping, mappings},
    native::{Interpreted, Recording, Sample},
    runtime::Symbolizer,
};

/// `struct native` has this many words between its kind and its copy of the stack.
const HEADER_WORDS: usize = 2 + 34;
const END_OF_CALL: RawFrame = RawFrame {
    code: 0,
    position: 0,
};
const VDSO: &str = "[vdso]";
const MAX_GENERATED_BYTES: usize = 4 << 20;

impl Recording {
    /// Starts an empty recording of the process as it is mapped now. `target` is its interpreter.
    pub fn of(pid: u32, target: Option<&Target>) -> Result<Self, SamplerError> {
        let unreadable = |source| SamplerError::Process { pid, source };
        let mappings = mappings(pid).map_err(unreadable)?;
        let memory = ProcessMemory::open(pid).map_err(unreadable)?;
        let vdso = mappings
            .iter()
            .find(|mapping| mapping.path.as_os_str() == VDSO);
        let vdso = vdso.and_then(|vdso| {
            memory.bytes(vdso.range.start, vdso.range.end - vdso.range.start, 1 << 20)
        });
        let files = vdso.map(|bytes| (VDSO.into(), Blob(bytes)));
        let mut recording = Self::new(mappings, Vec::new(), files.into_iter().collect());
        if let Some(target) = target {
            let moved = |address: u64| address.wrapping_add(target.binding.bias);
            let in_process = |part: &Range<u64>| moved(part.start)..moved(part.end);
            let blueprint = &target.blueprint;
            recording.eval_loop = blueprint.eval_loop.iter().map(in_process).collect();
            recording.handlers = blueprint.handlers.iter().map(in_process).collect();
            recording.generated = generated_code(&recording.mappings, &memory);
        }
        Ok(recording)
    }
}

/// Copies the executable mappings that have no file, for as long as they fit.
fn generated_code(mappings: &[Mapping], memory: &ProcessMemory) -> Vec<(u64, Blob)> {
    let mut room = MAX_GENERATED_BYTES;
    let copy = |Mapping { range, .. }: &Mapping| {
        let code = memory.bytes(range.start, range.end - range.start, room)?;
        room -= code.len();
        Some((range.start, Blob(code)))
    };
    let generated = mappings
        .iter()
        .filter(|it| it.executable && it.is_anonymous());
    generated.filter_map(copy).collect()
}

impl EbpfSampler {
    /// From now on the process's samples are for [`Self::drain_native`] alone.
    pub fn watch_native(&mut self, pid: u32, target: Option<&Target>) -> Result<(), SamplerError> {
        let own_pid = own_id(pid).map_err(|source| SamplerError::Process { pid, source })?;
        if let Some(target) = target {
            self.load_walker(target.blueprint)?;
        }
        have_thread_pointer_noted(pid);
        self.follow(
            own_pid,
            BpfPlan {
                is_native: 1,
                ..target.map_or_else(BpfPlan::bare, Target::plan)
            },
        )
    }

    /// Moves the samples since the last call to `into`. Each is a native record, followed by the
    /// ordinary record of the same thread.
    pub fn drain_native(&mut self, target: Option<&Target>, into: &mut Recording) {
        let mut waiting = HashMap::new();
        // A slow machine may fill the buffer as fast as it is emptied.
        let mut bytes = 0;
        while (bytes < BUFFER_BYTES || !waiting.is_empty() && bytes < 2 * BUFFER_BYTES)
            && let Some(record) = self.samples.next()
        {
            bytes += record.len();
            match Record::parse(&record) {
                Some(Record::Native(bytes)) => {
                    waiting.extend(read(bytes, into).map(|sample| (sample.tid, sample)));
                }
                Some(Record::Interpreted { raw, copies, .. }) => {
                    let Some(sample) = waiting.remove(&raw.tid) else {
                        continue;
                    };
                    let interpreted = target.map(|target| {
                        let names = target.copied(copies);
                        let layout = &target.blueprint.layout;
                        name(
                            &mut layout.symbolizer(&names, target.binding.bias),
                            &raw.walked,
                        )
                    });
                    into.samples.push(Sample {
                        in_kernel: raw.in_kernel,
                        interpreted: interpreted.unwrap_or_default(),
                        ..sample
                    });
                }
                None => {}
            }
        }
    }
}

fn read(record: &[u8], into: &mut Recording) -> Option<Sample> {
    let (header, stack) = record.split_at_checked(8 * HEADER_WORDS)?;
    let [ids, start, saved @ ..]: [u64; HEADER_WORDS] = bytemuck::pod_read_unaligned(header);
    let mut sample = Sample::new(ids as u32, &saved);
    into.keep_stack(&mut sample, start, stack.get(..(ids >> 32) as usize)?);
    Some(sample)
}

fn name(symbolizer: &mut Symbolizer<'_>, walked: &Walked) -> Interpreted {
    let mut outwards = |raw: &[RawFrame], ending| -> Stack {
        let frames = raw
            .iter()
            .copied()
            .filter(|&frame| frame != END_OF_CALL)
            .collect();
        symbolizer.stack(&Walked { frames, ending }, false)
    };
    let frames = outwards(&walked.frames, walked.ending).frames;
    let ends = walked
        .frames
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, frame)| **frame == END_OF_CALL);
    let mut calls = vec![0];
    // Naming leaves some frames out, so those outside a call are counted once they are named.
    calls.extend(ends.map(|(at, _)| outwards(&walked.frames[at..], Ending::Whole).frames.len()));
    calls.dedup();
    calls.retain(|&start| start < frames.len());
    Interpreted { frames, calls }
}
