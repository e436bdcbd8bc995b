//! Has the guest's kernel write a core file of each parked process, which ends it.

use std::{
    fs::{self, File},
    io::{self, Read},
    ops::Range,
    os::unix::fs::FileExt,
    thread,
};

use anyhow::{Context, Result, ensure};
use rustix::{
    fs::{SeekFrom, seek},
    io::Errno,
    process::{Pid, Resource, Rlimit, Signal, prlimit},
};
use stackproof_guest::{CoreFile, Job, Truth};
use stackproof_profiler::Blob;

use crate::{
    child::signal,
    deadline::{Deadline, POLL},
    gzip, procfs,
};

const CORE: &str = "/tmp/stackproof.core";
/// All cores of a workload may take half of what one message holds.
const MAX_BYTES: u64 = 16 << 20;
/// The kernel's default for `coredump_filter`, with the private mappings of files.
const WITH_FILES: &str = "0x37";

/// This sets the kernel's `core_pattern`, so it is only for a guest that has a kernel of its own.
pub fn dump_all(job: &Job, truth: &Truth) -> Vec<Result<CoreFile, String>> {
    let pids = truth.pids();
    let limit = MAX_BYTES / pids.len().max(1) as u64;
    let cores = pids.into_iter().map(|pid| dump(job, truth, pid, limit));
    cores
        .map(|core| core.map_err(|error| format!("{error:#}")))
        .collect()
}

fn dump(job: &Job, truth: &Truth, pid: u32, limit: u64) -> Result<CoreFile> {
    let executable = fs::read_link(format!("/proc/{pid}/exe"))?;
    let mapped = procfs::mapped_files(pid);
    fs::write("/proc/sys/kernel/core_pattern", CORE).context("the kernel writes no cores")?;
    // Some readers look for an interpreter's constant strings in the core alone.
    // Machine code packs to less than half, which leaves room for the heap.
    if procfs::mapped_bytes(pid) <= limit * 3 / 2 {
        fs::write(format!("/proc/{pid}/coredump_filter"), WITH_FILES)?;
    }
    let unlimited = Rlimit {
        current: None,
        maximum: None,
    };
    prlimit(Pid::from_raw(pid.cast_signed()), Resource::Core, unlimited)?;
    // An interpreter may handle SIGABRT and SIGQUIT, and would then run code of its own.
    signal(pid, Signal::TRAP);
    let mut deadline = Deadline::after(job.patience);
    while procfs::cpu_time(pid).is_some() {
        ensure!(!deadline.has_passed(), "the process outlived SIGTRAP");
        thread::sleep(POLL);
    }
    let file = File::open(CORE).context("the kernel wrote none")?;
    fs::remove_file(CORE)?;
    let extents = extents_of(&file)?;
    let data = Extents {
        file: &file,
        unread: extents.iter().rev().cloned().collect(),
    };
    let mut threads = truth.threads.clone();
    threads.retain(|thread| thread.pid == pid);
    Ok(CoreFile {
        pid,
        executable,
        mapped,
        threads,
        size: file.metadata()?.len(),
        data: Blob(gzip::compress(data, limit)?),
        extents,
    })
}

fn extents_of(file: &File) -> io::Result<Vec<Range<u64>>> {
    let mut extents = Vec::new();
    let mut end = 0;
    loop {
        let start = match seek(file, SeekFrom::Data(end)) {
            Err(Errno::NXIO) => return Ok(extents),
            found => found?,
        };
        end = seek(file, SeekFrom::Hole(start))?;
        extents.push(start..end);
    }
}

/// Reads some parts of a file, one after the other.
struct Extents<'a> {
    file: &'a File,
    /// The next part to read comes last.
    unread: Vec<Range<u64>>,
}

impl Read for Extents<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(extent) = self.unread.last_mut() else {
            return Ok(0);
        };
        let wanted = buffer.len().min((extent.end - extent.start) as usize);
        let length = self.file.read_at(&mut buffer[..wanted], extent.start)?;
        extent.start += length as u64;
        if extent.is_empty() {
            self.unread.pop();
        }
        Ok(length)
    }
}
