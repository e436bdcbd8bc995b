//! Samples a process of this host: with eBPF where that is allowed, else by stopping its threads.

mod native;
pub mod process;

use std::{slice, time::Duration};

use anyhow::{Context, Result};
use native::MixedStacks;
use process::Interpreter;
use stackproof_profiler::{
    Frame, kernel,
    sampler::{EbpfSampler, SamplerError, Target, sample_by_stopping},
};

use crate::{formats::Profile, output::warn};

/// Frames are named from the process's memory, so a sample is lost if the process ends within this.
const DRAIN_EVERY: Duration = Duration::from_millis(50);
/// For this many ticks without a stack, the way to the thread state is resolved again. The loader
/// and the interpreter set up what it depends on only as the process starts.
const EARLY_TICKS: u32 = 100;

#[derive(Debug)]
pub struct Recorder<'a> {
    interpreter: &'a Interpreter,
    target: Target<'a>,
    ebpf: Option<EbpfSampler>,
    mixed: Option<MixedStacks>,
    hertz: u32,
    ticks_without_stacks: u32,
}

impl<'a> Recorder<'a> {
    pub fn start(
        pid: u32,
        interpreter: &'a Interpreter,
        hertz: u32,
        is_native: bool,
    ) -> Result<Self> {
        let target = bind(pid, interpreter).context("run as the process's owner, or as root")?;
        let ebpf = match start_ebpf(&target, hertz, is_native) {
            Err(error) if is_native => {
                return Err(error.context("--native needs eBPF; run as root"));
            }
            started => started.inspect_err(|error| {
                warn(format!(
                    "{error:#}\nusing the walker in Rust, which stops a thread for each sample"
                ))
            }),
        };
        Ok(Self {
            interpreter,
            target,
            ebpf: ebpf.ok(),
            mixed: if is_native {
                Some(MixedStacks::new(pid))
            } else {
                None
            },
            hertz,
            ticks_without_stacks: 0,
        })
    }

    /// Tells how long to wait before each [`Self::tick`].
    pub fn interval(&self) -> Duration {
        if self.ebpf.is_some() {
            DRAIN_EVERY
        } else {
            Duration::from_secs(1) / self.hertz
        }
    }

    /// Adds what has been sampled. Gives false once the process has ended or has become another
    /// program.
    pub fn tick(&mut self, profile: &mut Profile) -> Result<bool> {
        let stacks = self.stacks();
        if !self.target.is_intact() {
            return Ok(false);
        }
        let stacks =
            stacks.context("run as root, or start the program with `record -- COMMAND`")?;
        let found = !stacks.is_empty();
        stacks.into_iter().for_each(|(frames, count)| {
            *profile.stacks.entry(frames).or_default() += u64::from(count)
        });
        self.ticks_without_stacks = if found {
            EARLY_TICKS + 1
        } else {
            self.ticks_without_stacks.saturating_add(1)
        };
        if self.ticks_without_stacks <= EARLY_TICKS
            && let Ok(target) = bind(self.target.pid(), self.interpreter)
        {
            if let Some(ebpf) = &mut self.ebpf {
                watch(ebpf, &target, self.mixed.is_some())?;
            }
            self.target = target;
        }
        Ok(true)
    }

    fn stacks(&mut self) -> Result<Vec<(Vec<Frame>, u32)>> {
        let samples = match (&mut self.ebpf, &mut self.mixed) {
            (Some(ebpf), Some(mixed)) => {
                return Ok(mixed
                    .drain(ebpf, &self.target)?
                    .into_iter()
                    .map(|frames| (frames, 1))
                    .collect());
            }
            (Some(ebpf), None) => ebpf.drain(slice::from_ref(&self.target)),
            (None, _) => sample_by_stopping(&self.target)?,
        };
        let readable = samples
            .into_iter()
            .filter(|(sample, _)| sample.stack.has_readable_frames());
        Ok(readable
            .map(|(sample, count)| (sample.stack.labelled(), count))
            .collect())
    }
}

fn watch(ebpf: &mut EbpfSampler, target: &Target, is_native: bool) -> Result<(), SamplerError> {
    if is_native {
        ebpf.watch_native(target.pid(), Some(target))
    } else {
        ebpf.watch(target)
    }
}

fn bind(pid: u32, interpreter: &Interpreter) -> Result<Target<'_>, SamplerError> {
    let blueprint = &interpreter.program.blueprint;
    Target::new(pid, &interpreter.module, blueprint, &blueprint.ways[0])
}

fn start_ebpf(target: &Target, hertz: u32, is_native: bool) -> Result<EbpfSampler> {
    let mut ebpf = EbpfSampler::load(target, kernel::running_tpbase()?)?;
    watch(&mut ebpf, target, is_native)?;
    ebpf.start(hertz)?;
    Ok(ebpf)
}
