//! The processes of a recording, and what has been gathered from them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::{Duration, Instant},
};

use stackproof_profiler::{Stack, sampler::Moment};

use super::{
    followed::Followed,
    interpreters::Interpreters,
    losses::Losses,
    process,
    samplers::{Counted, SamplerId, Samplers},
};
use crate::{formats::Profile, output::warn};

/// A process that is starting is looked at this often.
const LOOK_EVERY: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(super) struct Session {
    pub profile: Profile,
    pub losses: Losses,
    pub first_sampled: Option<Instant>,
    /// The processes that cannot be sampled, which are no longer followed.
    pub failures: Vec<(u32, anyhow::Error)>,
    /// Each of these sentences tells of a file that may hold an interpreter which was not found.
    pub doubts: BTreeSet<String>,
    followed: BTreeMap<u32, Followed>,
    interpreters: Interpreters,
    samplers: Samplers,
    announced: BTreeSet<PathBuf>,
    drained: Instant,
    /// How many threads it would take to give the samples of the last drain.
    busy_threads: u32,
}

impl Session {
    pub fn new(hertz: u32, is_native: bool) -> Self {
        let mut profile = Profile::default();
        profile.hertz = hertz;
        Self {
            profile,
            losses: Losses::default(),
            first_sampled: None,
            failures: Vec::new(),
            doubts: BTreeSet::new(),
            followed: BTreeMap::new(),
            interpreters: Interpreters::default(),
            samplers: Samplers::new(hertz, is_native),
            announced: BTreeSet::new(),
            drained: Instant::now(),
            busy_threads: 0,
        }
    }

    pub fn follow(&mut self, pid: u32) {
        self.followed
            .entry(pid)
            .or_insert_with(|| Followed::new(pid));
    }

    pub fn is_empty(&self) -> bool {
        self.followed.is_empty()
    }

    /// The processes whose threads are stopped for each sample.
    pub fn stopped_for_samples(&self) -> impl Iterator<Item = u32> {
        let followed = self.followed.values();
        followed.filter_map(|followed| match followed.sampled.as_ref()?.sampler {
            SamplerId::Stopping { pid } => Some(pid),
            _ => None,
        })
    }

    /// Tells how long to wait before the next [`Self::tick`].
    pub fn interval(&self) -> Duration {
        let interval = self.samplers.interval(self.busy_threads);
        if self.followed.values().any(Followed::is_starting) {
            interval.min(LOOK_EVERY)
        } else {
            interval
        }
    }

    /// Does what has to be done before a process that is held goes on.
    pub fn catch_up(&mut self, pid: u32, moment: Moment) {
        if moment == Moment::Replaced {
            self.drain(|_| false);
            self.leave(pid);
        }
        self.follow(pid);
        if moment != Moment::Replaced {
            self.advance(pid);
        }
    }

    /// Gathers the samples, and keeps up with what the processes have become. `may_stop` tells
    /// whether ptrace is free to stop a process's threads.
    pub fn tick(&mut self, may_stop: impl Fn(u32) -> bool) {
        // This is asked first, so that the drain has the last samples of each.
        let is_gone = |pid, followed: &Followed| match &followed.sampled {
            Some(sampled) => !sampled.target.is_intact(),
            None => !process::is_alive(pid),
        };
        let followed = self.followed.iter();
        let states: Vec<_> = followed
            .map(|(&pid, followed)| (pid, is_gone(pid, followed)))
            .collect();
        self.drain(may_stop);
        for (pid, is_gone) in states {
            if is_gone {
                self.check(pid, false);
                if self.leave(pid) && process::is_alive(pid) {
                    self.follow(pid);
                }
            }
            self.advance(pid);
            self.check(pid, true);
        }
    }

