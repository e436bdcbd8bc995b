//! Samples a workload with stackproof's own profiler, until it has given enough.

mod following;
mod native;
mod snapshots;
mod tallies;

use std::{fs, io::ErrorKind, path::PathBuf, thread, time::Duration};

use stackproof_guest::{Job, Truth, Turn, WayProfile, WaySamples};
use stackproof_profiler::{
    Blueprint, Way,
    sampler::{EbpfSampler, SamplerError, Target},
};

use self::tallies::Tallies;
use crate::{
    console::note,
    deadline::{Deadline, POLL},
    machine_fault::MachineFault,
    process::WorkloadProcess,
    procfs::cpu_time,
    stopwatch::{Stopwatch, steady_turn},
};

/// A workload that has run this long without giving its samples never will. The time is its own
/// rather than the wall's, because it may wait long for its turn.
const CPU_TIME_PER_THREAD: Duration = Duration::from_secs(3);
const CPU_TIME_PER_CHURN: Duration = Duration::from_secs(15);

pub struct OwnProfiler<'a> {
    job: &'a Job,
    tpbase: u64,
    /// The job's module with every link resolved, which is how a process's maps name it.
    module: PathBuf,
    /// The sampler is loaded once, because the verifier is slow under emulation. It is dropped
    /// after an error, so that the next way inherits nothing.
    sampler: Option<EbpfSampler>,
}

/// Why there are no samples: the profiler has failed, or the machine has.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Sampler(#[from] SamplerError),
    #[error(transparent)]
    Machine(#[from] MachineFault),
}

/// Gives the machine's faults as the outer error, and the profiler's as the inner one.
fn assign_blame<T>(outcome: Result<T, Failure>) -> Result<Result<T, String>, MachineFault> {
    let is_denied = |error: &SamplerError| match error {
        SamplerError::Unavailable(_) => true,
        SamplerError::Process { source, .. } => source.kind() == ErrorKind::PermissionDenied,
        _ => false,
    };
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Machine(fault)) => Err(fault),
        Err(Failure::Sampler(error)) if is_denied(&error) => Err(MachineFault(format!(
            "{error}; use `--backend qemu`, or a Docker engine that runs as root"
        ))),
        Err(Failure::Sampler(error)) => Ok(Err(error.to_string())),
    }
}

impl<'a> OwnProfiler<'a> {
    pub fn new(job: &'a Job, tpbase: u64) -> Self {
        let module = fs::canonicalize(&job.module).unwrap_or_else(|_| job.module.clone());
        Self {
            job,
            tpbase,
            module,
            sampler: None,
        }
    }

    /// Uses the time in which a workload starts. A failure is met again, and reported, in its turn.
    pub fn load_early(&mut self, process: &WorkloadProcess) {
        if self.sampler.is_none()
            && !self.job.provoke_denial
            && let Some(blueprint) = &self.job.blueprint
        {
            self.sampler = self.load(process.id(), blueprint).ok();
        }
    }

    /// Walks the interpreter's frames, reaching the thread state by one way alone.
    pub fn profile(
        &mut self,
        process: &WorkloadProcess,
        truth: &Truth,
        blueprint: &Blueprint,
        way: &Way,
    ) -> Result<WayProfile, MachineFault> {
        let bind = |pid| Target::new(pid, &self.module, blueprint, way);
        let targets: Result<Vec<_>, _> = truth.pids().into_iter().map(bind).collect();
        let mut snapshots = Vec::new();
        let (name, outcome) = match targets {
            Ok(targets) => {
                let outcome = self.sample(process, truth, &targets);
                snapshots = snapshots::take(truth, &targets, blueprint, &self.job.mutants);
                (targets[0].way(), outcome)
            }
            Err(error @ SamplerError::Way { way, .. }) => (way, Err(error.into())),
            Err(error) => ("unbound", Err(error.into())),
        };
        Ok(WayProfile {
            way: format!("{}{name}", way.prefix),
            outcome: assign_blame(outcome)?,
            snapshots,
        })
    }

