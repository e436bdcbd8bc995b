//! Takes away the outermost frames that only name a process or a thread.

use stackproof_profiler::Frame;

use crate::judge::Sample;

pub(super) enum Label<'a> {
    Process(u32),
    /// A thread, which may have a name.
    Thread(Option<&'a str>),
}

/// py-spy writes `process PID:"COMMAND"` and `thread (ID): NAME`, and CPython's own sampler `tid:ID`.
pub(super) fn parse(word: &str) -> Option<Label<'_>> {
    if let Some(rest) = word.strip_prefix("process ") {
        return rest.split(':').next()?.parse().ok().map(Label::Process);
    }
    if let Some(rest) = word.strip_prefix("thread (") {
        return Some(Label::Thread(rest.split_once("): ").map(|(_, name)| name)));
    }
    let id = word.strip_prefix("tid:")?;
    id.parse::<u64>().ok().map(|_| Label::Thread(None))
}

/// A child's labels follow those of its parents.
pub(super) fn take(sample: &mut Sample) {
    while let Some(Frame { function, .. }) = sample.stack.frames.first() {
        match parse(function) {
            Some(Label::Process(pid)) => sample.pid = Some(pid),
            Some(Label::Thread(name)) => sample.thread_name = name.map(String::from),
            None => return,
        }
        sample.stack.frames.remove(0);
    }
}
