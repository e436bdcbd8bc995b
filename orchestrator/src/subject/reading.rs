//! Turns what a subject wrote into the samples of one turn.

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use stackproof_guest::{Language, SUBJECT_HERTZ, SubjectOutput, Window};

use super::{
    conventions::Conventions,
    formats::{Hints, OutputFormat, UnknownDialect},
};
use crate::judge::Sample;

/// All that it takes to judge a subject's output. A capture keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub profiler: String,
    pub(super) format: OutputFormat,
    pub(super) conventions: Conventions,
}

/// Why a turn gave no samples.
#[derive(Clone, Debug)]
pub(super) enum Unread {
    /// The profiler is to blame.
    Failed(String),
    /// The machine or the matrix is.
    Untested(String),
}

impl Reading {
    /// The conventions by which the subject is judged, as a report lists them.
    pub fn conventions(&self, language: &Language) -> Vec<String> {
        let mut lines = self.conventions.in_words(language);
        lines.extend(self.format.conventions().iter().map(|&line| line.into()));
        lines
    }

    /// `windows` are the turns that a whole-system profiler's output is for.
    pub(super) fn samples(
        &self,
        output: &SubjectOutput,
        windows: &[Window],
        language: &Language,
    ) -> Result<Vec<Sample>, Unread> {
        let hertz = output.turn.as_ref().and_then(|turn| turn.hertz);
        let hints = Hints {
            hertz: hertz.unwrap_or(SUBJECT_HERTZ),
            ending: language.ending.as_deref(),
            windows,
            clock_offset: output.clock_offset.unwrap_or_default(),
            bridge_functions: &output.bridge_functions,
        };
        let mut samples = read(output, |first| {
            let later = output.repeats.iter().map(|bytes| bytes.0.as_slice());
            let mut samples = Vec::new();
            for bytes in [first].into_iter().chain(later) {
                let read = self.format.read(bytes, hints);
                samples.extend(read.context("its output cannot be read")?);
            }
            Ok(samples)
        })?;
        if let Some(pid) = output.pid {
            // A profiler may follow children as well, and each of those has a turn of its own.
            samples.retain_mut(|sample| *sample.pid.get_or_insert(pid) == pid);
        }
        for sample in &mut samples {
            self.conventions.normalise(sample, language);
        }
        samples.retain(|sample| !sample.is_only_of_the_collector());
        Ok(samples)
    }
}

/// The samples of a whole-system profiler that belong to one turn.
pub(super) fn within(recording: &[Sample], window: &Window) -> Result<Vec<Sample>, Unread> {
    if recording.iter().any(|sample| sample.pid.is_none()) {
        return Err(Unread::Untested(
            "its output does not say which process each sample is of, as `mode: system` needs"
                .into(),
        ));
    }
    let is_within = |sample: &&Sample| {
        sample.pid.is_some_and(|pid| window.pids.contains(&pid))
            && sample.time.is_none_or(|time| window.time.contains(&time))
    };
    Ok(recording.iter().filter(is_within).cloned().collect())
}

/// A failure comes with what the subject printed.
pub(super) fn read<T>(
    output: &SubjectOutput,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T, Unread> {
    let parsed = match &output.failure {
        Some(failure) if output.unstarted => {
            return Err(Unread::Untested(format!("it did not run: {failure}")));
        }
        Some(failure) => Err(anyhow!("{failure}")),
        None if output.bytes.0.trim_ascii().is_empty() => Err(anyhow!("its output is empty")),
        None => parse(&output.bytes.0),
    };
    parsed.map_err(|why| match output.log.as_str() {
        _ if why.is::<UnknownDialect>() => Unread::Untested(format!("{why:#}")),
        "" => Unread::Failed(format!("{why:#}")),
        log => Unread::Failed(format!("{why:#}\nit printed:\n{log}")),
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_turn_gets_only_its_own_processes_and_its_own_time() {
        let sample = |pid, seconds, count| Sample {
            pid,
            time: Some(Duration::from_secs(seconds)),
            count,
            ..Sample::default()
        };
        let window = Window {
            pids: [7, 8].into(),
            time: Duration::from_secs(10)..Duration::from_secs(20),
            ready: None,
        };
        let recording = [
            sample(Some(7), 9, 1),
            sample(Some(7), 11, 2),
            sample(Some(1), 12, 3),
            sample(Some(8), 13, 4),
            sample(Some(8), 21, 5),
        ];
        let kept = within(&recording, &window).unwrap();
        assert!(kept.iter().map(|sample| sample.count).eq([2, 4]));
        let nameless = within(&[sample(None, 11, 1)], &window);
        assert!(matches!(nameless, Err(Unread::Untested(_))));
    }
}
