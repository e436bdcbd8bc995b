//! The calls that a tracer saw in a program, and whether a stack is a chain of them.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use stackproof_guest::ProgramRun;
use stackproof_profiler::Frame;

use crate::judge::rules::Rules;

/// The traced calls, reduced to what a profiler claims to tell. A function is a frame with no line.
pub(super) struct CallGraph<'a> {
    rules: Rules<'a>,
    /// The functions that were called from each frame. Those under `None` are the roots.
    callees: HashMap<Option<Frame>, HashSet<Frame>>,
    /// The functions that a thread or a fiber starts with, where that start is written in C.
    called_by_c_roots: HashSet<Frame>,
}

/// Where a stack stops being a chain of traced calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Break {
    /// The outermost frame has no caller.
    pub caller: Option<Frame>,
    pub callee: Frame,
}

/// What the tracer's backtrace may have shown where a sample has a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Position {
    /// Nothing yet: the next frame has to be a root.
    Outside,
    At(Frame),
    /// A function in C with no caller. A backtrace gives it a place that no sample can know.
    InCRoot,
    /// Outer frames are missing, so any function may come next.
    Anywhere,
}

impl<'a> CallGraph<'a> {
    /// Gives `None` if a call names a frame that the run does not have.
    pub fn of(rules: Rules<'a>, run: &ProgramRun) -> Option<Self> {
        let frame = |index: u32| Some(rules.reduce_frame(run.frames.get(index as usize)?));
        let mut callees = HashMap::<_, HashSet<_>>::new();
        for call in &run.calls {
            let caller = match call.caller {
                Some(index) => Some(frame(index)?),
                None => None,
            };
            callees
                .entry(caller)
                .or_default()
                .insert(frame(call.callee)?);
        }
        let roots = callees.get(&None).into_iter().flatten();
        let c_roots: HashSet<_> = roots
            .filter(|root| root.file.is_none())
            .map(|root| &root.function)
            .collect();
        let is_c_root = |caller: &Frame| caller.line == 0 && c_roots.contains(&caller.function);
        let called_by_c_roots = callees
            .iter()
            .filter(|(caller, _)| caller.as_ref().is_some_and(is_c_root))
            .flat_map(|(_, called)| called.iter().cloned())
            .collect();
        Some(Self {
            rules,
            callees,
            called_by_c_roots,
        })
    }

    /// `frames` are reduced, and start with the outermost that was kept. The innermost line is free.
    pub fn first_break(&self, frames: &[Frame], is_cut: bool) -> Option<Break> {
        let mut positions = vec![if is_cut {
            Position::Anywhere
        } else {
            Position::Outside
        }];
        for (index, frame) in self.rules.frames.traceable(frames).iter().enumerate() {
            if !self.rules.precision.c_frames {
                self.add_unshown_c_frames(&mut positions);
            }
            let mut next = Vec::new();
            for position in positions.iter().flat_map(|from| self.step(from, frame)) {
                add(&mut next, position);
            }
            if next.is_empty() {
                return Some(Break {
                    caller: frames[..index].last().cloned(),
                    callee: frame.clone(),
                });
            }
            positions = next;
        }
        None
    }

    /// Where a sample can be once `frame` has been called from `from`. A backtrace gives a built-in
    /// function the place of its caller, or in some releases a place of its own.
    fn step(&self, from: &Position, frame: &Frame) -> Vec<Position> {
        let was_called = |file: &Option<String>| {
            let function = Frame {
                file: file.clone(),
                ..Frame::named(&frame.function)
            };
            self.callees_at(from)
                .is_none_or(|callees| callees.contains(&function))
        };
        let mut positions = Vec::new();
        let has_own_place = frame.file.is_some() || self.rules.frames.shows_built_ins;
        if has_own_place && was_called(&frame.file) {
            positions.push(Position::At(frame.clone()));
        }
        if frame.file.is_none() && !self.rules.precision.exact_names {
            let namesakes = self
                .built_in_callees(from)
                .filter(|callee| callee.file.is_some() && callee.function == frame.function);
            positions.extend(namesakes.cloned().map(Position::At));
        }
        if self.rules.frames.shows_c_functions && self.rules.frames.is_built_in(frame) {
            match from {
                Position::At(caller) if was_called(&None) || was_called(&caller.file) => {
                    positions.push(at_place_of(caller, &frame.function));
                    // A backtrace that is cut off before the caller shows the function's own place.
                    if frame.file.is_some() {
                        positions.push(Position::At(frame.clone()));
                    }
                }
                Position::Outside | Position::InCRoot if was_called(&None) => {
                    positions.push(Position::InCRoot);
                }
                Position::Anywhere => positions.push(Position::Anywhere),
                _ => {}
            }
        }
        positions
    }

    /// Gives `None` where any function may have been called.
    fn callees_at(&self, position: &Position) -> Option<&HashSet<Frame>> {
        static NONE: LazyLock<HashSet<Frame>> = LazyLock::new(HashSet::new);
        match position {
            Position::Outside => Some(self.callees.get(&None).unwrap_or(&NONE)),
            Position::At(caller) => Some(self.callees.get(&Some(caller.clone())).unwrap_or(&NONE)),
            Position::InCRoot => Some(&self.called_by_c_roots),
            Position::Anywhere => None,
        }
    }

    fn built_in_callees(&self, position: &Position) -> impl Iterator<Item = &Frame> {
        let callees = self.callees_at(position).into_iter().flatten();
        callees.filter(|callee| self.rules.frames.is_built_in(callee))
    }

    /// For a profiler that leaves out built-in functions, adds where a run of those can have led.
    fn add_unshown_c_frames(&self, positions: &mut Vec<Position>) {
        let mut index = 0;
        while let Some(from) = positions.get(index).cloned() {
            for callee in self.built_in_callees(&from) {
                for position in self.step(&from, callee) {
                    add(positions, position);
                }
            }
            index += 1;
        }
    }
}

fn at_place_of(caller: &Frame, function: &str) -> Position {
    Position::At(Frame {
        function: function.into(),
        ..caller.clone()
    })
}

fn add(positions: &mut Vec<Position>, position: Position) {
    if !positions.contains(&position) {
        positions.push(position);
    }
}
