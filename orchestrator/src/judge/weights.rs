//! Holds each function's share of the samples against its share of the workload's own CPU clock.

use std::{collections::BTreeMap, fmt};

use stackproof_guest::{Clocks, REST};

use super::{
    check::Share,
    graded::{Grade, Graded, count},
    rules::Rules,
};

/// Chance takes a right profiler this many standard deviations off less than once in 100,000 times.
const DEVIATIONS: f64 = 4.5;
/// A turn starts and ends within a round of the workload, and reading a clock takes time too.
const SLACK: f64 = 0.02;

/// What the samples of a workload with clocks come to.
#[derive(Debug)]
pub(super) struct Weights {
    samples: u64,
    pub shares: Vec<Share>,
}

impl Weights {
    /// A sample counts for the innermost of its functions that the workload clocks.
    pub fn of(rules: Rules<'_>, clocks: &Clocks, graded: &[Graded<'_>]) -> Self {
        let names = clocks.0.keys();
        let clocked =
            BTreeMap::from_iter(names.map(|name| (rules.reduce_name(name), name.as_str())));
        let samples = count(graded).with_frames();
        let mut seen = BTreeMap::<&str, u64>::new();
        for graded in graded.iter().filter(|graded| graded.grade != Grade::Lost) {
            let mut frames = graded.frames.iter().rev();
            let owner = frames.find_map(|frame| clocked.get(&frame.function).copied());
            *seen.entry(owner.unwrap_or(REST)).or_default() += graded.sample.count;
        }
        let all = samples.max(1) as f64;
        let share = |function: &String| {
            let expected = clocks.share(function);
            let variance = expected * (1.0 - expected) / all + clocks.stall_variance(function);
            Share {
                function: function.clone(),
                expected,
                seen: seen.get(function.as_str()).copied().unwrap_or(0) as f64 / all,
                tolerance: DEVIATIONS * variance.sqrt() + SLACK,
            }
        };
        Self {
            samples,
            shares: clocks.0.keys().map(share).collect(),
        }
    }

    pub fn are_right(&self) -> bool {
        self.wrong().next().is_none()
    }

    fn wrong(&self) -> impl Iterator<Item = &Share> {
        self.shares
            .iter()
            .filter(|share| error_of(share) > share.tolerance)
    }
}

/// The rest may have too many samples, but not too few. Its time is a remainder, which also holds
/// the waits of an emulated processor for its clock, and no timer fires in those.
fn error_of(share: &Share) -> f64 {
    let excess = share.seen - share.expected;
    if share.function == REST {
        excess.max(0.0)
    } else {
        excess.abs()
    }
}

impl fmt::Display for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        if self.are_right() {
            let widest = self
                .shares
                .iter()
                .map(|share| share.tolerance)
                .fold(0.0, f64::max);
            let errors = self.shares.iter().map(error_of);
            return write!(
                f,
                "{} samples give each share to within {:.1} points, and up to {:.1} are allowed",
                self.samples,
                100.0 * errors.fold(0.0, f64::max),
                100.0 * widest
            );
        }
        write!(
            f,
            "{} samples are shared otherwise than the processor time",
            self.samples
        )?;
        for Share {
            function,
            expected,
            seen,
            tolerance,
        } in self.wrong()
        {
            write!(
                f,
                "\n{function} has {} of the samples and {} of the time, give or take {:.1} points",
                percent(*seen),
                percent(*expected),
                100.0 * tolerance
            )?;
        }
        Ok(())
    }
}
