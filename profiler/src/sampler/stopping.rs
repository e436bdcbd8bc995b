//! Samples without eBPF: stops each running thread for a moment and walks it in Rust.

use std::{fs, io, ptr};

use super::{RawSample, Sample, SamplerError, Target, target::own_id};
use crate::{
    Arch,
    frame::{Ending, Walked},
};

const NT_PRSTATUS: usize = 1;
const NT_ARM_TLS: usize = 0x401;

/// One sample of each thread of `target` that is on a processor or waiting for one.
pub fn sample_by_stopping(target: &Target) -> Result<Vec<(Sample, u32)>, SamplerError> {
    let pid = target.pid;
    let threads =
        fs::read_dir(format!("/proc/{pid}/task")).map_err(|source| SamplerError::Process { pid, source })?;
    let ids = threads.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut batch = Vec::new();
    for tid in ids.filter(|&tid| is_running(pid, tid)) {
        match sample_thread(target, tid) {
            Ok(sample) => batch.push(sample),
            Err(_) if !is_running(pid, tid) => {}
            Err(source) => return Err(SamplerError::Stop { tid, source }),
        }
    }
    Ok(target.symbolize(batch))
}

fn is_running(pid: u32, tid: u32) -> bool {
    // The state follows the thread's name, which may itself hold brackets.
    let stat = fs::read(format!("/proc/{pid}/task/{tid}/stat")).unwrap_or_default();
    stat.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
}

fn sample_thread(target: &Target, tid: u32) -> io::Result<RawSample> {
    let own_tid = own_id(tid)?;
    let thread = Stopped::new(tid)?;
    let general = thread.registers(NT_PRSTATUS)?;
    let (user_ip, thread_pointer) = match Arch::HOST {
        Arch::X86_64 => (general[16], general[21]),
        Arch::Aarch64 => (general[32], thread.registers(NT_ARM_TLS)?[0]),
    };
    let (plan, memory) = (&target.plan, &target.memory);
    let state = plan.thread_state.follow(memory, thread_pointer, plan.bias).unwrap_or(0);
    let walked = match plan.innermost.follow(memory, state, plan.bias) {
        Some(innermost) => target.blueprint.layout.walk(memory, state, innermost),
        None => Walked { frames: Vec::new(), ending: Ending::Whole },
    };
    let in_gc = plan.gc.follow(memory, state, plan.bias).is_some_and(|word| word & plan.gc_mask != 0);
    Ok(RawSample { tid: own_tid, thread_state: state, user_ip, in_kernel: false, in_gc, walked })
}

/// A thread that runs again when this is dropped.
struct Stopped {
    tid: libc::pid_t,
    /// A signal that reached the thread first, and that it must still get.
    signal: usize,
}

#[expect(unsafe_code, reason = "no safe wrapper of ptrace reads the thread pointer on both architectures")]
impl Stopped {
    fn new(tid: u32) -> io::Result<Self> {
        let mut thread = Self { tid: tid.cast_signed(), signal: 0 };
        thread.request(libc::PTRACE_SEIZE, 0)?;
        thread.request(libc::PTRACE_INTERRUPT, 0)?;
        let mut status = 0;
        // SAFETY: `status` is a live int.
        while unsafe { libc::waitpid(thread.tid, &raw mut status, libc::__WALL) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let is_ptrace_event = status >> 16 != 0;
        if libc::WIFSTOPPED(status) && !is_ptrace_event {
            thread.signal = libc::WSTOPSIG(status) as usize;
        }
        Ok(thread)
    }

    fn request(&self, request: libc::c_uint, number: usize) -> io::Result<()> {
        // SAFETY: the requests made here take a number and touch none of our memory.
        check(unsafe { libc::ptrace(request, self.tid, ptr::null_mut::<u8>(), number) })
    }

    fn registers(&self, set: usize) -> io::Result<[u64; 34]> {
        let mut words = [0_u64; 34];
        let mut buffer = libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: size_of_val(&words) };
        // SAFETY: the kernel writes at most `iov_len` bytes, and `words` has that many.
        check(unsafe { libc::ptrace(libc::PTRACE_GETREGSET, self.tid, set, &raw mut buffer) })?;
        Ok(words)
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // This fails only if the thread is gone or was never ours.
        let _ = self.request(libc::PTRACE_DETACH, self.signal);
    }
}

fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
