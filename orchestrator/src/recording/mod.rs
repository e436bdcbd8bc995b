//! Samples a process of this host: with eBPF where that is allowed, else by stopping its threads.

pub mod process;

use std::{slice, time::Duration};

use anyhow::{Context, Result};
use process::Interpreter;
use stackproof_profiler::{
    kernel,
    sampler::{EbpfSampler, SamplerError, Target, sample_by_stopping},
};

use crate::{formats::Profile, output::warn};

/// Frames are named from the process's memory, so a sample is lost if the process ends within this.
const DRAIN_EVERY: Duration = Duration::from_millis(50);
/// The loader and the interpreter set up what a way depends on only as the process starts.
const EARLY_TICKS: u32 = 100;

#[derive(Debug)]
pub struct Recorder<'a> {
    interpreter: &'a Interpreter,
    target: Target<'a>,
    ebpf: Option<EbpfSampler>,
    hertz: u32,
    ticks_without_stacks: u32,
}

impl<'a> Recorder<'a> {
    pub fn start(pid: u32, interpreter: &'a Interpreter, hertz: u32) -> Result<Self> {
        let target = bind(pid, interpreter).context("run as the process's owner, or as root")?;
        let ebpf = start_ebpf(&target, hertz).inspect_err(|error| {
            warn(format!("{error:#}\nusing the walker in Rust, which stops a thread for each sample"));
        });
        Ok(Self { interpreter, target, ebpf: ebpf.ok(), hertz, ticks_without_stacks: 0 })
    }

    /// How long to wait before each [`Self::tick`].
    pub fn interval(&self) -> Duration {
        if self.ebpf.is_some() { DRAIN_EVERY } else { Duration::from_secs(1) / self.hertz }
    }

    /// Adds what has been sampled. It is false once the process has ended or has become another program.
    pub fn tick(&mut self, profile: &mut Profile) -> Result<bool> {
        let samples = match &mut self.ebpf {
            Some(ebpf) => Ok(ebpf.drain(slice::from_ref(&self.target))),
            None => sample_by_stopping(&self.target),
        };
        if !self.target.is_intact() {
            return Ok(false);
        }
        let samples = samples.context("run as root, or start the program with `record -- COMMAND`")?;
        let mut found = false;
        for (sample, count) in samples.into_iter().filter(|(sample, _)| sample.stack.has_readable_frames()) {
            *profile.stacks.entry(sample.stack.labelled()).or_default() += u64::from(count);
            found = true;
        }
        self.ticks_without_stacks =
            if found { EARLY_TICKS + 1 } else { self.ticks_without_stacks.saturating_add(1) };
        if self.ticks_without_stacks <= EARLY_TICKS
            && let Ok(target) = bind(self.target.pid(), self.interpreter)
        {
            self.ebpf.as_mut().map(|ebpf| ebpf.watch(&target)).transpose()?;
            self.target = target;
        }
        Ok(true)
    }
}

fn bind(pid: u32, interpreter: &Interpreter) -> Result<Target<'_>, SamplerError> {
    let blueprint = &interpreter.program.blueprint;
    Target::new(pid, &interpreter.module, blueprint, &blueprint.ways[0])
}

fn start_ebpf(target: &Target, hertz: u32) -> Result<EbpfSampler> {
    let mut ebpf = EbpfSampler::load(target, kernel::running_tpbase()?)?;
    ebpf.watch(target)?;
    ebpf.start(hertz)?;
    Ok(ebpf)
}
