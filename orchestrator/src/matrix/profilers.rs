//! Which profilers a run has, and which of them it cannot do without.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    cell::{Backend, Cell},
    file::{Matrix, Profile},
    selectors::{Selectors, profiler_name},
};
use crate::{
    subject::{Choice, Subject},
    values::Name,
    verdict::Untested,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SelectedProfilers {
    pub selected: BTreeSet<String>,
    /// The run is an `error` if one of these is judged in no cell.
    pub to_judge: BTreeSet<String>,
    /// A qualification needs all of these, whatever was selected.
    pub required: BTreeSet<String>,
}

impl Matrix {
    /// Each subject that a cell runs, now or under some profile.
    pub fn subjects_to_lock(&self, cell: &Cell) -> Vec<Arc<Subject>> {
        let profiles = self.profiles.values();
        let named = profiles.flat_map(|profile| profile.profilers.iter().flatten());
        let named: Vec<_> = named.map(Name::to_string).collect();
        let mut subjects = cell.subjects.clone();
        if !named.is_empty()
            && let Ok(choice) = self.profilers.choose(&named, &self.folder)
        {
            subjects.extend(choice.subjects);
        }
        subjects
            .retain(|subject| subject.reads(cell.language) && cell.why_unfit(subject).is_none());
        subjects
    }
}

impl Selectors {
    /// The profilers of the command line, or else those of the profile.
    pub(super) fn profilers(&self, matrix: &Matrix, profile: &Profile) -> Result<Choice, Untested> {
        let mut asked: Vec<_> = self.profiler_words().map(String::from).collect();
        if asked.is_empty() {
            asked.extend(profile.profilers.iter().flatten().map(Name::to_string));
        }
        matrix
            .profilers
            .choose(&asked, &matrix.folder)
            .map_err(Untested)
    }

    /// A profiler has to be judged if it was asked for by name, or if it goes into some guest. One
    /// that came by default, or with a profile that was then narrowed, may well have no cell.
    pub(super) fn selected_profilers(
        &self,
        matrix: &Matrix,
        profile: &Profile,
        cells: &[Cell],
    ) -> SelectedProfilers {
        let of_profile: BTreeSet<_> = match &profile.profilers {
            Some(names) => names.iter().map(Name::to_string).collect(),
            None => matrix.profilers.default_names().map(String::from).collect(),
        };
        let of_flags = self.profiler_words().map(profiler_name);
        let mut to_judge: BTreeSet<_> = of_flags.map(String::from).collect();
        let mut profilers = SelectedProfilers {
            selected: to_judge.clone(),
            ..SelectedProfilers::default()
        };
        if self.profiler.is_empty() {
            profilers.selected.clone_from(&of_profile);
            if profile.profilers.is_some() && *self == self.only_profile() {
                to_judge.clone_from(&of_profile);
            }
        }
        for cell in cells.iter().filter(|cell| cell.backend != Backend::Static) {
            let unfit = cell.not_judged();
            let fit = cell.profilers().filter(|name| !unfit.contains_key(*name));
            to_judge.extend(fit.map(String::from));
        }
        profilers.to_judge = to_judge;
        if profile.qualify {
            profilers.required = of_profile;
        }
        profilers
    }
}
