//! Compares the frames of a sample with those of the interpreter's own backtrace.

use std::path::Path;

use stackproof_profiler::{Frame, Runtime};

/// What a sample's frames are held to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub runtime: Runtime,
    /// Not where the thread moves on, and not under a JIT, which does not keep the line.
    pub innermost_line: bool,
}

impl Rules {
    pub(super) fn first_difference(self, truth: &[Frame], seen: &[Frame]) -> Option<usize> {
        let agree = |at: usize| {
            let (expected, frame) = truth.get(at).zip(seen.get(at))?;
            // Ruby's backtrace gives a C function the location of its caller.
            let caller = at.checked_sub(1).map(|outer| &truth[outer]);
            let may_be_c = caller.is_some_and(|caller| {
                (&caller.file, caller.line) == (&expected.file, expected.line)
            });
            let by_name = self.runtime == Runtime::Ruby
                && is_name_only(frame)
                && (expected.is_internal() || may_be_c);
            let any_line = !self.innermost_line && at + 1 == seen.len();
            let same_place =
                expected.file == frame.file && (any_line || expected.line == frame.line);
            Some(expected.function == frame.function && (by_name || same_place))
        };
        (0..truth.len().max(seen.len())).find(|&at| agree(at) != Some(true))
    }

    /// Whether `seen` is `path`, or the outer part of it.
    pub(super) fn is_on(self, path: &[Frame], seen: &[Frame]) -> bool {
        path.get(..seen.len())
            .is_some_and(|outer| self.first_difference(outer, seen).is_none())
    }
}

fn is_name_only(frame: &Frame) -> bool {
    frame.file.is_none() || frame.is_internal()
}

/// A frame for a golden. It has no folder, and a line only in the workload's own file, so
/// that editing a library moves no golden.
pub(super) fn golden_frame(frame: &Frame, workload: &Path) -> String {
    let Some(file) = frame.file.as_deref().filter(|_| !is_name_only(frame)) else {
        return frame.function.clone();
    };
    let name = file.rsplit_once('/').map_or(file, |(_, name)| name);
    if Path::new(file) == workload {
        format!("{} ({name}:{})", frame.function, frame.line)
    } else {
        format!("{} ({name})", frame.function)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(function: &str, file: &str, line: u32) -> Frame {
        Frame {
            function: function.into(),
            file: Some(file.into()),
            line,
        }
    }

    #[test]
    fn a_name_alone_stands_only_for_a_c_or_internal_frame_of_ruby() {
        let differs = |runtime, truth, seen| {
            Rules {
                runtime,
                innermost_line: true,
            }
            .first_difference(
                &[at("main", "a.rb", 3), truth],
                &[at("main", "a.rb", 3), seen],
            )
        };
        let internal = |line| at("each", "<internal:array>", line);
        assert_eq!(
            differs(Runtime::Ruby, at("each", "a.rb", 3), Frame::named("each")),
            None
        );
        assert_eq!(
            differs(Runtime::Ruby, at("each", "a.rb", 3), internal(7)),
            None
        );
        assert_eq!(
            differs(Runtime::Ruby, internal(9), Frame::named("each")),
            None
        );
        assert_eq!(
            differs(Runtime::Ruby, at("each", "a.rb", 3), Frame::named("map")),
            Some(1)
        );
        assert_eq!(
            differs(Runtime::Ruby, at("each", "a.rb", 4), Frame::named("each")),
            Some(1)
        );
        assert_eq!(
            differs(Runtime::Ruby, at("each", "b.rb", 3), internal(7)),
            Some(1)
        );
        assert_eq!(
            differs(
                Runtime::Cpython,
                at("each", "a.rb", 3),
                Frame::named("each")
            ),
            Some(1)
        );
    }

    #[test]
    fn a_golden_has_lines_only_for_the_workload() {
        let show = |frame| golden_frame(&frame, Path::new("/stackproof/chain.rb"));
        assert_eq!(
            show(at("weigh", "/stackproof/chain.rb", 15)),
            "weigh (chain.rb:15)"
        );
        assert_eq!(
            show(at("park", "/stackproof/stackproof.rb", 59)),
            "park (stackproof.rb)"
        );
        assert_eq!(show(at("times", "<internal:numeric>", 237)), "times");
        assert_eq!(show(Frame::named("sort_by")), "sort_by");
    }
}
