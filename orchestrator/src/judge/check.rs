//! One comparison that the judge made: its name, its outcome and its numbers.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::text::printable;

const GOLDEN_PREFIX: &str = "golden.";
const WEIGHTS_PREFIX: &str = "weights.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    /// How the samples fared, for a check that is about samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<SampleCounts>,
    /// Each function's share, for a check of weights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<Share>,
    /// Why the matrix expects the check to fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleCounts {
    pub right: u64,
    pub wrong: u64,
    /// The samples that have no frames.
    pub lost: u64,
}

/// A function's part of the processor time and of the samples, each from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub function: String,
    pub expected: f64,
    pub seen: f64,
    /// How far the two may lie apart.
    pub tolerance: f64,
}

/// Every check that there is. Users' `known:` entries and stored results hold these names, so a
/// name that has been released never changes.
#[derive(Clone, Copy, Debug)]
pub enum CheckName<'a> {
    /// Something was checked at all.
    Evidence,
    /// The facts could be found in the files.
    Extraction,
    /// The facts agree with this truth that the files hold.
    Facts(&'a str),
    GuestIdentity,
    /// This way leads to the thread state.
    Way(&'a str),
    /// This fact leads to the value that the interpreter reports.
    Probe(&'a str),
    /// Some workload ran.
    AnyStacks,
    /// The stacks of this workload are right.
    Stacks(&'a str),
    /// The samples of this program equal the backtraces at which it held still.
    Held(&'a str),
    /// The stacks of this workload are right with the native frames among them.
    Native(&'a str),
    /// The samples of this workload bear their threads' names.
    Names(&'a str),
    /// The innermost lines of its churning samples belong to their functions.
    Lines(&'a str),
    /// Its functions have their true shares of the samples.
    Weights(&'a str),
    /// The number of its samples fits the rate and the time.
    Counts(&'a str),
    /// A subject's own offsets are right.
    Offsets,
    HooksOutput,
    HooksCounts,
    /// This part of a golden is unchanged.
    Golden(&'a str),
    /// No `known:` entry is out of date.
    Known,
}

impl Check {
    /// Either side of `outcome` becomes the detail. It may quote the guest, so it is made printable.
    pub fn new(name: CheckName<'_>, outcome: Result<impl Display, impl Display>) -> Self {
        let detail = match &outcome {
            Ok(agreement) => agreement.to_string(),
            Err(fault) => fault.to_string(),
        };
        Self {
            name: printable(&name.to_string()),
            ok: outcome.is_ok(),
            detail: printable(&detail),
            samples: None,
            shares: Vec::new(),
            known: None,
        }
    }

    pub fn passed(name: CheckName<'_>, detail: impl Display) -> Self {
        Self::new(name, Ok::<_, &str>(detail))
    }

    pub fn failed(name: CheckName<'_>, detail: impl Display) -> Self {
        Self::new(name, Err::<&str, _>(detail))
    }

    /// A check that fails with one line for each problem, and otherwise says `agreement`.
    pub fn of_problems(name: CheckName<'_>, problems: &[String], agreement: &str) -> Self {
        if problems.is_empty() {
            Self::passed(name, agreement)
        } else {
            Self::failed(name, problems.join("\n"))
        }
    }

    #[must_use]
    pub fn with_samples(self, counts: SampleCounts) -> Self {
        Self {
            samples: Some(counts),
            ..self
        }
    }

    pub fn is_of_weights(&self) -> bool {
        self.name.starts_with(WEIGHTS_PREFIX)
    }

    /// Every check that is not against a golden is against truth.
    pub fn is_against_truth(&self) -> bool {
        !self.name.starts_with(GOLDEN_PREFIX)
    }
}

impl SampleCounts {
    pub fn with_frames(self) -> u64 {
        self.right.saturating_add(self.wrong)
    }

    pub fn all(self) -> u64 {
        self.with_frames().saturating_add(self.lost)
    }
}

impl Display for CheckName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Evidence => f.write_str("evidence"),
            Self::Extraction => f.write_str("extraction"),
            Self::Facts(truth) => write!(f, "facts.{truth}"),
            Self::GuestIdentity => f.write_str("guest.identity"),
            Self::Way(way) => write!(f, "way.{way}"),
            Self::Probe(fact) => write!(f, "probe.{fact}"),
            Self::AnyStacks => f.write_str("stacks"),
            Self::Stacks(workload) => write!(f, "stacks.{workload}"),
            Self::Held(program) => write!(f, "held.{program}"),
            Self::Native(workload) => write!(f, "native.{workload}"),
            Self::Names(workload) => write!(f, "names.{workload}"),
            Self::Lines(workload) => write!(f, "lines.{workload}"),
            Self::Weights(workload) => write!(f, "{WEIGHTS_PREFIX}{workload}"),
            Self::Counts(workload) => write!(f, "counts.{workload}"),
            Self::Offsets => f.write_str("offsets"),
            Self::HooksOutput => f.write_str("hooks.output"),
            Self::HooksCounts => f.write_str("hooks.counts"),
            Self::Golden(part) => write!(f, "{GOLDEN_PREFIX}{part}"),
            Self::Known => f.write_str("known"),
        }
    }
}
