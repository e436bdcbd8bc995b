//! What a cell can come to, and the exit code and colour that each verdict gives.

use std::fmt;

use console::Style;
use serde::{Deserialize, Serialize};

/// Verdicts are ordered from best to worst, so the verdict of many is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The cell agrees with truth and with its golden.
    Pass,
    /// The cell fails as the matrix says it will.
    Known,
    /// The cell agrees with truth, and has no golden yet.
    New,
    /// The cell agrees with truth, and has the golden's facts but another code layout.
    Rebuilt,
    /// The cell agrees with truth, but a fact or a stack differs from the golden.
    Drift,
    /// The cell could not be tested.
    Error,
    /// The profiler disagrees with truth, or a fact cannot be extracted.
    Fail,
}

/// The smallest change from a golden that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Code,
    Fact,
    /// No change fails the run, and no golden is needed.
    Truth,
}

/// How the process ends. Ordered so that among several the maximum wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Changed,
    Untested,
    Failed,
    Usage,
    Interrupted,
}

/// An error that ends a command with [`Exit::Untested`]. Every other error is [`Exit::Usage`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Untested(pub String);

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Known => "known",
            Self::New => "new",
            Self::Rebuilt => "rebuilt",
            Self::Drift => "drift",
            Self::Error => "error",
            Self::Fail => "fail",
        }
    }

    /// `needs_golden` is for runs whose whole point is the comparison: `--locked` and `--latest`.
    pub const fn exit(self, fail_on: FailOn, needs_golden: bool) -> Exit {
        match (self, fail_on) {
            (Self::New | Self::Rebuilt | Self::Drift, FailOn::Truth) => Exit::Success,
            (Self::New, _) if needs_golden => Exit::Changed,
            (Self::Pass | Self::Known | Self::New, _) | (Self::Rebuilt, FailOn::Fact) => {
                Exit::Success
            }
            (Self::Rebuilt | Self::Drift, _) => Exit::Changed,
            (Self::Error, _) => Exit::Untested,
            (Self::Fail, _) => Exit::Failed,
        }
    }

    pub const fn style(self) -> Style {
        let bold = Style::new().bold();
        match self {
            Self::Pass => bold.green(),
            Self::Known => bold.blue(),
            Self::New => bold.cyan(),
            Self::Rebuilt | Self::Drift => bold.yellow(),
            Self::Error => bold.magenta(),
            Self::Fail => bold.red(),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Exit {
    pub const fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Changed => 3,
            Self::Untested => 4,
            Self::Interrupted => 130,
        }
    }
}

/// The truth that agreed with a fact, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Confirmation {
    Dwarf,
    DebugOffsets,
    Symbol,
    Headers,
    Probe,
    Stacks,
    None,
}

impl fmt::Display for Confirmation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dwarf => "confirmed by dwarf",
            Self::DebugOffsets => "confirmed by debug-offsets",
            Self::Symbol => "confirmed by symbol",
            Self::Headers => "confirmed by headers",
            Self::Probe => "confirmed by probe",
            Self::Stacks => "confirmed by stacks",
            Self::None => "unconfirmed",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    fn code(verdicts: &[Verdict], fail_on: FailOn) -> Option<u8> {
        verdicts
            .iter()
            .map(|verdict| verdict.exit(fail_on, false))
            .max()
            .map(Exit::code)
    }

    #[test]
    fn a_failure_outranks_an_error_which_outranks_a_drift() {
        assert_eq!(code(&[Pass, New], FailOn::Code), Some(0));
        assert_eq!(code(&[Pass, Drift], FailOn::Code), Some(3));
        assert_eq!(code(&[Error, Drift], FailOn::Code), Some(4));
        assert_eq!(code(&[Error, Fail, Drift], FailOn::Code), Some(1));
    }

    #[test]
    fn fail_on_truth_forgives_every_golden_and_nothing_else() {
        assert_eq!(code(&[Rebuilt, Drift], FailOn::Truth), Some(0));
        assert_eq!(New.exit(FailOn::Truth, true), Exit::Success);
        assert_eq!(code(&[Error], FailOn::Truth), Some(4));
        assert_eq!(code(&[Fail], FailOn::Truth), Some(1));
    }

    #[test]
    fn fail_on_fact_forgives_only_a_rebuild() {
        assert_eq!(code(&[Rebuilt], FailOn::Code), Some(3));
        assert_eq!(code(&[Rebuilt], FailOn::Fact), Some(0));
        assert_eq!(code(&[Drift], FailOn::Fact), Some(3));
    }
}
