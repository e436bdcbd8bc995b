//! Holds the samples of parked threads against the interpreter's own backtraces.

use stackproof_guest::{Thread, Truth};
use stackproof_profiler::{Frame, Stack};

use super::{
    fault::Fault,
    graded::{Grade, Graded, Nearest, count, judged, most_frequent_wrong},
    rules::{InnermostLine, Rules, check_enough},
    sample::Sample,
};

/// A parked workload's samples, each assigned to its thread and graded.
pub(super) struct Parked<'a> {
    rules: Rules<'a>,
    threads: &'a [Thread],
    /// Each thread's backtrace, reduced to what the profiler claims to tell.
    backtraces: Vec<Vec<Frame>>,
    pub graded: Vec<Graded<'a>>,
}

impl<'a> Parked<'a> {
    pub fn grade(rules: Rules<'a>, truth: &'a Truth, samples: &'a [Sample]) -> Self {
        let threads = &truth.threads;
        let backtrace = |thread: &Thread| {
            rules.reduce(&Stack {
                frames: thread.frames.clone(),
                ..Stack::default()
            })
        };
        let mut parked = Self {
            rules,
            threads,
            backtraces: threads.iter().map(backtrace).collect(),

            graded: Vec::new(),
        };
        let taken = judged(truth, samples);
        parked.graded = taken
            .filter_map(|sample| parked.grade_one(sample))
            .collect();
        parked
    }

    /// Gives `None` for a sample of a thread that did not park.
    fn grade_one(&self, sample: &'a Sample) -> Option<Graded<'a>> {
        let candidates = self.possible_threads(sample);
        if candidates.is_empty() {
            return None;
        }
        let frames = self.rules.reduce(&sample.stack);
        let is_lost = sample.identity.is_none() && sample.stack.frames.is_empty();
        let is_right = |&thread: &usize| self.difference(thread, &frames).is_none();
        let thread = match candidates.as_slice() {
            &[only] => Some(only),
            _ if is_lost => None,
            // The identity is under test, so it only chooses among threads that the frames leave open.
            _ => candidates.iter().copied().max_by_key(|thread| {
                let has_identity = sample.identity == Some(self.threads[*thread].identity);
                (
                    is_right(thread),
                    self.shared_names(*thread, &frames),
                    has_identity,
                )
            }),
        };
        let grade = if is_lost {
            Grade::Lost
        } else if thread.as_ref().is_some_and(is_right) {
            Grade::Right
        } else {
            Grade::Wrong
        };
        let nearest = |thread| {
            Some(Nearest {
                differs_at: self.difference(thread, &frames)?.0,
                frames: self.backtraces[thread].clone(),
            })
        };
        Some(Graded {
            nearest: thread.filter(|_| grade == Grade::Wrong).and_then(nearest),
            sample,
            frames,
            thread,
            grade,
        })
    }

    /// The threads that a sample can be of, by the ids that the kernel gave it. A thread that moves
    /// between native threads can have given any sample that no other claims.
    fn possible_threads(&self, sample: &Sample) -> Vec<usize> {
        let with_tid = |tid: Option<u32>| -> Vec<usize> {
            let matches = |thread: &Thread| {
                is_of_process(thread, sample) && (sample.tid.is_none() || thread.tid == tid)
            };
            (0..self.threads.len())
                .filter(|&index| matches(&self.threads[index]))
                .collect()
        };
        let named = with_tid(sample.tid);
        if named.is_empty() {
            with_tid(None)
        } else {
            named
        }
    }

    fn shared_names(&self, thread: usize, frames: &[Frame]) -> usize {
        let pairs = self.backtraces[thread].iter().zip(frames);
        pairs
            .filter(|(expected, seen)| expected.function == seen.function)
            .count()
    }

    /// Where `frames` first differ from a thread's backtrace, and the frame that was expected there.
    fn difference(&self, thread: usize, frames: &[Frame]) -> Option<(usize, Option<Frame>)> {
        let expected = self.rules.expected(&self.backtraces[thread], frames);
        let line = if self.threads[thread].under_jit {
            InnermostLine::Free
        } else {
            InnermostLine::Compared
        };
        let index = self.rules.first_difference(&expected, frames, line)?;
        Some((index, expected.get(index).cloned()))
    }

    /// The samples of one thread. Threads that are parked alike share those that name no thread.
    pub fn of_thread(&self, index: usize) -> impl Iterator<Item = &Graded<'a>> + Clone {
        self.graded
            .iter()
            .filter(move |graded| match graded.thread {
                Some(owner) if graded.sample.tid.is_none() => {
                    let thread = &self.threads[index];
                    self.threads[owner].frames == thread.frames
                        && is_of_process(thread, graded.sample)
                }
                owner => owner == Some(index),
            })
    }

