//! Runs a workload twice: under the kernel's uprobes, and with its functions patched.

use std::{
    ffi::CString,
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::FromRawFd,
        unix::{ffi::OsStrExt, fs::FileExt},
    },
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use stackproof_guest::{Counted, Hooked, Job, Outcome, Workload};
use stackproof_profiler::{
    hooks::Places,
    sampler::{mappings, while_traced},
};

use crate::process::WorkloadProcess;

/// In the arena, the counters come first. The trampolines follow, on other pages.
const COUNTERS_BYTES: u64 = 128 << 10;
const TRAMPOLINE_BYTES: u64 = 128;

pub fn compare(job: &Job, workload: &Workload) -> Result<Outcome> {
    if job.patches.is_empty() {
        return Ok(Outcome::Unsupported(
            "none of the functions under `hooks` can be hooked".into(),
        ));
    }
    let mut process = stopped(job, workload)?;
    let probes = match job
        .patches
        .iter()
        .map(|patch| uprobe(job, process.id(), patch.file_offset))
        .collect::<io::Result<Vec<_>>>()
    {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
            ) =>
        {
            return Ok(Outcome::Unsupported(format!(
                "this kernel gives no uprobes to count calls with: {error}"
            )));
        }
        probes => probes.context("cannot set a uprobe")?,
    };
    let plain = resume(job, &mut process, |index, count| {
        (&probes[index]).read_exact(count)
    })?;
    drop(probes);
    drop(process);

    let mut process = stopped(job, workload)?;
    let arena = process.arena()?;
    let memory = File::options()
        .read(true)
        .write(true)
        .open(format!("/proc/{}/mem", process.id()))?;
    let module = fs::canonicalize(&job.module)?;
    let module = mappings(process.id())?
        .into_iter()
        .find(|mapping| mapping.path == module)
        .context("the interpreter is not mapped")?
        .range
        .start;
    let counter = |index: usize| arena + 8 * index as u64;
    for (index, patch) in job.patches.iter().enumerate() {
        let places = Places {
            module,
            trampoline: arena + COUNTERS_BYTES + TRAMPOLINE_BYTES * index as u64,
            counter: counter(index),
        };
        for (code, address) in [
            (&patch.trampoline, places.trampoline),
            (&patch.jump, module + patch.site),
        ] {
            let bytes = code
                .link(address, places)
                .with_context(|| format!("{} is out of its trampoline's reach", patch.function))?;
            while_traced(process.id(), || memory.write_all_at(&bytes, address))
                .flatten()
                .with_context(|| format!("cannot patch {}", patch.function))?;
        }
    }
    let patched = resume(job, &mut process, |index, count| {
        memory.read_exact_at(count, counter(index))
    })
    .context("with its functions patched")?;
    Ok(Outcome::Hooked(Hooked { plain, patched }))
}

fn stopped(job: &Job, workload: &Workload) -> Result<WorkloadProcess> {
    let mut process = WorkloadProcess::start(job, workload)?;
    process.wait_until_stopped(job.patience).map(|_| process)
}

/// Lets the workload run to its second stop, and then reads each patch's count.
fn resume(
    job: &Job,
    process: &mut WorkloadProcess,
    read: impl Fn(usize, &mut [u8]) -> io::Result<()>,
) -> Result<Counted> {
    kill_process(
        Pid::from_raw(process.id().cast_signed()).context("it has no pid")?,
        Signal::CONT,
    )?;
    let output = process.wait_until_stopped(job.patience)?;
    let calls = job.patches.iter().enumerate().map(|(index, patch)| {
        let mut count = [0; 8];
        read(index, &mut count).map(|()| (patch.function.clone(), u64::from_le_bytes(count)))
    });
    Ok(Counted {
        output,
        calls: calls.collect::<io::Result<_>>()?,
    })
}

/// A perf event that counts how often the process runs the instruction at an offset of the module.
#[expect(unsafe_code, reason = "aya opens a uprobe only for a program")]
fn uprobe(job: &Job, pid: u32, offset: u64) -> io::Result<File> {
    const CLOSE_ON_EXEC: u64 = 8;
    let kind: u64 = fs::read_to_string("/sys/bus/event_source/devices/uprobe/type")?
        .trim()
        .parse()
        .map_err(io::Error::other)?;
    let path = CString::new(job.module.as_os_str().as_bytes())?;
    // This is `struct perf_event_attr`: its type and size, and in `config1` and `config2` the path
    // and the offset.
    let attributes: [u64; 9] = [
        kind | 72 << 32,
        0,
        0,
        0,
        0,
        0,
        0,
        path.as_ptr() as u64,
        offset,
    ];
    // SAFETY: the kernel only reads the attributes and the path, which outlive the call.
    let descriptor = unsafe {
        libc::syscall(
            libc::SYS_perf_event_open,
            attributes.as_ptr(),
            pid,
            -1,
            -1,
            CLOSE_ON_EXEC,
        )
    };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and so is nobody else's.
    Ok(unsafe { File::from_raw_fd(descriptor as i32) })
}
