//! One process of a recording, from the search for its interpreter to a way that yields frames.

use std::{
    mem,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use stackproof_profiler::{
    Way,
    sampler::{SamplerError, Target},
};

use super::{
    interpreters::{Found, Interpreter, Interpreters},
    process::{self, advised, how_to_get_access},
    samplers::{SamplerId, Samplers},
    ways::WayTrial,
};

/// For this long the loader and the interpreter may still be setting up what a way depends on.
const STARTING_TIME: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Followed {
    pid: u32,
    /// When the process was first seen, or last became another program or mapped more code.
    changed: Instant,
    code_files: Vec<PathBuf>,
    found: Found,
    /// The trial is among the ways of all interpreters that were found.
    trial: WayTrial,
    /// Whether the way in use has given samples without frames since it was bound.
    is_in_doubt: bool,
    /// Why the process cannot be sampled. While it is starting, that may yet change.
    failure: Option<anyhow::Error>,
    pub sampled: Option<Sampled>,
}

#[derive(Debug)]
pub(super) struct Sampled {
    pub interpreter: Interpreter,
    pub target: Target<'static>,
    pub sampler: SamplerId,
}

impl Followed {
    pub fn new(pid: u32) -> Self {
        Self {
            pid,
            changed: Instant::now(),
            code_files: Vec::new(),
            found: Found::default(),
            trial: WayTrial::among(0),
            is_in_doubt: false,
            failure: None,
            sampled: None,
        }
    }

    pub fn is_starting(&self) -> bool {
        !self.trial.is_settled && self.changed.elapsed() < STARTING_TIME
    }

    /// Gives the error that stands in the way, unless `is_patient` and it may yet go away.
    pub fn take_failure(&mut self, is_patient: bool) -> Option<anyhow::Error> {
        let may_recover = is_patient && self.is_starting();
        self.failure.take_if(|_| !may_recover)
    }

    /// Each of these sentences tells of a file that may hold an interpreter which was not found.
    pub fn doubts(&self) -> &[String] {
        &self.found.doubts
    }

    /// Takes note of what the way in use has given since the last call.
    pub fn review(&mut self, has_frames: bool, without_frames: u64) {
        if self.trial.is_settled {
            return;
        }
        if has_frames {
            self.trial.found_frames();
        } else {
            self.trial.found_none(without_frames);
        }
        self.is_in_doubt |= has_frames || without_frames > 0;
    }

    /// Until a way has proved itself, looks for interpreters and binds the way whose turn it is.
    pub fn advance(&mut self, interpreters: &mut Interpreters, samplers: &mut Samplers) {
        let is_in_doubt = mem::take(&mut self.is_in_doubt);
        if self.trial.is_settled || self.sampled.is_some() && !is_in_doubt && !self.is_starting() {
            return;
        }
        let outcome = self
            .search(interpreters)
            .and_then(|()| self.sample(samplers));
        // A process that ends in the meantime makes any step fail.
        if let Err(error) = outcome
            && self.sampled.is_none()
            && process::is_alive(self.pid)
        {
            self.failure = Some(error);
        }
    }

    fn search(&mut self, interpreters: &mut Interpreters) -> Result<()> {
        let files = process::code_files(self.pid)?;
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        if paths == self.code_files || paths.is_empty() {
            return Ok(());
        }
        self.code_files = paths;
        self.failure = None;
        let found = interpreters.among(self.pid, &files);
        // On a busy machine that takes seconds, in which the loader may have mapped what was missing.
        self.changed = Instant::now();
        let found = found?;
        if found.interpreters != self.found.interpreters {
            self.trial = WayTrial::among(own_ways(&found.interpreters).len());
        }
        self.found = found;
        Ok(())
    }

    fn sample(&mut self, samplers: &mut Samplers) -> Result<()> {
        if self.found.interpreters.is_empty() {
            return Ok(());
        }
        let (interpreter, target) = self.bind()?;
        let sampler = samplers.watch(&target)?;
        self.failure = None;
        self.sampled = Some(Sampled {
            interpreter,
            target,
            sampler,
        });
        Ok(())
    }

    /// Binds the trial's way, or else the next one that can be bound. The error is the first way's.
    fn bind(&mut self) -> Result<(Interpreter, Target<'static>)> {
        let mut first_error: Option<SamplerError> = None;
        let mut by = |(interpreter, way): (&Interpreter, &Way)| {
            let blueprint = &interpreter.program.blueprint;
            match Target::new(self.pid, &interpreter.module, blueprint, way) {
                Ok(target) => Some((interpreter.clone(), target)),
                Err(error) => {
                    first_error.get_or_insert(error);
                    None
                }
            }
        };
        let own = own_ways(&self.found.interpreters);
        for _ in &own {
            if let Some(bound) = by(own[self.trial.current]) {
                return Ok(bound);
            }
            self.trial.give_up_current();
        }
        let last_resort = ways(&self.found.interpreters).find_map(by);
        last_resort.ok_or_else(|| match first_error {
            Some(error) => advised(error.into(), how_to_get_access()),
            None => anyhow!("the interpreter has no way to its thread state"),
        })
    }
}

fn ways(interpreters: &[Interpreter]) -> impl Iterator<Item = (&Interpreter, &Way)> {
    interpreters.iter().flat_map(|interpreter| {
        let ways = interpreter.program.blueprint.ways.iter();
        ways.map(move |way| (interpreter, way))
    })
}

/// The ways that lead to the sampled thread's own state. The others lead to whichever thread holds
/// the lock, so they yield frames even for a thread that has none, and would win any trial.
fn own_ways(interpreters: &[Interpreter]) -> Vec<(&Interpreter, &Way)> {
    let own = ways(interpreters).filter(|(_, way)| way.uses_thread_pointer());
    own.collect()
}
