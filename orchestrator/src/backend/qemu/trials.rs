//! What the trials of KVM have shown since the host booted, and when to make another.
//!
//! A guest that does not answer in time may be dead, or its host may only be busy. So a failure is
//! tried again, with more patience and ever less often.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

const FILE: &str = "accelerator";

struct Trial {
    /// How long after the last failure it is due.
    pause: Duration,
    deadline: Duration,
}

/// The trial that follows no failure, one, and two or more.
const SCHEDULE: [Trial; 3] = [
    Trial {
        pause: Duration::ZERO,
        deadline: Duration::from_secs(4),
    },
    Trial {
        pause: Duration::ZERO,
        deadline: Duration::from_secs(20),
    },
    Trial {
        pause: Duration::from_mins(60),
        deadline: Duration::from_secs(20),
    },
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Trials {
    /// The trials say nothing of another boot, or of another QEMU.
    host: String,
    has_worked: bool,
    failures: usize,
    last_failure: Option<(SystemTime, String)>,
}

impl Trials {
    /// A file that cannot be read counts as no trial.
    pub(super) fn read(cache: &Path, host: String) -> Self {
        let bytes = fs::read(cache.join(FILE)).unwrap_or_default();
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(trials) if trials.host == host => trials,
            _ => Self {
                host,
                ..Self::default()
            },
        }
    }

    pub(super) fn write(&self, cache: &Path) {
        let file = cache.join(FILE);
        let bytes = serde_json::to_vec(self).unwrap_or_default();
        if let Err(error) = crate::files::replace(&file, &bytes) {
            tracing::debug!("cannot write {}: {error}", file.display());
        }
    }

    /// Gives `None` unless a trial is due.
    pub(super) fn deadline_of_next(&self, now: SystemTime) -> Option<Duration> {
        let next = &SCHEDULE[self.failures.min(SCHEDULE.len() - 1)];
        let is_too_soon = self
            .last_failure
            .as_ref()
            .is_some_and(|(time, _)| now.duration_since(*time).is_ok_and(|age| age < next.pause));
        (!self.has_worked && !is_too_soon).then_some(next.deadline)
    }

    pub(super) fn add(&mut self, outcome: Result<(), String>, now: SystemTime) {
        self.has_worked = outcome.is_ok();
        self.failures = self.failures.saturating_add(outcome.is_err().into());
        self.last_failure = outcome.err().map(|reason| (now, reason));
    }

    pub(super) fn failure(&self) -> Option<String> {
        let (_, reason) = self.last_failure.as_ref()?;
        Some(format!(
            "a trial of KVM failed ({reason}); `--accel kvm` skips the trial"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_trial_is_made_again_and_only_a_success_lasts_until_the_next_boot() {
        let cache = tempfile::tempdir().unwrap();
        let minute = |number: u64| SystemTime::UNIX_EPOCH + Duration::from_mins(number);
        let read = |boot: &str| Trials::read(cache.path(), boot.into());
        let seconds_allowed = |boot, at| {
            read(boot)
                .deadline_of_next(minute(at))
                .map(|it| it.as_secs())
        };
        let add = |outcome: Result<(), &str>, at| {
            let mut trials = read("first");
            trials.add(outcome.map_err(String::from), minute(at));
            trials.write(cache.path());
        };
        assert_eq!(seconds_allowed("first", 0), Some(4));
        add(Err("too slow"), 0);
        assert!(read("first").failure().unwrap().contains("too slow"));
        assert_eq!(seconds_allowed("first", 0), Some(20));
        add(Err("too slow"), 1);
        assert_eq!(seconds_allowed("first", 60), None);
        assert_eq!(seconds_allowed("first", 61), Some(20));
        add(Ok(()), 61);
        assert_eq!(read("first").failure(), None);
        assert_eq!(seconds_allowed("first", 10_000), None);
        assert_eq!(seconds_allowed("second", 62), Some(4));
    }
}