    /// Looks for the process's interpreter, and samples it if there is one.
    pub fn advance(&mut self, pid: u32) {
        let Some(followed) = self.followed.get_mut(&pid) else {
            return;
        };
        followed.advance(&mut self.interpreters, &mut self.samplers);
        self.doubts.extend(followed.doubts().iter().cloned());
        let Some(sampled) = &followed.sampled else {
            return;
        };
        let module = &sampled.interpreter.module;
        if self.announced.insert(module.clone()) {
            let found = &sampled.interpreter.program.inspection;
            let version = found.version.as_deref().unwrap_or_default();
            let title = format!("{} {version}, process {pid}", found.kind);
            warn(format!("sampling {title}, in {}", module.display()));
            self.first_sampled.get_or_insert_with(Instant::now);
            // Until there are samples, the interpreter before this one was a wrong guess.
            if self.profile.samples() == 0 {
                self.profile.title = title;
            }
        }
    }

    /// Gives up a process that cannot be sampled. With `is_patient`, one that is starting gets time.
    pub fn check(&mut self, pid: u32, is_patient: bool) {
        let followed = self.followed.get_mut(&pid);
        if let Some(error) = followed.and_then(|followed| followed.take_failure(is_patient)) {
            self.leave(pid);
            self.failures.push((pid, error));
        }
    }

    /// Tells whether the process was being followed.
    fn leave(&mut self, pid: u32) -> bool {
        let followed = self.followed.remove(&pid);
        if let Some(sampled) = followed.as_ref().and_then(|gone| gone.sampled.as_ref()) {
            self.samplers.forget(sampled.sampler, &sampled.target);
        }
        followed.is_some()
    }

    pub fn drain(&mut self, may_stop: impl Fn(u32) -> bool) {
        let mut by_sampler = BTreeMap::<_, Vec<_>>::new();
        for sampled in self
            .followed
            .values()
            .filter_map(|followed| followed.sampled.as_ref())
        {
            by_sampler
                .entry(sampled.sampler)
                .or_default()
                .push(&sampled.target);
        }
        by_sampler.retain(|id, _| !matches!(*id, SamplerId::Stopping { pid } if !may_stop(pid)));
        let mut yields = BTreeMap::<u32, Yield>::new();
        let mut failures = Vec::new();
        for (id, targets) in by_sampler {
            let stacks = self.samplers.stacks(id, &targets).unwrap_or_else(|error| {
                failures.push((targets[0].pid(), error));
                Vec::new()
            });
            for counted in stacks {
                let target = targets
                    .iter()
                    .find(|target| target.own_pid() == counted.own_pid);
                let of_process = yields
                    .entry(target.map_or(0, |target| target.pid()))
                    .or_default();
                of_process.add(counted, &mut self.profile, &mut self.losses);
            }
        }
        let dropped = self.samplers.take_dropped();
        self.losses.dropped += dropped;

        let mut samples = dropped;
        for (
            pid,
            Yield {
                with_frames,
                without_frames,
            },
        ) in yields
        {
            samples += with_frames + without_frames;
            if let Some(followed) = self.followed.get_mut(&pid) {
                followed.review(with_frames > 0, without_frames);
            }
        }
        let periods = self.drained.elapsed().as_secs_f64() * f64::from(self.profile.hertz);
        self.busy_threads = (samples as f64 / periods.max(1.0)) as u32;
        self.drained = Instant::now();
        for (pid, error) in failures {
            self.leave(pid);
            self.failures.push((pid, error));
        }
    }
}

/// How many samples one process has given in one drain.
#[derive(Default)]
struct Yield {
    with_frames: u64,
    without_frames: u64,
}

impl Yield {
    fn add(
        &mut self,
        Counted { stack, count, .. }: Counted,
        profile: &mut Profile,
        losses: &mut Losses,
    ) {
        if stack.has_readable_frames() {
            self.with_frames += count;
            if stack.shows(Stack::UNREADABLE) {
                losses.incomplete += count;
            }
            profile.add(stack.labelled(), count);
            return;
        }
        self.without_frames += count;
        if stack.frames.is_empty() {
            losses.frameless += count;
        } else {
            losses.unreadable += count;
        }
    }
}
