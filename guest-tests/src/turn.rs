//! A profiler's turn on a workload: the rate that was asked for, and the time that passed by
//! clocks that the profiler has no part in.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

/// Under this name a workload clocks the time that belongs to none of its named functions.
pub const REST: &str = "[rest]";

/// A turn tells too little of weights if stalls can have moved a share by more than this, as one
/// standard deviation.
const MAX_STALL_DEVIATION: f64 = 0.04;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The rate that the profiler was asked for, if its command takes one.
    pub hertz: Option<u32>,
    /// How long it was asked to sample, if its command takes that or the agent stops it.
    pub asked: Option<Duration>,
    /// The wall time from the profiler's start to its end.
    pub elapsed: Duration,
    /// The further time for which a profiler saw the workload start and end.
    #[serde(default)]
    pub unsteady: Duration,
    /// The processor time that another profiler's own processes took.
    pub profiler_time: Duration,
    /// How many threads the sampled processes had.
    pub threads: u64,
    /// What the workload's own clocks gained, if it keeps any.
    pub clocks: Clocks,
}

/// The processor time of each of a workload's functions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clocks(pub BTreeMap<String, Stretches>);

/// The runs of one function, each of which does the same work. Times are in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretches {
    pub count: u64,
    pub total: u64,
    /// The sum of each stretch's time squared.
    pub squares: u64,
    /// The shortest stretch that the workload has ever had.
    pub shortest: u64,
}

impl Clocks {
    /// What these clocks have gained since an earlier reading.
    pub fn since(&self, earlier: &Self) -> Self {
        let gains = self.0.iter().map(|(function, now)| {
            let then = earlier.0.get(function).copied().unwrap_or_default();
            let gained = Stretches {
                count: now.count.saturating_sub(then.count),
                total: now.total.saturating_sub(then.total),
                squares: now.squares.saturating_sub(then.squares),
                shortest: now.shortest,
            };
            (function.clone(), gained)
        });
        Self(gains.collect())
    }

    /// A function's part of all the clocked time, from 0 to 1.
    pub fn share(&self, function: &str) -> f64 {
        self.0
            .get(function)
            .map_or(0.0, |stretches| stretches.total as f64)
            / self.total()
    }

    /// While a host keeps a guest waiting, the guest's processor clocks run on and its timers do
    /// not fire. Such stalls show as stretches that take unevenly long. This gives the variance
    /// that they add to a function's share.
    pub fn stall_variance(&self, function: &str) -> f64 {
        let share = self.share(function);
        let parts = self.0.iter().map(|(name, stretches)| {
            let effect = if name == function { 1.0 - share } else { share };
            effect.powi(2) * stretches.unevenness()
        });
        parts.sum::<f64>() / self.total().powi(2)
    }

    pub fn have_stalled(&self) -> bool {
        let mut functions = self.0.keys();
        functions.any(|function| self.stall_variance(function).sqrt() > MAX_STALL_DEVIATION)
    }

    /// How long the same work takes with no stall, which is the least that the workload has run.
    pub fn unstalled_time(&self) -> Duration {
        let times = self
            .0
            .values()
            .map(|stretches| stretches.count.saturating_mul(stretches.shortest));
        Duration::from_micros(times.fold(0, u64::saturating_add))
    }

    fn total(&self) -> f64 {
        let totals = self.0.values().map(|stretches| stretches.total as f64);
        totals.sum::<f64>().max(1.0)
    }
}

impl Stretches {
    /// The sum of the squared distances of the stretches from their mean.
    fn unevenness(&self) -> f64 {
        let if_even = (self.total as f64).powi(2) / self.count.max(1) as f64;
        (self.squares as f64 - if_even).max(0.0)
    }
}
