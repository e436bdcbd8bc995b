//! Gives other people's profilers their turns.
//!
//! `placeholders` fills in a subject's commands, and `commands` runs them. `session` keeps a subject
//! from one workload to the next, and `turns` has what each mode does with a workload. `collector`
//! takes profiles that are sent and not written, and `early` starts a daemon that a snapshot keeps.

mod collector;
mod commands;
mod early;
mod placeholders;
mod session;
mod turns;

use std::{fs, thread};

pub use early::EarlyDaemon;
pub use session::{Subject, monotonic_time};
pub use turns::Apart;

/// This id is above the sizes and flags that libc keeps for a thread.
const FIRST_PID: u32 = 5000;

/// A new guest's process ids are smaller than any real machine's. A profiler that searches memory
/// for one would find some other number: Austin does, for process 128.
pub fn skip_small_pids() {
    if fs::write("/proc/sys/kernel/ns_last_pid", FIRST_PID.to_string()).is_ok() {
        return;
    }
    // A container may not set the last id, but its threads are cheap.
    for _ in 0..FIRST_PID {
        if let Ok(thread) = thread::Builder::new().spawn(|| ()) {
            let _ = thread.join();
        }
    }
}