    fn sample(
        &mut self,
        process: &WorkloadProcess,
        truth: &Truth,
        targets: &[Target],
    ) -> Result<WaySamples, Failure> {
        let (samples, turn) = steady_turn(|| self.take_turn(process, truth, targets))?;
        Ok(WaySamples {
            turn: Some(turn),
            ..samples
        })
    }

    fn load(&self, pid: u32, blueprint: &Blueprint) -> Result<EbpfSampler, SamplerError> {
        if self.job.provoke_verifier {
            EbpfSampler::load_unlicensed(pid, blueprint, self.tpbase)
        } else if self.job.provoke_denial {
            without_privileges(|| EbpfSampler::load(pid, blueprint, self.tpbase))
        } else {
            EbpfSampler::load(pid, blueprint, self.tpbase)
        }
    }

    fn take_turn(
        &mut self,
        process: &WorkloadProcess,
        truth: &Truth,
        targets: &[Target],
    ) -> Result<(WaySamples, Turn), Failure> {
        let mut sampler = match self.sampler.take() {
            Some(loaded) => loaded,
            None => self.load(targets[0].pid(), targets[0].blueprint())?,
        };
        let (cpu_limit, drain_every) = if truth.is_parked() {
            (CPU_TIME_PER_THREAD * truth.threads.len() as u32, POLL)
        } else {
            (CPU_TIME_PER_CHURN, 3 * POLL)
        };
        let cpu_spent = || {
            truth
                .pids()
                .into_iter()
                .map(cpu_time)
                .sum::<Option<Duration>>()
        };
        let cpu_before = cpu_spent().unwrap_or_default();
        let mut cpu_deadline = Deadline::after(cpu_limit);
        // The wall clock is for a workload that has stopped running.
        let mut wall_deadline = Deadline::after(self.job.patience);
        let mut tallies = Tallies::default();

        note(format_args!("sampling by {}", targets[0].way()));
        for target in targets {
            sampler.watch(target)?;
        }
        let hertz = truth.own_rate(self.job.hertz);
        let stopwatch = Stopwatch::start(process, truth, truth.pids().into_iter().collect());
        sampler.start(hertz)?;
        while !tallies.are_enough(truth)
            && let Some(cpu_now) = cpu_spent()
            && !cpu_deadline.has_passed_at(cpu_now.saturating_sub(cpu_before))
        {
            if wall_deadline.has_passed() {
                if cpu_now > cpu_before {
                    return Err(MachineFault::too_slow(
                        "the workload ran too little to be sampled",
                    )
                    .into());
                }
                break;
            }
            thread::sleep(drain_every);
            tallies.add(sampler.drain(targets));
        }
        sampler.stop()?;
        let turn = stopwatch.stop_sampling_at(hertz);
        for target in targets {
            sampler.forget(target);
        }
        tallies.add(sampler.drain(targets));
        self.sampler = Some(sampler);

        let first = &truth.threads[0];
        let probed = targets.iter().find(|target| target.pid() == first.pid);
        let samples = WaySamples {
            tallies: tallies.into_vec(),
            turn: None,
            probes: probed
                .map(|target| target.probes(first.identity))
                .unwrap_or_default(),
        };
        Ok((samples, turn))
    }
}

/// Keeps only the right to read other processes, which is all that rootless Docker leaves of what
/// the sampler needs. The agent gives up after this fault, so it need not undo it.
#[expect(unsafe_code, reason = "libc has no wrapper of capset")]
fn without_privileges<T>(work: impl FnOnce() -> T) -> T {
    const VERSION_3: u32 = 0x2008_0522;
    const SYS_PTRACE: u32 = 1 << 19;
    let mut header = [VERSION_3, 0];
    // The effective, permitted and inheritable sets, of the low and the high 32 capabilities.
    let sets = [[SYS_PTRACE, SYS_PTRACE, 0], [0; 3]];
    // SAFETY: both arrays are live, and have the sizes that version 3 asks for.
    unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) };
    work()
}
