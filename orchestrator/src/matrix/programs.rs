//! Which of the matrix's programs a cell runs.

use std::{collections::BTreeMap, sync::Arc};

use stackproof_guest::{Sampling, Workload};

use super::{
    cell::Cell,
    file::Matrix,
    flaw::Flaw,
    listed::Listed,
    selectors::{Selectors, any_matches},
};
use crate::{nearest, program::ProgramSetup, values::Refusal};

impl Listed<'_> {
    /// The programs in the build's language, by their names.
    pub(super) fn programs(&self) -> Result<BTreeMap<String, Arc<ProgramSetup>>, Refusal> {
        // An image is of another distro than the suite's, or of another day.
        let suite = self.suite()?.filter(|_| self.build.image.is_none());
        let mut programs = BTreeMap::new();
        for (name, entry) in &self.matrix.programs {
            if entry.language().name == self.language().name {
                let setup = entry.setup(name, self.folder, suite.clone())?;
                programs.insert(name.to_string(), setup.into());
            }
        }
        Ok(programs)
    }
}

impl Selectors {
    /// Adds to a cell's workloads the programs that are meant for it, and those that were asked for
    /// by name.
    pub(super) fn add_programs(
        &self,
        matrix: &Matrix,
        cell: &mut Cell,
        is_in_profile: impl Fn(&str) -> bool,
    ) {
        let id = cell.id();
        let mut all = cell.all_workloads.to_vec();
        for (name, entry) in &matrix.programs {
            let is_in_a_profile = entry.profiles.as_ref().is_none_or(|profiles| {
                let is_selected = |profile: &_| self.profile.as_deref() == Some(profile);
                profiles.iter().any(|profile| is_selected(&**profile))
            });
            let is_meant =
                is_in_a_profile && any_matches(entry.cells.as_deref().unwrap_or_default(), &id);
            let is_named = self.workload.iter().any(|asked| **asked == **name);
            if !cell.programs.contains_key(&**name) || !(is_meant || is_named) {
                continue;
            }
            let workload = Workload {
                name: name.to_string(),
                sampling: Sampling::Program,
                script: None,
            };
            if is_in_profile(name) {
                cell.workloads.push(workload.clone());
            }
            if is_meant {
                all.push(workload);
            }
        }
        cell.all_workloads = all.into();
    }
}

impl Matrix {
    /// Each program that a cell runs under some profile, whichever is selected now.
    pub fn programs_to_lock<'a>(&self, cell: &'a Cell) -> Vec<(&'a str, &'a ProgramSetup)> {
        let is_run = |name: &str| {
            let globs = self
                .programs
                .get(name)
                .and_then(|entry| entry.cells.as_deref());
            any_matches(globs.unwrap_or_default(), &cell.id())
                || cell.workloads.iter().any(|workload| workload.name == name)
        };
        let programs = cell.programs.iter().filter(|(name, _)| is_run(name));
        programs.map(|(name, setup)| (&**name, &**setup)).collect()
    }

    pub(super) fn check_programs(&self) -> Result<(), Flaw> {
        for (name, entry) in &self.programs {
            let at = ["programs", name];
            let refuse = |refusal| Flaw::of_refusal(&at, refusal);
            entry.setup(name, &self.folder, None).map_err(refuse)?;
            let workloads = self.workloads(entry.language());
            if workloads.iter().any(|workload| workload.name == **name) {
                return Err(Flaw::at(&at, "a workload has this name; choose another"));
            }
            if entry.cells.as_ref().is_some_and(Vec::is_empty) {
                let message = "the list is empty; name at least one";
                return Err(refuse(Refusal::of_key("cells", message)));
            }
            let mut profiles = entry.profiles.iter().flatten();
            if let Some(profile) = profiles.find(|&name| !self.profiles.contains_key(name)) {
                let advice = nearest::advice(profile, self.profiles.keys().map(|name| &**name));
                let message = format!("unknown profile `{profile}`; {advice}");
                return Err(refuse(Refusal::of_key("profiles", message)));
            }
        }
        Ok(())
    }
}
