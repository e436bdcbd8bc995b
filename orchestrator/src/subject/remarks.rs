//! What a whole-system profiler has said of its turns on a workload, to stand beside their checks.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use stackproof_guest::SubjectOutput;

use crate::{
    judge::{Check, Sample},
    text::printable,
};

const MAX_REASONS: usize = 3;

#[derive(Default)]
pub(super) struct Remarks {
    /// How long after a workload was ready its first interpreted frame came, at the most.
    found_after: Option<Duration>,
    has_had_a_warm_up: bool,
    /// How many judged samples it gave up on, for each of its reasons.
    given_up: BTreeMap<String, u64>,
    logged: Vec<String>,
}

impl Remarks {
    /// `recording` has all of the profiler's samples in the cell.
    pub fn of<'a>(turns: impl Iterator<Item = &'a SubjectOutput>, recording: &[Sample]) -> Self {
        let mut remarks = Self::default();
        for (turn, window) in turns.filter_map(|turn| Some((turn, turn.window.as_ref()?))) {
            let samples = recording
                .iter()
                .filter(|it| it.pid.is_some_and(|pid| window.pids.contains(&pid)));
            let samples = samples.filter_map(|sample| Some((sample, sample.time?)));
            let samples =
                Vec::from_iter(samples.filter(|(_, time)| window.with_warm_up().contains(time)));
            if let Some(ready) = window.ready {
                let with_frames = samples
                    .iter()
                    .filter(|(it, _)| it.stack.has_readable_frames());
                let first = with_frames
                    .map(|(_, time)| time.saturating_sub(ready))
                    .min();
                remarks.found_after = remarks.found_after.max(first);
                remarks.has_had_a_warm_up = true;
            }
            for (sample, _) in samples
                .iter()
                .filter(|(_, time)| window.time.contains(time))
            {
                if let Some(reason) = &sample.gave_up {
                    *remarks.given_up.entry(reason.clone()).or_default() += sample.count;
                }
            }
            for line in turn.log.lines().map(message_in) {
                if !remarks.logged.iter().any(|known| known == line) {
                    remarks.logged.push(line.into());
                }
            }
        }
        remarks
    }

    /// `checks` are those of the workload, and start with that of its stacks.
    pub fn add_to(&self, checks: &mut [Check]) {
        if let (Some(time), Some(stacks)) = (self.found_after, checks.first_mut()) {
            let before = if stacks.ok { "; " } else { "\n" };
            let seconds = time.as_secs_f64();
            stacks.detail += &format!("{before}it found the interpreter after {seconds:.1} s");
        }
        for check in checks.iter_mut().filter(|check| !check.ok) {
            let mut lines = vec![check.detail.clone()];
            let mut logged = self.logged.iter().map(|line| format!("it said: {line}"));
            if self.has_had_a_warm_up && self.found_after.is_none() {
                let start = ["no interpreter frames".into()]
                    .into_iter()
                    .chain(logged.next());
                lines.insert(0, Vec::from_iter(start).join("; "));
            }
            let mut reasons = Vec::from_iter(&self.given_up);
            reasons.sort_by_key(|&(_, count)| Reverse(count));
            let reasons = reasons.into_iter().take(MAX_REASONS);
            lines.extend(
                reasons.map(|(reason, count)| format!("it gave up on {count} stacks: {reason}")),
            );
            lines.extend(logged);
            check.detail = printable(&lines.join("\n"));
        }
    }
}

/// Takes the message out of a line such as `time=… level=WARN msg="…"`.
fn message_in(line: &str) -> &str {
    line.split_once("msg=")
        .map_or(line, |(_, message)| message.trim_matches('"'))
}
