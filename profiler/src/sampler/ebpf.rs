//! Loads the eBPF sampler, feeds it plans and collects its samples.

use std::{collections::BTreeSet, error::Error, fmt, fs, iter, mem, os::unix::fs::MetadataExt};

use aya::{
    Ebpf, EbpfLoader,
    maps::{HashMap, Map, MapData, MapError, PerCpuArray, ProgramArray, RingBuf},
    programs::{
        PerfEvent, ProgramError,
        perf_event::{
            PerfEventConfig, PerfEventLinkId, PerfEventScope, SamplePolicy, SoftwareEvent,
        },
    },
};

use super::{
    batch::Batch, error::SamplerError, plan::BpfPlan, sample::Sample,
    stopping::have_thread_pointer_noted, target::Target,
};
use crate::{Arch, Blueprint, Runtime, maps::process_folder};

static OBJECT: &[u8] = aya::include_bytes_aligned!("../../bpf/sampler.o");
/// The size of the map `samples`.
pub(super) const BUFFER_BYTES: usize = 16 << 20;

/// Samples processes of one pid namespace.
pub struct EbpfSampler {
    programs: Ebpf,
    plans: HashMap<MapData, u32, [u8; size_of::<BpfPlan>()]>,
    pub(super) samples: RingBuf<MapData>,
    dropped: PerCpuArray<MapData, u64>,
    dropped_and_reported: u64,
    walkers: ProgramArray<MapData>,
    /// The verifier takes its time, so a runtime's walker is loaded only once it is needed.
    loaded: BTreeSet<Runtime>,
    clocks: Vec<PerfEventLinkId>,
}

impl EbpfSampler {
    /// Loads the programs for interpreters like `blueprint`'s, in the pid namespace of `pid`.
    /// `tpbase` is the running kernel's.
    pub fn load(pid: u32, blueprint: &Blueprint, tpbase: u64) -> Result<Self, SamplerError> {
        Self::load_object(OBJECT, pid, Some(blueprint), tpbase)
    }

    /// Loads the programs for processes with no interpreter, in the pid namespace of `pid`.
    pub fn load_native(pid: u32) -> Result<Self, SamplerError> {
        Self::load_object(OBJECT, pid, None, 0)
    }

    /// Like [`Self::load`], but without the licence that the eBPF helpers need, so that a test can
    /// show that a refusal is caught.
    #[doc(hidden)]
    pub fn load_unlicensed(
        pid: u32,
        blueprint: &Blueprint,
        tpbase: u64,
    ) -> Result<Self, SamplerError> {
        let mut object = OBJECT.to_vec();
        let licence = OBJECT
            .windows(4)
            .position(|bytes| bytes == b"Dual")
            .ok_or_else(|| missing("licence"))?;
        object[licence] = b'?';
        Self::load_object(&object, pid, Some(blueprint), tpbase)
    }

    fn load_object(
        object: &[u8],
        pid: u32,
        blueprint: Option<&Blueprint>,
        tpbase: u64,
    ) -> Result<Self, SamplerError> {
        let namespace = fs::metadata(process_folder(pid).join("ns/pid"))
            .map_err(|source| SamplerError::Process { pid, source })?;
        let device = namespace.dev();
        let inode = namespace.ino();
        let is_aarch64 = u64::from(Arch::HOST == Arch::Aarch64);
        let has_task_registers = u64::from(has_task_registers());
        // The kernel's own device numbers are packed otherwise than those of `stat`.
        let device =
            u64::from(rustix::fs::major(device)) << 20 | u64::from(rustix::fs::minor(device));
        let processors = aya::util::online_cpus().map_err(|(_, error)| unavailable(error))?;
        let last_processor = processors.into_iter().max().unwrap_or(0);
        let mut programs = EbpfLoader::new()
            .btf(None)
            .map_max_entries("walks", last_processor + 1)
            .override_global("tpbase", &tpbase, true)
            .override_global("namespace_device", &device, true)
            .override_global("namespace_inode", &inode, true)
            .override_global("is_aarch64", &is_aarch64, true)
            .override_global("has_task_registers", &has_task_registers, true)
            .load(object)
            .map_err(unavailable)?;
        let mut sampler = Self {
            plans: take_map(&mut programs, "plans")?,
            samples: take_map(&mut programs, "samples")?,
            dropped: take_map(&mut programs, "dropped")?,
            dropped_and_reported: 0,
            walkers: take_map(&mut programs, "walkers")?,
            loaded: BTreeSet::new(),
            clocks: Vec::new(),
            programs,
        };
        if let Some(blueprint) = blueprint {
            sampler.load_walker(blueprint)?;
        }
        verify(&mut sampler.programs, "sample")?;
        Ok(sampler)
    }

    pub(super) fn load_walker(&mut self, blueprint: &Blueprint) -> Result<(), SamplerError> {
        let layout = &blueprint.layout;
        if !self.loaded.contains(&layout.runtime()) {
            let program = verify(&mut self.programs, layout.bpf_program())?;
            let descriptor = program.fd().map_err(unavailable)?;
            let index = layout.runtime() as u32;
            self.walkers
                .set(index, descriptor, 0)
                .map_err(unavailable)?;
            self.loaded.insert(layout.runtime());
        }
        Ok(())
    }

    pub fn watch(&mut self, target: &Target) -> Result<(), SamplerError> {
        self.load_walker(target.blueprint)?;
        have_thread_pointer_noted(target.pid());
        self.follow(target.binding.pid, target.plan())
    }

    pub(super) fn follow(&mut self, own_pid: u32, plan: BpfPlan) -> Result<(), SamplerError> {
        self.plans
            .insert(
                own_pid,
                bytemuck::cast::<_, [u8; size_of::<BpfPlan>()]>(plan),
                0,
            )
            .map_err(unavailable)
    }

