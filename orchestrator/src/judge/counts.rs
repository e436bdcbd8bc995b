//! Holds the number of samples against the rate that was asked for and the time that passed.

use std::{fmt, time::Duration};

use stackproof_guest::{Shares, Turn};

/// A profiler may space its samples at random, and may catch up after a delay.
const MOST: f64 = 1.25;
const SPARE_SAMPLES: f64 = 20.0;
/// A profiler that misses half of its ticks has not sampled at the rate that it was asked for.
const LEAST: f64 = 0.5;

#[derive(Debug)]
pub(super) struct Counts {
    samples: u64,
    hertz: u32,
    /// Only a workload with clocks shows how long it really ran on a machine that may be busy.
    pub at_least: Option<Bound>,
    at_most: Bound,
}

/// The number of samples that follows from a time.
#[derive(Debug)]
pub(super) struct Bound {
    samples: u64,
    time: Duration,
}

impl Counts {
    /// `turns` are those of one profiler on each process of a workload. Gives `None` if the
    /// profiler was asked for no rate.
    pub fn of(samples: u64, turns: &[Turn], shares: Option<Shares>) -> Option<Self> {
        let hertz = turns.first()?.hertz?;
        let rate = f64::from(hertz);
        let mut thread_seconds = 0.0;
        for turn in turns {
            let threads = match shares {
                Some(Shares::Functions) => 1,
                // A thread may have come and gone within the turn.
                Some(Shares::Threads) | None => turn.threads.saturating_add(1),
            };
            thread_seconds +=
                turn.elapsed.saturating_add(turn.unsteady).as_secs_f64() * threads as f64;
        }
        let at_most = Bound {
            samples: (MOST * rate * thread_seconds + SPARE_SAMPLES) as u64,
            time: turns
                .iter()
                .map(|turn| turn.elapsed.saturating_add(turn.unsteady))
                .fold(Duration::ZERO, Duration::saturating_add),
        };
        let sampled = turns
            .iter()
            .map(surely_sampled)
            .fold(Duration::ZERO, Duration::saturating_add);
        let fewest = LEAST * rate * sampled.as_secs_f64();
        let at_least = (fewest >= SPARE_SAMPLES).then_some(Bound {
            samples: fewest as u64,
            time: sampled,
        });
        Some(Self {
            samples,
            hertz,
            at_least,
            at_most,
        })
    }

    pub fn fit(&self) -> bool {
        let fewest = self.at_least.as_ref().map_or(0, |bound| bound.samples);
        (fewest..=self.at_most.samples).contains(&self.samples)
    }
}

/// The time for which the workload surely ran, and the profiler was surely free to sample it. A
/// profiler's own processor time holds its start, which is slow in an emulated guest.
fn surely_sampled(turn: &Turn) -> Duration {
    let free = turn.elapsed.saturating_sub(turn.profiler_time);
    turn.clocks
        .unstalled_time()
        .min(free)
        .min(turn.asked.unwrap_or_default())
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            samples,
            hertz,
            at_most,
            ..
        } = self;
        let most = at_most.samples;
        let seconds = at_most.time.as_secs_f64();
        match &self.at_least {
            _ if *samples > most => write!(
                f,
                "{samples} samples are too many: {seconds:.1} s at {hertz} Hz give at most {most}"
            ),
            Some(least) if *samples < least.samples => write!(
                f,
                "{samples} samples are too few: {:.1} s at {hertz} Hz give at least {}",
                least.time.as_secs_f64(),
                least.samples
            ),
            Some(least) => write!(
                f,
                "{samples} samples fit {seconds:.1} s at {hertz} Hz, which give {} to {most}",
                least.samples
            ),
            None => write!(
                f,
                "{samples} samples are not too many: {seconds:.1} s at {hertz} Hz give at most {most}"
            ),
        }
    }
}
