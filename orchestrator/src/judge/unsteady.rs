//! Sets aside the samples that a launched profiler took as the workload started and ended.
//!
//! Truth says nothing of those times, and such a profiler does not say when it took a sample. A
//! sample that is not right is put down to them only if it lies outside the workload's loop, and
//! only if all such samples together fit into the time that the agent measured.

use stackproof_guest::{Truth, Turn};
use stackproof_profiler::Frame;

use super::{
    churning::Churning,
    graded::{Grade, Graded, count},
    parked::Parked,
    rules::Rules,
    sample::Sample,
};

/// The functions of each language's library in which a workload stays while it is sampled.
const LOOPS: [&str; 2] = ["park", "churn"];
/// A profiler may space its samples at random.
const MARGIN: f64 = 1.25;

/// Gives the samples that are judged, and how many others there were.
pub(super) fn steady_samples(
    rules: Rules<'_>,
    truth: &Truth,
    samples: &[Sample],
    turn: &Turn,
) -> (Vec<Sample>, u64) {
    let graded = match &truth.calls {
        None => Parked::grade(rules, truth, samples).graded,
        Some(calls) => Churning::grade(rules, truth, calls, samples).graded,
    };
    let is_steady =
        |graded: &Graded<'_>| graded.grade == Grade::Right || is_in_loop(&graded.frames);
    let (steady, outside): (Vec<_>, Vec<_>) = graded.into_iter().partition(is_steady);
    let rate = match turn.hertz {
        Some(hertz) => f64::from(hertz) * turn.threads as f64,
        None => count(&steady).all() as f64 / turn.elapsed.as_secs_f64().max(1.0),
    };
    let outside = count(&outside).all();
    if outside as f64 > MARGIN * rate * turn.unsteady.as_secs_f64() {
        return (samples.into(), 0);
    }
    let steady = steady.into_iter().map(|graded| graded.sample.clone());
    (steady.collect(), outside)
}

/// A loop calls its own library only to get ready and to end.
fn is_in_loop(frames: &[Frame]) -> bool {
    let is_loop = |frame: &Frame| LOOPS.contains(&frame.function.as_str());
    frames.iter().position(is_loop).is_some_and(|at| {
        let callee = frames.get(at + 1);
        callee.is_none_or(|callee| callee.file != frames[at].file)
    })
}
