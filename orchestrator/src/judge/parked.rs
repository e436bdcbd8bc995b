//! Holds the samples of parked threads against the interpreter's own backtraces.

use stackproof_guest::Thread;
use stackproof_profiler::{Frame, Stack, sampler::Place};

use super::{
    fault::Fault,
    graded::{Grade, Graded, count, most_frequent_wrong},
    rules::{InnermostLine, Rules, check_enough},
    sample::Sample,
};

/// A parked workload's samples, each assigned to its thread and graded.
pub(super) struct Parked<'a> {
    rules: Rules<'a>,
    threads: &'a [Thread],
    /// Each thread's backtrace, reduced to what the profiler claims to tell.
    backtraces: Vec<Vec<Frame>>,
    /// JIT code does not keep the line of the frame that it runs.
    innermost_lines: Vec<InnermostLine>,
    pub graded: Vec<Graded<'a>>,
}

impl<'a> Parked<'a> {
    pub fn grade(rules: Rules<'a>, threads: &'a [Thread], samples: &'a [Sample]) -> Self {
        let backtrace = |thread: &Thread| {
            rules.reduce(&Stack {
                frames: thread.frames.clone(),
                ..Stack::default()
            })
        };
        let innermost_line = |thread: &Thread| {
            let mut own = samples.iter().filter(|sample| is_of(thread, sample));
            if own.any(|sample| sample.place == Some(Place::Jit)) {
                InnermostLine::Free
            } else {
                InnermostLine::Compared
            }
        };
        let mut parked = Self {
            rules,
            threads,
            backtraces: threads.iter().map(backtrace).collect(),
            innermost_lines: threads.iter().map(innermost_line).collect(),
            graded: Vec::new(),
        };
        let taken = samples.iter().filter(|sample| sample.count > 0);
        parked.graded = taken
            .filter_map(|sample| parked.grade_one(sample))
            .collect();
        parked
    }

    /// Gives `None` for a sample of a thread that did not park, such as an interpreter's timer.
    fn grade_one(&self, sample: &'a Sample) -> Option<Graded<'a>> {
        let frames = self.rules.reduce(&sample.stack);
        let is_lost = sample.identity.is_none() && sample.stack.frames.is_empty();
        let thread = match sample.tid {
            Some(_) => Some(
                self.threads
                    .iter()
                    .position(|thread| is_of(thread, sample))?,
            ),
            None if is_lost => None,
            None => self.most_alike_thread(&frames),
        };
        let grade = match thread {
            _ if is_lost => Grade::Lost,
            Some(thread) if self.difference(thread, &frames).is_none() => Grade::Right,
            _ => Grade::Wrong,
        };
        Some(Graded {
            sample,
            frames,
            thread,
            grade,
        })
    }

    /// A sample that does not say which thread it is of is known by its frames.
    fn most_alike_thread(&self, frames: &[Frame]) -> Option<usize> {
        let shared_names = |&thread: &usize| {
            let pairs = self.backtraces[thread].iter().zip(frames);
            pairs
                .filter(|(expected, seen)| expected.function == seen.function)
                .count()
        };
        let threads = 0..self.threads.len();
        let equal = threads
            .clone()
            .find(|&thread| self.difference(thread, frames).is_none());
        equal.or_else(|| threads.max_by_key(shared_names))
    }

    /// Where `frames` first differ from a thread's backtrace, and the frame that was expected there.
    fn difference(&self, thread: usize, frames: &[Frame]) -> Option<(usize, Option<Frame>)> {
        let expected = self.rules.expected(&self.backtraces[thread], frames);
        let index = self
            .rules
            .first_difference(&expected, frames, self.innermost_lines[thread])?;
        Some((index, expected.get(index).cloned()))
    }

    /// The samples of one thread. Threads that are parked alike share those that name no thread.
    pub fn of_thread(&self, index: usize) -> impl Iterator<Item = &Graded<'a>> + Clone {
        self.graded
            .iter()
            .filter(move |graded| match graded.thread {
                Some(owner) if graded.sample.tid.is_none() => {
                    self.threads[owner].frames == self.threads[index].frames
                }
                owner => owner == Some(index),
            })
    }

    /// Every sample has to equal its thread's backtrace, and there have to be enough of them.
    pub fn check_stacks(&self) -> Result<(), Fault> {
        self.for_each_thread(|index| self.check_frames(index))?;
        self.check_numbers()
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

fn is_of(thread: &Thread, sample: &Sample) -> bool {
    sample
        .tid
        .is_some_and(|tid| thread.gave(tid, sample.identity))
}
