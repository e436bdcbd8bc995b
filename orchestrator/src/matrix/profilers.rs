//! Which profilers a run has, and which of them it cannot do without.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    cell::{Backend, Cell},
    file::{Matrix, Profile},
    selectors::{Selectors, profiler_name},
};
use crate::{subject::Choice, values::Name, verdict::Untested};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SelectedProfilers {
    pub selected: BTreeSet<String>,
    /// The run is an `error` if one of these is judged in no cell.
    pub to_judge: BTreeSet<String>,
    /// A qualification needs all of these, whatever was selected.
    pub required: BTreeSet<String>,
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
        let in_guests = cells.iter().filter(|cell| cell.backend != Backend::Static);
        to_judge.extend(in_guests.flat_map(Cell::profilers).map(String::from));
        profilers.to_judge = to_judge;
        if profile.qualify {
            profilers.required = of_profile;
        }
        profilers
    }
}
