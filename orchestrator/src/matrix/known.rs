//! An entry under `known:`, and the cells and checks that it names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::cell::{Backend, Cell};
use crate::{judge::Waiver, subject::OWN_PROFILER, values::Name};

/// These checks need a certain workload, and do not bear its name.
const OF_AN_UNNAMED_WORKLOAD: [&str; 3] = ["way.", "probe.", "hooks."];

/// A failure that is expected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a map with `cell`, `check` and `reason`"
)]
pub struct Known {
    /// A glob of cell ids. `check` is a glob too.
    pub cell: String,
    pub check: String,
    pub reason: String,
    /// The profiler that fails. By default it is stackproof's own.
    pub profiler: Option<Name>,
    /// Whether the check fails only sometimes, so that the entry may stay when it passes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
}

impl Known {
    pub fn profiler(&self) -> &str {
        self.profiler.as_deref().unwrap_or(OWN_PROFILER)
    }

    pub fn names_cell(&self, id: &str) -> bool {
        WildMatch::new(&self.cell).matches(id)
    }

    pub fn applies_to(&self, cell_id: &str, profiler: &str) -> bool {
        self.profiler() == profiler && self.names_cell(cell_id)
    }

    pub fn waiver(&self) -> Waiver<'_> {
        Waiver {
            check: &self.check,
            reason: &self.reason,
            flaky: self.flaky,
        }
    }

    /// Whether a run of this cell should make the entry's check, if there is such a check.
    pub(super) fn is_tested_by(&self, cell: &Cell) -> bool {
        cell.backend != Backend::Static
            && cell
                .profilers()
                .any(|name| self.applies_to(&cell.id(), name))
            && !self.may_need_a_workload_left_out(cell)
    }

    fn may_need_a_workload_left_out(&self, cell: &Cell) -> bool {
        let (_, ending) = self.check.split_once('.').unwrap_or(("", &self.check));
        let names_none = OF_AN_UNNAMED_WORKLOAD
            .iter()
            .any(|kind| self.check.starts_with(kind));
        cell.all_workloads
            .iter()
            .filter(|workload| !cell.workloads.contains(workload))
            .any(|workload| names_none || WildMatch::new(ending).matches(&workload.name))
    }
}
