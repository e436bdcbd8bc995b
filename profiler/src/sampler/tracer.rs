//! Starts a command under ptrace, and holds it at the moments at which a sampler has to catch up.
//!
//! Only the main thread of each process is traced. Signals are passed on as they came.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    ops::Range,
    os::unix::{net::UnixStream, process::CommandExt},
    process::{self, Command},
    thread,
};

use libc::c_int;

use super::ptrace;
use crate::maps::{Mapping, mappings};

/// A program whose system calls all come from its loader, as with musl or in a static program, is
/// taken to be loaded after this many stops. Each call makes two. glibc's loader has no such limit:
/// it makes dozens of calls for each folder that it searches, and its libc is another file.
const MOST_LOADER_STOPS: u32 = 600;
const SYSTEM_CALL_STOP: c_int = libc::SIGTRAP | 0x80;

/// A moment at which a process is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The process has just been forked.
    Forked,
    /// It has become another program, of which no instruction has run.
    Replaced,
    /// The loader has mapped and relocated the program's libraries.
    Loaded,
}

/// All its methods have to be called on one thread, and the process may have no other children.
#[derive(Debug)]
pub struct Tracer {
    pid: u32,
    has_ended: bool,
    tracees: BTreeMap<u32, Tracee>,
}

#[derive(Debug)]
enum Tracee {
    Running,
    /// It stops at each system call, until one comes from outside the loader's code.
    Loading {
        loader: Range<u64>,
        stops_left: u32,
    },
    /// It is let go at its next stop.
    Leaving,
}

impl Tracer {
    /// Where ptrace is refused the command still runs, and is never held.
    #[expect(
        unsafe_code,
        reason = "the child has to wait between `fork` and `exec`"
    )]
    pub fn spawn(mut command: Command, follows_children: bool) -> io::Result<Self> {
        let (mut ours, mut theirs) = UnixStream::pair()?;
        let wait_for_tracer = move || {
            theirs.write_all(&process::id().to_ne_bytes())?;
            theirs.read_exact(&mut [0])
        };
        // SAFETY: the closure makes three system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(wait_for_tracer) };
        // `spawn` returns only after the `exec`, so it cannot be this thread that calls it.
        let spawning = thread::spawn(move || command.spawn());

        let mut options = libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESYSGOOD;
        if follows_children {
            options |= libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
        }
        let mut tracees = BTreeMap::new();
        let mut pid = [0; 4];
        if ours.read_exact(&mut pid).is_ok() {
            let pid = u32::from_ne_bytes(pid);
            if ptrace::request(pid, libc::PTRACE_SEIZE, options).is_ok() {
                tracees.insert(pid, Tracee::Running);
            }
            ours.write_all(&[0])?;
        }
        let child = spawning.join().map_err(|_| io::ErrorKind::Other)??;
        Ok(Self {
            pid: child.id(),
            has_ended: false,
            tracees,
        })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Once the command has ended, its pid may be a stranger's.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn is_tracing(&self, pid: u32) -> bool {
        self.tracees.contains_key(&pid)
    }

    /// Stops tracing the process, at a later [`Self::serve`]. A thread can have only one tracer.
    pub fn release(&mut self, pid: u32) {
        if let Some(tracee) = self.tracees.get_mut(&pid) {
            *tracee = Tracee::Leaving;
            if ptrace::request(pid, libc::PTRACE_INTERRUPT, 0).is_err() {
                self.tracees.remove(&pid);
            }
        }
    }

    /// Lets one stopped process go on, after `catch_up` if it is at a [`Moment`]. Gives false if none
    /// was waiting. SIGCHLD tells when to call it again.
    pub fn serve(&mut self, catch_up: impl FnOnce(u32, Moment)) -> bool {
        let (pid, status) = match ptrace::wait(None, libc::WNOHANG) {
            Ok((0, _)) => return false,
            Ok(found) => found,
            Err(_) => {
                self.has_ended = true;
                return false;
            }
        };
        if !libc::WIFSTOPPED(status) {
            self.tracees.remove(&pid);
            self.has_ended |= pid == self.pid;
            return true;
        }
        let (event, signal) = (status >> 16, libc::WSTOPSIG(status));
        if let Some(moment) = self.moment(pid, event, signal) {
            catch_up(pid, moment);
        }
        let is_job_control = event == libc::PTRACE_EVENT_STOP && signal != libc::SIGTRAP;
        let request = match self.tracees.get(&pid) {
            Some(Tracee::Leaving) => {
                self.tracees.remove(&pid);
                libc::PTRACE_DETACH
            }
            _ if is_job_control => libc::PTRACE_LISTEN,
            Some(Tracee::Loading { .. }) => libc::PTRACE_SYSCALL,
            _ => libc::PTRACE_CONT,
        };
        let is_signal = event == 0 && signal != SYSTEM_CALL_STOP;
        // This fails only if the process has been killed, which the next wait reports.
        let _ = ptrace::request(pid, request, if is_signal { signal } else { 0 });
        true
    }

    fn moment(&mut self, pid: u32, event: c_int, signal: c_int) -> Option<Moment> {
        let Some(tracee) = self.tracees.get_mut(&pid) else {
            self.tracees.insert(pid, Tracee::Running);
            return Some(Moment::Forked);
        };
        let position = || ptrace::general_registers(pid).map_or(0, |(position, _)| position);
        match tracee {
            Tracee::Leaving => None,
            _ if event == libc::PTRACE_EVENT_EXEC => {
                // A program's first instruction is its loader's.
                let entry = position();
                let mut mapped = mappings(pid).into_iter().flatten();
                let loader = mapped.find(|mapped| mapped.range.contains(&entry));
                let is_glibcs = loader.as_ref().is_some_and(is_glibcs_loader);
                *tracee = Tracee::Loading {
                    loader: loader.map_or(0..0, |mapped| mapped.range),
                    stops_left: if is_glibcs {
                        u32::MAX
                    } else {
                        MOST_LOADER_STOPS
                    },
                };
                Some(Moment::Replaced)
            }
            Tracee::Loading { loader, stops_left } if signal == SYSTEM_CALL_STOP => {
                *stops_left -= 1;
                if *stops_left > 0 && loader.contains(&position()) {
                    return None;
                }
                *tracee = Tracee::Running;
                Some(Moment::Loaded)
            }
            _ => None,
        }
    }
}

/// Its file is `ld-linux-ARCH.so.N`, or `ld-VERSION.so` before glibc 2.34.
fn is_glibcs_loader(mapped: &Mapping) -> bool {
    let name = mapped
        .path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    name.starts_with("ld-") && !name.contains("musl")
}