    pub fn forget(&mut self, target: &Target) {
        // A plan that is not there is as good as removed.
        let _ = self.plans.remove(&target.binding.pid);
    }

    pub fn start(&mut self, hertz: u32) -> Result<(), SamplerError> {
        let cpus = aya::util::online_cpus().map_err(|(_, error)| unavailable(error))?;
        let program = program(&mut self.programs, "sample")?;
        for cpu in cpus {
            let clock = PerfEventConfig::Software(SoftwareEvent::CpuClock);
            let period =
                SamplePolicy::Period(1_000_000_000_u64.checked_div(hertz.into()).unwrap_or(0));
            let link = program.attach(
                clock,
                PerfEventScope::AllProcessesOneCpu { cpu },
                period,
                false,
            );
            self.clocks.push(link.map_err(unavailable)?);
        }
        Ok(())
    }

    /// Stops the clocks. The samples taken until then can still be drained.
    pub fn stop(&mut self) -> Result<(), SamplerError> {
        let program = program(&mut self.programs, "sample")?;
        self.clocks
            .drain(..)
            .try_for_each(|clock| program.detach(clock).map_err(unavailable))
    }

    /// The number of samples since the last call that the kernel could not hand over, as when its
    /// buffer was full.
    pub fn take_dropped(&mut self) -> u64 {
        let Ok(of_each_cpu) = self.dropped.get(&0, 0) else {
            return 0;
        };
        let total = of_each_cpu.iter().sum();
        total - mem::replace(&mut self.dropped_and_reported, total)
    }

    /// The samples of `targets` since the last call, each with its count. They hold all that their
    /// names need, so a target may have ended. The samples of other processes are discarded.
    pub fn drain<'a>(
        &mut self,
        targets: impl IntoIterator<Item = &'a Target<'a>>,
    ) -> Vec<(Sample, u32)> {
        let mut batch = Batch::of(targets);
        // A busy machine may fill the buffer as fast as it is emptied.
        let mut bytes = 0;
        while bytes < BUFFER_BYTES
            && let Some(record) = self.samples.next()
        {
            bytes += record.len();
            batch.add(&record);
        }
        batch.into_samples()
    }
}

impl fmt::Debug for EbpfSampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EbpfSampler")
            .field("clocks", &self.clocks)
            .finish_non_exhaustive()
    }
}

/// Before Linux 5.15 a sample that lands in the kernel has no way to the thread's own registers.
fn has_task_registers() -> bool {
    let release = rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned();
    release
        .split(['.', '-'])
        .map_while(|number| number.parse().ok())
        .collect::<Vec<u32>>()
        >= vec![5, 15]
}

/// Debian's and Ubuntu's kernels have levels of `perf_event_paranoid` above 2, at which
/// `CAP_PERFMON` is not enough. They refuse before they look at the arguments, so a call with none
/// tells.
#[expect(unsafe_code, reason = "no wrapper makes a call that is meant to fail")]
pub fn perf_needs_admin() -> bool {
    let level = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    // SAFETY: the kernel is given no memory.
    let open = || unsafe { libc::syscall(libc::SYS_perf_event_open, 0, 0, -1, -1, 0) };
    level.trim().parse().is_ok_and(|level: i32| level > 2)
        && open() < 0
        && std::io::Error::last_os_error().raw_os_error() == Some(libc::EACCES)
}

fn take_map<T: TryFrom<Map, Error = MapError>>(
    programs: &mut Ebpf,
    name: &str,
) -> Result<T, SamplerError> {
    programs
        .take_map(name)
        .ok_or_else(|| missing(name))?
        .try_into()
        .map_err(unavailable)
}

fn program<'a>(programs: &'a mut Ebpf, name: &str) -> Result<&'a mut PerfEvent, SamplerError> {
    programs
        .program_mut(name)
        .ok_or_else(|| missing(name))?
        .try_into()
        .map_err(unavailable)
}

fn verify<'a>(
    programs: &'a mut Ebpf,
    name: &'static str,
) -> Result<&'a mut PerfEvent, SamplerError> {
    let program = program(programs, name)?;
    match program.load() {
        Ok(()) => Ok(program),
        Err(ProgramError::LoadError { verifier_log, .. })
            if !verifier_log.to_string().is_empty() =>
        {
            let log = verifier_log.to_string();
            let lines: Vec<_> = log.lines().collect();
            Err(SamplerError::Refused {
                program: name,
                log: lines[lines.len().saturating_sub(40)..].join("\n"),
            })
        }
        Err(error) => Err(unavailable(error)),
    }
}

fn missing(name: &str) -> SamplerError {
    SamplerError::Unavailable(format!("the embedded object has no `{name}`"))
}

fn unavailable(error: impl Error) -> SamplerError {
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    SamplerError::Unavailable(
        causes
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": "),
    )
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, path::Path};

    use sha2::{Digest, Sha256};

    #[test]
    fn the_object_was_built_from_the_source_beside_it() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("bpf");
        let names = fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let found: BTreeSet<_> = names
            .filter(|name| {
                [".c", ".h", ".o"]
                    .iter()
                    .any(|ending| name.ends_with(ending))
            })
            .map(|name| {
                format!(
                    "{}  {name}",
                    hex::encode(Sha256::digest(fs::read(folder.join(&name)).unwrap()))
                )
            })
            .collect();
        let recorded = include_str!("../../bpf/sampler.sha256")
            .lines()
            .map(String::from)
            .collect();
        assert_eq!(
            found, recorded,
            "run profiler/bpf/build.sh, which needs clang"
        );
    }
}
