//! Checks that the innermost line of a churning sample is one of its function's.

use std::collections::{BTreeMap, BTreeSet};

use stackproof_guest::FunctionLines;
use stackproof_profiler::Frame;

use super::{
    check::SampleCounts,
    fault::Fault,
    graded::{Grade, Graded},
    rules::{Rules, exceeds},
};

/// Gives how the samples that are on a path fared. `under_jit` lets a sample have no line.
pub(super) fn check_lines(
    rules: Rules<'_>,
    functions: &[FunctionLines],
    under_jit: bool,
    graded: &[Graded<'_>],
) -> (SampleCounts, Result<(), Fault>) {
    let mut lines_of = BTreeMap::<_, BTreeSet<i32>>::new();
    for FunctionLines {
        function,
        file,
        lines,
    } in functions
    {
        let frame = Frame {
            function: function.clone(),
            file: Some(file.clone()),
            line: 0,
        };
        let Frame { function, file, .. } = rules.reduce_frame(&frame);
        lines_of.entry((function, file)).or_default().extend(lines);
    }

    let mut counts = SampleCounts::default();
    let mut wrong = BTreeMap::<&Frame, u64>::new();
    for graded in graded.iter().filter(|graded| graded.grade == Grade::Right) {
        // Marks and built-in methods have no line, so the frame that counts is the next outwards.
        let mut frames = graded.frames.iter().rev();
        let Some(frame) = frames.find(|frame| !rules.frames.is_built_in(frame)) else {
            continue;
        };
        // A profiler may give a C function its caller's place, which the path has already judged.
        let Some(lines) = lines_of.get(&(frame.function.clone(), frame.file.clone())) else {
            continue;
        };
        if lines.contains(&frame.line) || under_jit && frame.line == 0 {
            counts.right += graded.sample.count;
        } else {
            counts.wrong += graded.sample.count;
            *wrong.entry(frame).or_default() += graded.sample.count;
        }
    }
    let outcome = match wrong.into_iter().max_by_key(|&(_, samples)| samples) {
        Some((example, _))
            if exceeds(
                counts.wrong,
                counts.with_frames(),
                rules.thresholds.max_stray_percent,
            ) =>
        {
            Err(Fault::ForeignLine {
                wrong: counts.wrong,
                of: counts.with_frames(),
                example: example.clone().into(),
            })
        }
        _ => Ok(()),
    };
    (counts, outcome)
}
