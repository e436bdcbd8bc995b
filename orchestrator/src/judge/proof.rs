//! What a guest's evidence has been found to prove, as the checks add to it.

use std::collections::BTreeMap;

use super::View;
use crate::verdict::{Check, Confirmation};

/// Frames, outermost first, by the name of their thread, or in a churning workload of their leaf.
pub type Threads = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default)]
pub struct Proof {
    pub checks: Vec<Check>,
    /// The ways that arrived.
    pub ways: Vec<String>,
    pub confirmed: BTreeMap<String, Confirmation>,
    /// By workload; only those that agreed with truth.
    pub stacks: BTreeMap<String, Threads>,
    /// The workloads that need what the build lacks, each with what that is.
    pub unsupported: BTreeMap<String, String>,
    pub view: View,
}

/// Details quote the guest, which must not drive the user's terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

impl Proof {
    pub fn lacks(&mut self, workload: &str, reason: &str) {
        self.unsupported.insert(workload.into(), printable(reason));
    }

    pub fn record(&mut self, name: impl Into<String>, outcome: Result<String, String>) -> bool {
        let ok = outcome.is_ok();
        let (Ok(detail) | Err(detail)) = outcome;
        self.checks
            .push(Check::new(printable(&name.into()), ok, printable(&detail)));
        ok
    }

    pub fn confirm<'a>(&mut self, facts: impl IntoIterator<Item = &'a str>, by: Confirmation) {
        for fact in facts {
            self.confirmed.entry(fact.into()).or_insert(by);
        }
    }
}
