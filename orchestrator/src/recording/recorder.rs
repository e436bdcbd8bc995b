//! Samples one interpreter in one process: with eBPF where that is allowed, else by stopping its
//! threads.

use std::{slice, time::Duration};

use anyhow::Result;
use stackproof_profiler::{
    Stack, kernel,
    sampler::{EbpfSampler, Sample, SamplerError, StoppingSampler, Target},
};

use super::{
    Recorded, Settings,
    native::MixedStacks,
    process::{Interpreter, advised},
    ways::WayTrial,
};
use crate::output::warn;

/// This is also how long it may take to notice that a process has become another program.
const DRAIN_EVERY: Duration = Duration::from_millis(50);
/// At a high rate the kernel's buffer is emptied sooner, after this many samples of a thread. It
/// has room for 250 of the deepest stacks, and for 60 native samples.
const DRAIN_AFTER_SAMPLES: u32 = 25;
/// For this many ticks without a stack, the way to the thread state is resolved again. The loader
/// and the interpreter set up what it depends on only as the process starts.
const EARLY_TICKS: u32 = 100;

#[derive(Debug)]
pub(super) struct Recorder<'a> {
    interpreter: &'a Interpreter,
    target: Target<'a>,
    sampler: Sampler,
    hertz: u32,
    trial: WayTrial,
    ticks: u32,
}

#[derive(Debug)]
enum Sampler {
    Ebpf(Box<EbpfSampler>),
    Mixed(Box<EbpfSampler>, MixedStacks),
    Stopping(StoppingSampler),
}

impl<'a> Recorder<'a> {
    pub fn start(pid: u32, interpreter: &'a Interpreter, settings: Settings) -> Result<Self> {
        let Settings {
            hertz, is_native, ..
        } = settings;
        let mut trial = WayTrial::among(interpreter.program.blueprint.ways.len());
        let target = bind(pid, interpreter, &mut trial)
            .map_err(|error| advised(error.into(), "run as the process's owner, or as root"))?;
        let sampler = match Sampler::start_ebpf(&target, hertz, is_native) {
            Ok(sampler) => sampler,
            Err(error) if is_native => {
                return Err(advised(error, "run as root").context("--native needs eBPF"));
            }
            Err(error) => {
                warn(format!(
                    "{error:#}\nusing the walker in Rust, which stops a thread for each sample"
                ));
                Sampler::Stopping(StoppingSampler::new(hertz))
            }
        };
        Ok(Self {
            interpreter,
            target,
            sampler,
            hertz,
            trial,
            ticks: 0,
        })
    }

    /// Tells how long to wait before each [`Self::tick`].
    pub fn interval(&self) -> Duration {
        let period = Duration::from_secs(1) / self.hertz;
        match self.sampler {
            Sampler::Stopping(_) => period,
            Sampler::Ebpf(_) | Sampler::Mixed(..) => DRAIN_EVERY.min(period * DRAIN_AFTER_SAMPLES),
        }
    }

    /// Adds what has been sampled. Gives false once the process has ended or has become another
    /// program.
    pub fn tick(&mut self, recorded: &mut Recorded) -> Result<bool> {
        let is_intact = self.target.is_intact();
        let stacks = self.sampler.stacks(&self.target);
        let losses = &mut recorded.losses;
        losses.dropped += self.sampler.take_dropped();
        if stacks.is_err() && !self.target.is_intact() {
            return Ok(false);
        }
        let stacks = stacks.map_err(|error| {
            advised(
                error,
                "run as root, or start the program with `record -- COMMAND`",
            )
        })?;
        let mut has_frames = false;
        let mut without_frames = 0;
        for (stack, count) in stacks {
            if stack.has_readable_frames() {
                has_frames = true;
                if stack.shows(Stack::UNREADABLE) {
                    losses.incomplete += count;
                }
                recorded.profile.add(stack.labelled(), count);
                continue;
            }
            without_frames += count;
            if stack.frames.is_empty() {
                losses.frameless += count;
            } else {
                losses.unreadable += count;
            }
        }
        if !self.trial.is_settled {
            self.review_way(has_frames, without_frames)?;
        }
        Ok(is_intact)
    }

    fn review_way(&mut self, has_frames: bool, without_frames: u64) -> Result<()> {
        self.ticks = self.ticks.saturating_add(1);
        let way_before = self.trial.current;
        if has_frames {
            self.trial.found_frames();
        } else {
            self.trial.found_none(without_frames);
        }
        let is_starting = !self.trial.is_settled && self.ticks <= EARLY_TICKS;
        if (is_starting || self.trial.current != way_before)
            && let Ok(target) = bind(self.target.pid(), self.interpreter, &mut self.trial)
        {
            self.sampler.watch(&target)?;
            self.target = target;
        }
        Ok(())
    }
}

impl Sampler {
    fn start_ebpf(target: &Target, hertz: u32, is_native: bool) -> Result<Self> {
        let mut ebpf = Box::new(EbpfSampler::load(target, kernel::running_tpbase()?)?);
        ebpf.start(hertz)?;
        let mut sampler = if is_native {
            Self::Mixed(ebpf, MixedStacks::new(target.pid()))
        } else {
            Self::Ebpf(ebpf)
        };
        sampler.watch(target)?;
        Ok(sampler)
    }

    fn watch(&mut self, target: &Target) -> Result<(), SamplerError> {
        match self {
            Self::Ebpf(ebpf) => ebpf.watch(target),
            Self::Mixed(ebpf, _) => ebpf.watch_native(target.pid(), Some(target)),
            Self::Stopping(_) => Ok(()),
        }
    }

    /// Each stack since the last call, with its count.
    fn stacks(&mut self, target: &Target) -> Result<Vec<(Stack, u64)>> {
        let counted = |(sample, count): (Sample, u32)| (sample.stack, u64::from(count));
        let samples = match self {
            Self::Mixed(ebpf, mixed) => {
                let stacks = mixed.drain(ebpf, target)?.into_iter();
                return Ok(stacks.map(|stack| (stack, 1)).collect());
            }
            Self::Ebpf(ebpf) => ebpf.drain(slice::from_ref(target)),
            Self::Stopping(stopping) => stopping.sample(target)?,
        };
        Ok(samples.into_iter().map(counted).collect())
    }

    fn take_dropped(&mut self) -> u64 {
        match self {
            Self::Ebpf(ebpf) | Self::Mixed(ebpf, _) => ebpf.take_dropped(),
            Self::Stopping(_) => 0,
        }
    }
}

/// Binds the trial's way, or else the next one that can be bound. The error is the first way's.
fn bind<'a>(
    pid: u32,
    interpreter: &'a Interpreter,
    trial: &mut WayTrial,
) -> Result<Target<'a>, SamplerError> {
    let blueprint = &interpreter.program.blueprint;
    let by = |way: usize| Target::new(pid, &interpreter.module, blueprint, &blueprint.ways[way]);
    let mut bound = by(trial.current);
    for _ in 1..blueprint.ways.len() {
        if bound.is_err() {
            trial.give_up_current();
            bound = by(trial.current).or(bound);
        }
    }
    bound
}
