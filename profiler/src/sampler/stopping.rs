//! Samples without eBPF: stops each running thread for a moment and walks it in Rust.

use std::{collections::HashMap, fs, io};

use super::{
    cached::Cached,
    error::SamplerError,
    ptrace,
    sample::Sample,
    target::{Target, own_id},
};
use crate::{Arch, registers::Registers};

/// Gives each thread one sample for each period of processor time that it has used. A thread that
/// waits for a processor looks just like one that has it, so the wall clock would overrate it.
#[derive(Debug)]
pub struct StoppingSampler {
    period_nanoseconds: u64,
    /// For each thread, the number of periods that its samples so far stand for.
    periods_sampled: HashMap<u32, u64>,
}

impl StoppingSampler {
    pub fn new(hertz: u32) -> Self {
        Self {
            period_nanoseconds: (1_000_000_000 / u64::from(hertz.max(1))).max(1),
            periods_sampled: HashMap::new(),
        }
    }

    /// It is to be called about once in each period. After a delay, a sample counts for more.
    pub fn sample(&mut self, target: &Target) -> Result<Vec<(Sample, u32)>, SamplerError> {
        let pid = target.pid();
        let tids = thread_ids(pid)?;
        self.periods_sampled.retain(|tid, _| tids.contains(tid));
        let mut weights = Vec::new();
        for tid in tids.into_iter().filter(|&tid| is_running(pid, tid)) {
            let used = match nanoseconds_used(pid, tid) {
                Ok(used) => used,
                Err(_) if !is_running(pid, tid) => continue,
                Err(source) => return Err(SamplerError::Process { pid, source }),
            };
            let periods = used / self.period_nanoseconds;
            let before = self.periods_sampled.insert(tid, periods).unwrap_or(periods);
            if periods > before {
                weights.push((tid, (periods - before) as u32));
            }
        }
        sample_threads(target, weights)
    }
}

/// One sample of each thread of `target` that is on a processor or waiting for one.
pub fn sample_by_stopping(target: &Target) -> Result<Vec<(Sample, u32)>, SamplerError> {
    let pid = target.pid();
    let running = thread_ids(pid)?
        .into_iter()
        .filter(|&tid| is_running(pid, tid));
    sample_threads(target, running.map(|tid| (tid, 1)))
}

/// `weights` has each thread's id, and how many times its sample counts.
fn sample_threads(
    target: &Target,
    weights: impl IntoIterator<Item = (u32, u32)>,
) -> Result<Vec<(Sample, u32)>, SamplerError> {
    let mut batch = Vec::new();
    for (tid, weight) in weights {
        match Stopped::with_registers(tid) {
            Ok((_stopped, thread)) => {
                // Once the thread runs again, it may free the functions that it was in.
                let memory = Cached::new(&target.memory);
                let place = target.place(thread.instruction_pointer, false);
                let sample = target
                    .binding
                    .sample(target.blueprint, &memory, thread, place);
                batch.push((sample, weight));
            }
            Err(_) if !is_running(target.pid(), tid) => {}
            Err(source) => return Err(SamplerError::Stop { tid, source }),
        }
    }
    Ok(batch)
}

fn nanoseconds_used(pid: u32, tid: u32) -> io::Result<u64> {
    let statistics = fs::read_to_string(format!("/proc/{pid}/task/{tid}/schedstat"))?;
    let first = statistics.split(' ').next().unwrap_or_default();
    first.parse().map_err(io::Error::other)
}

/// Runs `work` with the process stopped under ptrace. Some kernels let only a tracer write to a
/// process's code.
pub fn while_traced<T>(pid: u32, work: impl FnOnce() -> T) -> io::Result<T> {
    let _tracing = Stopped::new(pid)?;
    Ok(work())
}

/// On aarch64 a program sets its own thread pointer, and the kernel notes it only when the thread
/// leaves its processor. A main thread that has had one to itself from the start never has.
pub(super) fn have_thread_pointer_noted(pid: u32) {
    if Arch::HOST == Arch::Aarch64 && is_running(pid, pid) {
        // Where ptrace is refused, the scheduler will do the same sooner or later.
        let _ = while_traced(pid, || ());
    }
}

pub(super) fn thread_ids(pid: u32) -> Result<Vec<u32>, SamplerError> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"))
        .map_err(|source| SamplerError::Process { pid, source })?;
    Ok(threads
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect())
}

pub(super) fn is_running(pid: u32, tid: u32) -> bool {
    // The state follows the thread's name, which may itself hold brackets.
    let stat = fs::read(format!("/proc/{pid}/task/{tid}/stat")).unwrap_or_default();
    stat.rsplit(|&byte| byte == b')')
        .next()
        .is_some_and(|rest| rest.starts_with(b" R"))
}

/// A thread that runs again when this is dropped.
pub(super) struct Stopped {
    tid: u32,
    /// A signal that reached the thread first, and that it must still get.
    signal: libc::c_int,
}

impl Stopped {
    pub(super) fn with_registers(tid: u32) -> io::Result<(Self, Registers)> {
        let own_tid = own_id(tid)?;
        let thread = Self::new(tid)?;
        let (instruction_pointer, general) = ptrace::general_registers(tid)?;
        let registers = Registers {
            tid: own_tid,
            instruction_pointer,
            thread_pointer: ptrace::thread_pointer(tid)?,
            general,
        };
        Ok((thread, registers))
    }

    fn new(tid: u32) -> io::Result<Self> {
        ptrace::request(tid, libc::PTRACE_SEIZE, 0)?;
        let mut thread = Self { tid, signal: 0 };
        ptrace::request(tid, libc::PTRACE_INTERRUPT, 0)?;
        let (_, status) = ptrace::wait(Some(tid), 0)?;
        let is_ptrace_event = status >> 16 != 0;
        if libc::WIFSTOPPED(status) && !is_ptrace_event {
            thread.signal = libc::WSTOPSIG(status);
        }
        Ok(thread)
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // This fails only if the thread is gone.
        let _ = ptrace::request(self.tid, libc::PTRACE_DETACH, self.signal);
    }
}
