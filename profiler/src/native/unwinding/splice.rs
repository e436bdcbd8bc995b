//! Puts an interpreter's frames where its eval loop ran them.

use std::{mem, ops::Range};

use super::unwinder::{NativeFrame, Unwound};
use crate::{
    Frame,
    native::recording::{Interpreted, Recording, Sample},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mixed {
    Interpreted(Frame),
    Native(NativeFrame),
}

/// This mark follows the interpreter's frames whose call of the eval loop was not unwound.
const LOST: &str = "[native frames lost]";

impl Recording {
    /// Like [`splice`], and right for a tail-calling interpreter too.
    pub fn splice(&self, mut unwound: Unwound, sample: &Sample) -> Vec<Mixed> {
        let is_in = |parts: &[Range<u64>], frame: &NativeFrame| {
            parts.iter().any(|part| part.contains(&frame.address))
        };
        // A handler and the loop's function that called it are one entry to the loop.
        unwound.frames.dedup_by(|caller, callee| {
            let is_one_entry = is_in(&self.handlers, callee) && is_in(&self.eval_loop, caller);
            if is_one_entry {
                mem::swap(caller, callee);
            }
            is_one_entry
        });
        splice(unwound, &sample.interpreted, &self.eval_loop)
    }
}

/// Merges the two stacks, outermost first. Each native frame of the eval loop is replaced by the
/// interpreter's frames that it runs.
pub fn splice(unwound: Unwound, interpreted: &Interpreted, eval_loop: &[Range<u64>]) -> Vec<Mixed> {
    let is_loop = |frame: &NativeFrame| eval_loop.iter().any(|part| part.contains(&frame.address));
    let ends = interpreted
        .calls
        .iter()
        .skip(1)
        .copied()
        .chain([interpreted.frames.len()]);
    let runs = interpreted
        .calls
        .iter()
        .zip(ends)
        .map(|(&start, end)| interpreted.frames.get(start..end).unwrap_or_default());
    let mut runs = runs.map(|run| run.iter().cloned().map(Mixed::Interpreted));
    let mut mixed = Vec::new();

    // A whole stack has more runs than loops only as a loop is entered or left, and then at its
    // inner end.
    let loops = unwound.frames.iter().filter(|frame| is_loop(frame)).count();
    if !unwound.is_whole && interpreted.calls.len() > loops {
        mixed.extend(
            runs.by_ref()
                .take(interpreted.calls.len() - loops)
                .flatten(),
        );
        mixed.push(Mixed::Interpreted(Frame::named(LOST)));
    }
    for frame in unwound.frames.into_iter().rev() {
        if is_loop(&frame)
            && let Some(run) = runs.next()
        {
            mixed.extend(run);
        } else {
            mixed.push(Mixed::Native(frame));
        }
    }
    mixed.extend(runs.flatten());
    mixed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::place::Place;

    /// `native` is outermost first. `E` is in the eval loop's hot part and `C` in its cold one. The
    /// first call of the loop runs `a b`, and the second `c`.
    fn spliced(native: &str, is_whole: bool) -> String {
        let frame = |name: &str| NativeFrame {
            address: "EC".find(name).map_or(99, |part| 10 * part as u64),
            module: None,
            function: name.into(),
        };
        let unwound = Unwound {
            frames: native.rsplit(' ').map(frame).collect(),
            is_whole,
            place: Place::Native,
        };
        let interpreted = Interpreted {
            frames: ["a", "b", "c"].map(Frame::named).into(),
            calls: vec![0, 2],
        };
        let names = splice(unwound, &interpreted, &[0..1, 10..11])
            .into_iter()
            .map(|frame| match frame {
                Mixed::Interpreted(Frame { function, .. })
                | Mixed::Native(NativeFrame { function, .. }) => function,
            });
        names.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_loop_takes_its_own_frames() {
        assert_eq!(spliced("main C sort E add", true), "main a b sort c add");
        assert_eq!(
            spliced("main E sort E call E", true),
            "main a b sort c call E"
        );
        assert_eq!(spliced("main E sort", true), "main a b sort c");
        assert_eq!(
            spliced("sort E add", false),
            "a b [native frames lost] sort c add"
        );
    }
}
