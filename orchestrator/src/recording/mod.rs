//! Profiles processes of this host, through every program that each of them becomes.

mod family;
mod losses;
mod native;
pub mod output;
pub mod process;
mod recorder;
mod ways;

use std::{
    cell::{OnceCell, RefCell},
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::{self, Instant, MissedTickBehavior};

pub use self::losses::Losses;
use self::{
    family::Family,
    process::{Interpreter, Search},
    recorder::Recorder,
};
use crate::{formats::Profile, output::warn, verdict::Untested};

const LOOK_EVERY: Duration = Duration::from_millis(10);
const LOOK_FOR_CHILDREN_EVERY: Duration = Duration::from_millis(50);
/// The time that the loader has to map the libc after the interpreter.
const LOADING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub hertz: u32,
    pub is_native: bool,
    /// It counts from the moment at which the first interpreter is sampled.
    pub duration: Option<Duration>,
    /// Whether the process has just been started, and may yet load its interpreter.
    pub is_starting: bool,
}

/// What all the processes have given so far.
#[derive(Debug, Default)]
pub struct Recorded {
    pub profile: Profile,
    pub losses: Losses,
}

#[derive(Debug)]
pub struct Recording {
    settings: Settings,
    created: Instant,
    first_sampled: OnceCell<Instant>,
    recorded: RefCell<Recorded>,
}

impl Recording {
    pub fn new(settings: Settings) -> Self {
        let mut recorded = Recorded::default();
        recorded.profile.hertz = settings.hertz;
        Self {
            settings,
            created: Instant::now(),
            first_sampled: OnceCell::new(),
            recorded: recorded.into(),
        }
    }

    pub fn finish(self) -> Recorded {
        self.recorded.into_inner()
    }

    /// Samples one process, which has to run an interpreter, until it ends or the time is up.
    pub async fn of_process(&self, pid: u32) -> Result<()> {
        let name = process::name(pid);
        if !self.settings.is_starting && Search::default().look(pid)?.is_none() {
            return Err(no_interpreter(pid));
        }
        let saw_interpreter = self.follow(pid).await?;
        match (self.first_sampled.get(), process::is_alive(pid)) {
            (Some(start), false) => {
                let seconds = start.elapsed().as_secs_f64();
                warn(format!("process {pid} ended after {seconds:.1} s"));
            }
            (Some(_), true) => {}
            (None, true) => return Err(no_interpreter(pid)),
            (None, false) if saw_interpreter => bail!(Untested(format!(
                "process {pid} ended before it could be sampled"
            ))),
            (None, false) => {
                bail!("process {pid} ({name}) ended before it was seen to load CPython or Ruby")
            }
        }
        Ok(())
    }

    /// Samples each interpreter among a process and its descendants, until all have ended or the
    /// time is up. One that cannot be sampled stops no other.
    pub async fn of_family(&self, root: u32) -> Result<()> {
        let mut family = Family::of(root);
        let mut followed = FuturesUnordered::new();
        let mut first_error = None;
        loop {
            for pid in family.newcomers() {
                followed.push(async move { (pid, self.follow(pid).await) });
            }
            match time::timeout(LOOK_FOR_CHILDREN_EVERY, followed.next()).await {
                Ok(None) => break,
                Ok(Some((pid, Err(error)))) => {
                    warn(format!("process {pid} is left out: {error:#}"));
                    first_error.get_or_insert(error);
                }
                Ok(Some((_, Ok(_)))) | Err(_) => {}
            }
        }
        match (self.first_sampled.get(), first_error) {
            (Some(_), _) => Ok(()),
            (None, Some(error)) => Err(error),
            (None, None) => {
                bail!("neither process {root} nor a child of it was seen to load CPython or Ruby")
            }
        }
    }

    /// Tells whether the process was ever seen to have an interpreter.
    async fn follow(&self, pid: u32) -> Result<bool> {
        let mut saw_interpreter = false;
        while let Some(interpreter) = self.next_interpreter(pid).await? {
            saw_interpreter = true;
            self.sample_until_exec(pid, &interpreter).await?;
        }
        Ok(saw_interpreter)
    }

    /// Waits until the process has an interpreter. Gives `None` if it ends or the time is up first.
    async fn next_interpreter(&self, pid: u32) -> Result<Option<Interpreter>> {
        let mut search = Search::default();
        let mut failing_since = None;
        while process::is_alive(pid) && !self.is_over() {
            match search.look(pid) {
                Ok(Some(interpreter)) => return Ok(Some(interpreter)),
                Ok(None) => failing_since = None,
                Err(error) => {
                    if failing_since.get_or_insert_with(Instant::now).elapsed() > LOADING_TIME {
                        return Err(error);
                    }
                }
            }
            time::sleep(LOOK_EVERY).await;
        }
        Ok(None)
    }

    async fn sample_until_exec(&self, pid: u32, interpreter: &Interpreter) -> Result<()> {
        let found = &interpreter.program.inspection;
        let version = found.version.as_deref().unwrap_or_default();
        let title = format!("{} {version}, process {pid}", found.kind);
        warn(format!(
            "sampling {title}, in {}",
            interpreter.module.display()
        ));
        let mut recorder = match Recorder::start(pid, interpreter, self.settings) {
            // It has ended, or has become another program, in the meantime.
            Err(_) if !process::has_mapped(pid, &interpreter.module) => return Ok(()),
            recorder => recorder?,
        };
        if self.first_sampled.set(Instant::now()).is_ok() {
            self.recorded.borrow_mut().profile.title = title;
        }
        let mut ticks = time::interval(recorder.interval());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while !self.is_over() {
            ticks.tick().await;
            if !recorder.tick(&mut self.recorded.borrow_mut())? {
                break;
            }
        }
        Ok(())
    }

    /// The wait for a first interpreter may take as long as the recording itself.
    fn is_over(&self) -> bool {
        let start = self.first_sampled.get().unwrap_or(&self.created);
        let duration = self.settings.duration;
        duration.is_some_and(|duration| start.elapsed() >= duration)
    }
}

fn no_interpreter(pid: u32) -> anyhow::Error {
    anyhow::anyhow!(
        "process {pid} ({}) has loaded neither CPython nor Ruby; \
         if it starts one, give that one's pid or --subprocesses",
        process::name(pid)
    )
}
