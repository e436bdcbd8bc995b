//! How a subject's stacks differ by design from an interpreter's backtrace.

use serde::{Deserialize, Serialize};
use stackproof_guest::{Language, Mode, Truth};
use stackproof_profiler::Frame;
use wildmatch::WildMatch;

use super::formats::{KERNEL_FILE, NATIVE_FILE, NO_FILE};
use crate::judge::{Clock, NativeFrame, Precision, Sample, Thresholds};

/// rbspy ends the name of a C function with this, and gives it a file that is not its own.
const C_FUNCTION: &str = " [c function]";
/// It also shows the blocks that are written in C, which a backtrace leaves out.
const C_BLOCK: &str = "(unknown) [c function]";
/// A frame in a file with one of these endings is of machine code.
const NATIVE_ENDINGS: [&str; 9] = ["so", "c", "h", "inc", "def", "cc", "cpp", "rs", "S"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Conventions {
    pub mode: Mode,
    /// Whether each of its runs gives one snapshot.
    pub repeats: bool,
    pub lacks: Vec<Lack>,
    /// Whether it claims the native frames among the interpreter's.
    pub native_frames: bool,
    /// Globs of the frames that are left out of its samples and of the truth alike.
    pub ignore_frames: Vec<String>,
    /// How many of the innermost frames the subject keeps, if not all.
    pub max_frames: Option<usize>,
    pub clock: Clock,
}

/// Something that a subject is not expected to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Lack {
    Lines,
    CFrames,
    ThreadNames,
    BlockLabels,
    /// It samples only a process's main thread.
    Threads,
    /// It samples only the process that it was launched with.
    Children,
}

impl Lack {
    const fn in_words(self) -> &'static str {
        match self {
            Self::Lines => "lines are not judged",
            Self::CFrames => "a method that is written in C may have no frame",
            Self::ThreadNames => "threads' names are not judged",
            Self::BlockLabels => {
                "a block may bear its method's name, with no label; one that is written in C is left out"
            }
            Self::Threads => "only the main thread is judged",
            Self::Children => "only the first process is judged",
        }
    }
}

impl Conventions {
    fn has(&self, claim: Lack) -> bool {
        !self.lacks.contains(&claim)
    }

    pub fn precision(&self) -> Precision {
        Precision {
            exact_names: false,
            block_labels: self.has(Lack::BlockLabels),
            lines: self.has(Lack::Lines),
            c_frames: self.has(Lack::CFrames),
            native_frames: self.native_frames,
            thread_names: self.has(Lack::ThreadNames) && self.has(Lack::Threads),
            marks: false,
            places: false,
            max_frames: self.max_frames.unwrap_or(usize::MAX),
            clock: self.clock,
        }
    }

    pub fn thresholds(&self) -> Thresholds {
        if self.repeats {
            Thresholds::REPEATED
        } else {
            Thresholds::FOR_A_SET_TIME
        }
    }

    /// Each convention as a report lists it.
    pub fn in_words(&self, language: &Language) -> Vec<String> {
        let mut lines = vec!["a name is compared without its class, and a file without its folder"];
        if language.frames.shows_c_functions {
            lines.push("a built-in method is compared by its name alone");
        }
        if language.ending.is_some() && self.native_frames {
            lines.push("native frames are judged only where a workload crosses its own C");
        } else if language.ending.is_some() {
            lines.push("native and kernel frames are left aside");
        }
        lines.extend(self.lacks.iter().map(|lack| lack.in_words()));
        if self.repeats {
            lines.push("it takes one snapshot at a time, too few for weights");
        }
        if self.mode == Mode::Launch {
            lines.push(
                "it is launched with the workload: if it runs inside, it reads the same backtrace \
                 as the truth does, so its weights are the stronger evidence",
            );
        }
        let ignored = self.ignore_frames.iter();
        let ignored = ignored.map(|glob| format!("frames that match `{glob}` are ignored"));
        lines.into_iter().map(String::from).chain(ignored).collect()
    }

    /// A glob is held against `name (file:line)`, with and without the file's folder.
    pub fn ignores(&self, frame: &Frame) -> bool {
        self.ignore_frames.iter().any(|glob| {
            let short = Frame {
                file: frame.file.as_deref().map(|file| base_name(file).into()),
                ..frame.clone()
            };
            let glob = WildMatch::new(glob);
            glob.matches(&frame.to_string()) || glob.matches(&short.to_string())
        })
    }