    /// Every sample has to equal its thread's backtrace, and there have to be enough of them.
    pub fn check_stacks(&self) -> Result<(), Fault> {
        self.check_frames_of_all()?;
        self.check_numbers()
    }

    pub fn check_frames_of_all(&self) -> Result<(), Fault> {
        self.for_each_thread(|index| self.check_frames(index))
    }

    /// Every sample has to have reached the thread state that the interpreter itself named.
    pub fn check_identities(&self) -> Result<(), Fault> {
        self.check_numbers()?;
        self.for_each_thread(|index| {
            let expected = self.threads[index].identity;
            let mut reached = self
                .of_thread(index)
                .filter_map(|graded| graded.sample.identity);
            // The profiler reports 0 for an identity that it cannot read.
            match reached.find(|&seen| seen != expected || seen == 0) {
                Some(seen) => Err(Fault::OtherIdentity { expected, seen }),
                None => Ok(()),
            }
        })
    }

    /// Every sample has to bear the name of a thread that has its backtrace.
    pub fn check_names(&self) -> Result<(), Fault> {
        for graded in &self.graded {
            let Some(thread) = graded.thread.map(|index| &self.threads[index]) else {
                continue;
            };
            if graded.grade == Grade::Lost {
                continue;
            }
            let Some(name) = &graded.sample.thread_name else {
                return Err(Fault::Unnamed(thread.name.clone()));
            };
            let mut alike = self
                .threads
                .iter()
                .filter(|other| other.frames == thread.frames);
            if !alike.any(|other| other.name == *name) {
                return Err(Fault::Misnamed {
                    thread: thread.name.clone(),
                    seen: name.clone(),
                });
            }
        }
        Ok(())
    }

    fn check_frames(&self, thread: usize) -> Result<(), Fault> {
        if self.threads[thread].frames.is_empty() {
            return Err(Fault::EmptyBacktrace);
        }
        if let Some(Graded { frames, .. }) = most_frequent_wrong(self.of_thread(thread))
            && let Some((index, expected)) = self.difference(thread, frames)
        {
            let counts = count(self.of_thread(thread));
            return Err(Fault::Differs {
                wrong: counts.wrong,
                of: counts.with_frames(),
                index,
                expected: expected.map(Box::new),
                seen: frames.get(index).cloned().map(Box::new),
            });
        }
        Ok(())
    }

    fn check_numbers(&self) -> Result<(), Fault> {
        let thresholds = &self.rules.thresholds;
        self.for_each_thread(|index| {
            let counts = count(self.of_thread(index));
            thresholds.check_lost(counts)?;
            check_enough(counts.with_frames(), thresholds.each_thread)
        })?;
        let counts = count(&self.graded);
        thresholds.check_lost(counts)?;
        check_enough(
            counts.with_frames(),
            thresholds.average_thread * self.threads.len() as u64,
        )
    }

    fn for_each_thread(&self, check: impl Fn(usize) -> Result<(), Fault>) -> Result<(), Fault> {
        for (index, thread) in self.threads.iter().enumerate() {
            check(index).map_err(|fault| fault.of_thread(&thread.name))?;
        }
        Ok(())
    }
}

fn is_of_process(thread: &Thread, sample: &Sample) -> bool {
    sample.pid.is_none_or(|pid| pid == thread.pid)
}
