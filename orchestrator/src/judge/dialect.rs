//! Brings another profiler's frames and the truth's to one form, so that no convention counts against it.

use stackproof_profiler::{Frame, Runtime};

use super::frames::Rules;
use crate::matrix::{Lack, Profiler};

#[derive(Clone, Copy)]
pub(super) struct Dialect<'a> {
    pub runtime: Runtime,
    pub profiler: &'a Profiler,
}

impl Dialect<'_> {
    pub(super) fn lacks(self, what: Lack) -> bool {
        self.profiler.lacks.contains(&what)
    }

    /// With no class in a name, no folder in a file, and no line if the profiler gives none.
    pub(super) fn plain(self, frames: &[Frame]) -> Vec<Frame> {
        let plain = |Frame {
                         function,
                         file,
                         line,
                     }: &Frame| {
            let c_function = function.strip_suffix(" [c function]");
            let file = file
                .as_deref()
                .filter(|_| c_function.is_none())
                .and_then(|file| file.rsplit('/').next());
            let line = if self.lacks(Lack::Lines) || file.is_none() {
                0
            } else {
                *line
            };
            Frame {
                function: self.unqualified(c_function.unwrap_or(function)),
                file: file.map(String::from),
                line,
            }
        };
        // rbspy shows the frames of blocks that are written in C, which a backtrace leaves out.
        frames
            .iter()
            .filter(|frame| frame.function != "(unknown) [c function]")
            .map(plain)
            .collect()
    }

    /// `Shelf.arrange.<locals>.<lambda>` is `<lambda>`, and `block in Shelf#arrange` is `block in arrange`.
    fn unqualified(self, name: &str) -> String {
        let nesting = name
            .rfind(" in ")
            .filter(|_| self.runtime == Runtime::Ruby)
            .map_or(0, |at| at + " in ".len());
        let (nesting, label) = name.split_at(nesting);
        format!(
            "{nesting}{}",
            label
                .rsplit(['.', '#'])
                .next()
                .filter(|last| !last.is_empty())
                .unwrap_or(label)
        )
    }

    /// Whether `seen` is the whole of `truth`, or with `outer_part`, as much of it as it has frames.
    pub(super) fn agrees(self, truth: &[Frame], seen: &[Frame], outer_part: bool) -> bool {
        let rules = Rules {
            runtime: self.runtime,
            innermost_line: !outer_part,
        };
        let kept;
        let truth = if self.lacks(Lack::CFrames) && self.runtime == Runtime::Ruby {
            kept = without_c_frames(truth, seen);
            &kept
        } else {
            truth
        };
        let inner = &truth[truth
            .len()
            .saturating_sub(self.profiler.max_frames.unwrap_or(usize::MAX))..];
        if outer_part {
            rules.is_on(truth, seen)
        } else {
            rules.first_difference(inner, seen).is_none()
        }
    }
}

/// A backtrace gives a C function its caller's place, as it does a block on the caller's line. So such
/// a frame is dropped only if the profiler does not show it.
fn without_c_frames(truth: &[Frame], seen: &[Frame]) -> Vec<Frame> {
    let mut kept = Vec::new();
    for (at, frame) in truth.iter().enumerate() {
        let as_caller = at.checked_sub(1).is_some_and(|outer| {
            (&truth[outer].file, truth[outer].line) == (&frame.file, frame.line)
        });
        let may_be_c = as_caller || frame.file.is_none() || frame.is_internal();
        if !may_be_c
            || seen
                .get(kept.len())
                .is_some_and(|shown| shown.function == frame.function)
        {
            kept.push(frame.clone());
        }
    }
    kept
}