    /// Gives C functions the form that they have in our own profiler's samples, a name alone, and
    /// sets native frames apart from the interpreter's.
    pub fn normalise(&self, sample: &mut Sample, language: &Language) {
        for mut frame in std::mem::take(&mut sample.stack.frames) {
            let file = frame.file.as_deref();
            if frame.function == C_BLOCK || file == Some(KERNEL_FILE) || self.ignores(&frame) {
                continue;
            }
            if let Some(name) = frame.function.strip_suffix(C_FUNCTION) {
                frame = Frame::named(name);
            } else if self.is_native(&frame, language) {
                sample.native.push(NativeFrame {
                    depth: sample.stack.frames.len(),
                    function: frame.function,
                });
                continue;
            } else if file == Some(NO_FILE) || file == Some(NATIVE_FILE) {
                frame = Frame::named(frame.function);
            }
            sample.stack.frames.push(frame);
        }
        if language.frames.shows_c_functions && !self.has(Lack::BlockLabels) {
            sample.stack.frames = without_c_blocks(&sample.stack.frames);
        }
    }

    /// A compiled language has no frames but native ones, so none is set apart.
    fn is_native(&self, frame: &Frame, language: &Language) -> bool {
        let Some(own_ending) = &language.ending else {
            return false;
        };
        let Some(file) = frame.file.as_deref().map(base_name) else {
            return self.native_frames && !language.frames.shows_c_functions;
        };
        let ending = file.rsplit_once('.').map_or("", |(_, ending)| ending);
        let is_interpreter = language.known_as.iter().any(|name| file.starts_with(name));
        let is_machine_code =
            NATIVE_ENDINGS.contains(&ending) || file.contains(".so.") || is_interpreter;
        file == NATIVE_FILE || ending != own_ending && is_machine_code
    }

    /// The part of a workload's truth that the subject claims to tell.
    pub fn claimed(&self, truth: &Truth) -> Truth {
        let mut truth = truth.clone();
        let first_pid = truth.pids().first().copied();
        truth.threads.retain(|thread| {
            (self.has(Lack::Threads) || thread.tid == Some(thread.pid))
                && (self.has(Lack::Children) || Some(thread.pid) == first_pid)
        });
        if let Some(thread) = truth.threads.first() {
            for crossing in &mut truth.crossings {
                let outside = thread.frames.iter().take(crossing.depth);
                crossing.depth = outside.filter(|frame| !self.ignores(frame)).count();
            }
        }
        for thread in &mut truth.threads {
            thread.frames.retain(|frame| !self.ignores(frame));
        }
        let Some(calls) = &mut truth.calls else {
            return truth;
        };
        for path in &mut calls.paths {
            path.frames.retain(|frame| !self.ignores(frame));
        }
        if !self.has(Lack::Threads) {
            let root = truth
                .threads
                .first()
                .and_then(|thread| thread.frames.first());
            let on_main = calls.paths.iter().filter(|path| {
                path.frames.first().map(|frame| &frame.function)
                    == root.map(|frame| &frame.function)
            });
            calls
                .leaves
                .retain(|leaf| on_main.clone().any(|path| path.shows(leaf)));
        }
        if self.repeats {
            calls.leaves.clear();
            calls.shares = None;
        }
        truth
    }
}

/// With no label, a block that is written in C shows as the method that made it. It is known by its
/// place: `sort_by` comes again inside the `each` that it called, and `next` starts a fiber.
fn without_c_blocks(frames: &[Frame]) -> Vec<Frame> {
    let is_c_block = |depth: usize| {
        let frame = &frames[depth];
        let callers = frames[..depth].iter().rev();
        let c_callers = callers.take_while(|caller| caller.file.is_none());
        let starts_a_fiber = depth == 0 && frames.len() > 1 && frame.file.is_none();
        starts_a_fiber || c_callers.skip(1).any(|caller| caller == frame)
    };
    let depths = (0..frames.len()).filter(|&depth| !is_c_block(depth));
    depths.map(|depth| frames[depth].clone()).collect()
}

fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_block_that_is_written_in_c_is_left_out() {
        // A name in capitals stands for a method that is written in Ruby.
        let frame = |name: &str| Frame {
            file: name.starts_with(char::is_uppercase).then(|| "a.rb".into()),
            ..Frame::named(name)
        };
        let stack = |names: &str| Vec::from_iter(names.split(' ').map(frame));
        for (seen, kept) in [
            ("Main sort_by each sort_by Weigh", "Main sort_by each Weigh"),
            ("next each Produce", "each Produce"),
            ("Main each Outer each Inner", "Main each Outer each Inner"),
            ("Main hash hash", "Main hash hash"),
        ] {
            assert_eq!(without_c_blocks(&stack(seen)), stack(kept));
        }
    }
}
