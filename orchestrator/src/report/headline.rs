//! The one sentence with which a report starts.

use super::troubles::worst_first;
use crate::{
    results::{CellResult, Results},
    text::{count, printable},
    verdict::{Exit, Verdict},
};

/// Names the profiler, the check and the cause of what is worst. A green run has no headline.
pub(super) fn of(results: &Results) -> Option<String> {
    let worse_in = |id: &String| {
        Some(
            results
                .against_baseline
                .get(id)?
                .worse
                .first()?
                .in_words(id),
        )
    };
    let mut red = worst_first(results);
    red.retain(|cell| results.exit_of(cell) != Exit::Success);
    let Some((worst, others)) = red.split_first() else {
        let lost = results.lost_cells().find_map(worse_in);
        return lost.or(results.errors().into_iter().next());
    };
    let is_excused = results.against_baseline.contains_key(&worst.id);
    let mut headline = match (worse_in(&worst.id), &worst.error) {
        (Some(worse), _) => worse,
        (None, Some(error)) if is_excused => untested(worst, error),
        (None, _) => of_cell(worst),
    };
    if !others.is_empty() {
        headline += &format!(" (and {} not green)", count(others.len(), "more cell"));
    }
    Some(printable(&headline))
}

fn of_cell(cell: &CellResult) -> String {
    let id = &cell.id;
    let mut unexpected = cell.failed_checks().filter(|(_, it)| it.known.is_none());
    let is_failure = cell.verdict == Verdict::Fail;
    let telling = unexpected.find(|(_, check)| check.is_against_truth() == is_failure);
    match (telling, &cell.error) {
        (_, Some(error)) if !is_failure => untested(cell, error),
        (Some((profiler, check)), _) => {
            let cause = start_of(&check.detail);
            format!("{profiler} fails `{}` in {id}: {cause}", check.name)
        }
        _ => format!("{id} has no golden"),
    }
}

fn untested(cell: &CellResult, error: &str) -> String {
    format!("{} could not be tested: {}", cell.id, start_of(error))
}

/// Gives the first line, without the words by which it leads to a listing.
pub(super) fn start_of(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default().trim_end();
    let mut leads = [", in", ", such as", ":"].into_iter();
    leads.find_map(|it| line.strip_suffix(it)).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::start_of;

    #[test]
    fn a_cause_does_not_end_in_the_middle_of_its_sentence() {
        for lead in ["", ", in", ", such as", ":"] {
            assert_eq!(start_of(&format!("3 differ{lead}\n  main")), "3 differ");
        }
    }
}
