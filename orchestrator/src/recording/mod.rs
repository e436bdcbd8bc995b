//! Profiles processes of this host, through every program that each of them becomes.

mod command;
mod family;
mod followed;
mod interpreters;
mod losses;
mod native;
pub mod output;
pub mod process;
mod samplers;
mod session;
mod ways;

use std::{
    mem,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use tokio::time;

pub use self::{command::Command, losses::Losses};
use self::{family::Family, session::Session};
use crate::{formats::Profile, output::warn};

const READABLE: &str = "CPython, Ruby, PHP, Perl or LuaJIT";
const LOOK_FOR_CHILDREN_EVERY: Duration = Duration::from_millis(50);
/// On a busy machine a wrapper such as pyenv's shim takes seconds to become the interpreter.
const SHORTEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub hertz: u32,
    pub is_native: bool,
    /// It counts from the moment at which the first interpreter is sampled.
    pub duration: Option<Duration>,
    pub follows_children: bool,
}

/// What all the processes have given.
#[derive(Debug)]
pub struct Recorded {
    pub profile: Profile,
    pub losses: Losses,
}

#[derive(Debug)]
pub struct Recording {
    settings: Settings,
    created: Instant,
    session: Session,
    /// With children, a process that cannot be sampled stops no other.
    first_failure: Option<anyhow::Error>,
}

impl Recording {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            created: Instant::now(),
            session: Session::new(settings.hertz, settings.is_native),
            first_failure: None,
        }
    }

    /// Gathers the last samples, which an interrupted recording has left with the kernel.
    pub fn finish(&mut self) {
        self.session.drain(|_| false);
    }

    pub fn into_recorded(self) -> Recorded {
        let Session {
            profile, losses, ..
        } = self.session;
        Recorded { profile, losses }
    }

    /// Samples until all processes have ended or the time is up. `command` is given if `root` has
    /// just been started, and may yet load its interpreter.
    pub async fn run(&mut self, root: u32, mut command: Option<&mut Command>) -> Result<()> {
        let name = process::name(root);
        let mut family = self.settings.follows_children.then(|| Family::of(root));
        self.session.follow(root);
        if command.is_none() && family.is_none() {
            self.session.advance(root);
            self.session.check(root, false);
            self.report_failures()?;
            if self.session.first_sampled.is_none() {
                return self.outcome(root, &name);
            }
        }
        while !self.session.is_empty() && !self.is_over() {
            let mut interval = self.session.interval();
            if family.is_some() {
                interval = interval.min(LOOK_FOR_CHILDREN_EVERY);
            }
            let next_tick = Instant::now() + interval;
            let next_tick = self.end().map_or(next_tick, |end| end.min(next_tick));
            match &mut command {
                Some(command) => self.serve_until(next_tick, command, family.as_mut()).await,
                None => time::sleep_until(next_tick.into()).await,
            }
            for pid in family.iter_mut().flat_map(Family::newcomers) {
                self.session.follow(pid);
            }
            let is_traced = |pid| {
                command
                    .as_ref()
                    .is_some_and(|command| command.tracer.is_tracing(pid))
            };
            self.session.tick(|pid| !is_traced(pid));
            self.report_failures()?;
        }
        self.session.check(root, false);
        self.report_failures()?;
        self.outcome(root, &name)
    }

    /// Returns early after a moment at which a process was held, since it is then starting.
    async fn serve_until(
        &mut self,
        end: Instant,
        command: &mut Command,
        mut family: Option<&mut Family>,
    ) {
        for pid in self.session.stopped_for_samples() {
            command.tracer.release(pid);
        }
        let mut was_held = false;
        while !was_held && Instant::now() < end {
            let served = command.serve(|pid, moment| {
                if let Some(family) = &mut family {
                    family.adopt(pid);
                }
                self.session.catch_up(pid, moment);
                was_held = true;
            });
            let _ = time::timeout_at(end.into(), served).await;
        }
    }

    fn report_failures(&mut self) -> Result<()> {
        for (pid, error) in mem::take(&mut self.session.failures) {
            if !self.settings.follows_children {
                return Err(error);
            }
            warn(format!("process {pid} is left out: {error:#}"));
            self.first_failure.get_or_insert(error);
        }
        Ok(())
    }

    fn outcome(&mut self, root: u32, name: &str) -> Result<()> {
        let is_alive = process::is_alive(root);
        if let Some(start) = self.session.first_sampled {
            if !is_alive && !self.settings.follows_children {
                let seconds = start.elapsed().as_secs_f64();
                warn(format!("process {root} ended after {seconds:.1} s"));
            }
            return Ok(());
        }
        if let Some(error) = self.first_failure.take() {
            return Err(error);
        }
        let doubts = Vec::from_iter(mem::take(&mut self.session.doubts)).join("\n");
        Err(if !doubts.is_empty() {
            anyhow!("found no interpreter that can be sampled in process {root}:\n{doubts}")
        } else if self.settings.follows_children {
            anyhow!("neither process {root} nor a child of it was seen to load {READABLE}")
        } else if is_alive {
            anyhow!(
                "process {root} ({}) has not loaded {READABLE}; \
                 if it starts one, give that one's pid or --subprocesses",
                process::name(root)
            )
        } else {
            anyhow!("process {root} ({name}) ended before it was seen to load {READABLE}")
        })
    }

    /// The wait for a first interpreter may take as long as the recording itself.
    fn end(&self) -> Option<Instant> {
        let duration = self.settings.duration?;
        match self.session.first_sampled {
            Some(start) => start.checked_add(duration),
            None => self.created.checked_add(duration.max(SHORTEST_WAIT)),
        }
    }

    fn is_over(&self) -> bool {
        self.end().is_some_and(|end| Instant::now() >= end)
    }
}
