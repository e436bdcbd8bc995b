//! Says which of stacks, lines, weights and counts a run has judged of each profiler.

use indexmap::{IndexMap, IndexSet};

use super::run::Results;
use crate::{
    judge::{Aspect, View},
    text::printable,
};

impl Results {
    /// One line for each profiler whose samples were judged in some cell.
    pub fn judged_aspects(&self) -> Vec<String> {
        let mut views = IndexMap::<_, Vec<_>>::new();
        for profiler in self.cells.iter().flat_map(|cell| &cell.profilers) {
            if !profiler.view.judged.is_empty() {
                let of_profiler = views.entry(&profiler.name).or_default();
                of_profiler.push(&profiler.view);
            }
        }
        let lines = views.into_iter();
        lines
            .map(|(name, views)| printable(&format!("{name}: {}", in_words(&views))))
            .collect()
    }

    /// One line for each convention by which some other profiler was judged.
    pub fn conventions(&self) -> Vec<String> {
        let profilers = self.cells.iter().flat_map(|cell| &cell.profilers);
        let lines = profilers.flat_map(|profiler| {
            let conventions = profiler.conventions.iter();
            conventions.map(|convention| printable(&format!("{}: {convention}", profiler.name)))
        });
        lines.collect::<IndexSet<_>>().into_iter().collect()
    }
}

/// `views` are one profiler's, of each cell.
fn in_words(views: &[&View]) -> String {
    let mut judged = Vec::new();
    let mut never = Vec::new();
    for aspect in Aspect::ALL {
        let name = aspect.name();
        let with_it = views.iter().filter(|view| view.judged.contains(&aspect));
        match with_it.count() {
            0 => never.push(name),
            cells if cells == views.len() => judged.push(name.to_owned()),
            cells => judged.push(format!("{name} (in {cells} of {} cells)", views.len())),
        }
    }
    let mut words = format!("judged on {}", judged.join(", "));
    if !never.is_empty() {
        words += &format!("; not on {}", never.join(", "));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_judged_in_some_cells_or_in_none_is_said() {
        let view = |aspects: &[Aspect]| View {
            judged: aspects.iter().copied().collect(),
            ..View::default()
        };
        let views = [
            &view(&[Aspect::Stacks]),
            &view(&[Aspect::Stacks, Aspect::Weights]),
        ];
        assert_eq!(
            in_words(&views),
            "judged on stacks, weights (in 1 of 2 cells); not on lines, counts"
        );
    }
}
