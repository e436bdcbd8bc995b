//! Holds another profiler's native frames against the C that a mixed workload knows it has crossed.

use stackproof_guest::Crossing;

use super::{
    check::SampleCounts,
    fault::Fault,
    graded::{Grade, Graded},
    sample::Sample,
};

/// Each right sample has to show the workload's own C functions, in their order and in their place
/// among the interpreter's frames. Nothing knows the interpreter's own C, so that is free.
pub(super) fn check_crossings(
    crossings: &[Crossing],
    graded: &[Graded<'_>],
) -> (SampleCounts, Result<(), Fault>) {
    let mut counts = SampleCounts::default();
    let mut example = None;
    for Graded { sample, .. } in graded.iter().filter(|graded| graded.grade == Grade::Right) {
        match crossings.iter().find(|crossing| !shows(sample, crossing)) {
            None => counts.right += sample.count,
            Some(crossing) => {
                counts.wrong += sample.count;
                example.get_or_insert((*sample, crossing));
            }
        }
    }
    let fault = example.map(|(sample, crossing)| Fault::Uncrossed {
        wrong: counts.wrong,
        of: counts.with_frames(),
        crossing: crossing.clone(),
        seen: functions_at(sample, crossing.depth)
            .map(String::from)
            .collect(),
    });
    (counts, fault.map_or(Ok(()), Err))
}

fn shows(sample: &Sample, crossing: &Crossing) -> bool {
    let is_crossed = |function: &&str| crossing.functions.iter().any(|own| own == function);
    let seen = functions_at(sample, crossing.depth).filter(is_crossed);
    seen.eq(&crossing.functions)
}

fn functions_at(sample: &Sample, depth: usize) -> impl Iterator<Item = &str> {
    let frames = sample
        .native
        .iter()
        .filter(move |frame| frame.depth == depth);
    frames.map(|frame| frame.function.as_str())
}
