//! Compares what a cell proved with its golden.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};
use stackproof_profiler::{Facts, Value};

use crate::{
    golden::Golden,
    verdict::{Confirmation, Verdict},
};

const CONTEXT_LINES: usize = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub part: Part,
    pub name: String,
    /// The change as `old → new`, or as a diff of lines.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Facts,
    Ways,
    Stacks,
    Code,
}

/// How much of a golden a run has evidence for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// The run covers facts and code layout.
    #[default]
    Static,
    /// It also covers the workloads that ran, and the ways if one of those forces them all.
    SomeWorkloads {
        all_ways: bool,
    },
    Everything,
}

impl Part {
    pub const fn verdict(self) -> Verdict {
        match self {
            Self::Code => Verdict::Rebuilt,
            Self::Facts | Self::Ways | Self::Stacks => Verdict::Drift,
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Facts => "facts",
            Self::Ways => "ways",
            Self::Stacks => "stacks",
            Self::Code => "code",
        }
    }
}

impl Reach {
    pub const fn parts(self) -> &'static [Part] {
        match self {
            Self::Static => &[Part::Facts, Part::Code],
            Self::SomeWorkloads { all_ways: false } => &[Part::Facts, Part::Stacks, Part::Code],
            _ => &[Part::Facts, Part::Ways, Part::Stacks, Part::Code],
        }
    }
}

pub fn compare(old: &Golden, new: &Golden, reach: Reach) -> Vec<Change> {
    let mut changes = Vec::new();
    for &part in reach.parts() {
        let mut note = |name: String, detail| changes.push(Change { part, name, detail });
        match part {
            Part::Facts => {
                for (name, old, new) in differing(&old.facts, &new.facts) {
                    note(name.clone(), format!("{} → {}", shown(old), shown(new)));
                }
                for (name, by) in lost_truths(old, new) {
                    note(name.clone(), format!("is no longer {by}"));
                }
            }
            Part::Ways if old.ways != new.ways => {
                let detail = format!("[{}] → [{}]", old.ways.join(", "), new.ways.join(", "));
                note("ways to the thread state".to_owned(), detail);
            }
            Part::Ways => {}
            Part::Stacks => {
                let none = BTreeMap::new();
                for (workload, old, new) in differing(&old.stacks, &new.stacks) {
                    // A workload that came after the golden is held against truth alone.
                    if old.is_none() || new.is_none() && reach != Reach::Everything {
                        continue;
                    }
                    for (thread, old, new) in differing(old.unwrap_or(&none), new.unwrap_or(&none))
                    {
                        note(format!("stack of {workload}: {thread}"), diff(old, new));
                    }
                }
            }
            Part::Code => {
                for (function, old, new) in differing(&old.code, &new.code) {
                    note(format!("code of {function}"), diff(old, new));
                }
            }
        }
    }
    changes
}

/// The facts that a file's truth confirmed, and that now have only a weaker one or none. What a guest
/// confirms depends on the workloads that ran, so it is not compared.
fn lost_truths<'a>(
    old: &'a Golden,
    new: &'a Golden,
) -> impl Iterator<Item = (&'a String, &'a Confirmation)> {
    old.confirmed.iter().filter(|&(name, before)| {
        let was_in_files = *before <= Confirmation::Headers;
        was_in_files && new.confirmed.get(name).is_some_and(|now| now > before)
    })
}

pub fn differing<'a, V: PartialEq>(
    old: &'a BTreeMap<String, V>,
    new: &'a BTreeMap<String, V>,
) -> impl Iterator<Item = (&'a String, Option<&'a V>, Option<&'a V>)> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    names
        .into_iter()
        .map(|name| (name, old.get(name), new.get(name)))
        .filter(|(_, old, new)| old != new)
}

pub fn values(facts: &Facts) -> BTreeMap<String, &Value> {
    facts
        .iter()
        .map(|(name, fact)| (name.clone(), &fact.value))
        .collect()
}

pub fn shown(value: Option<impl Display>) -> String {
    value.map_or_else(|| "absent".to_owned(), |value| value.to_string())
}

fn diff(old: Option<&Vec<String>>, new: Option<&Vec<String>>) -> String {
    let old = old.map_or(&[][..], Vec::as_slice);
    let new = new.map_or(&[][..], Vec::as_slice);
    let groups = group_diff_ops(
        capture_diff_slices(Algorithm::Myers, old, new),
        CONTEXT_LINES,
    );
    let changes = groups
        .iter()
        .flatten()
        .flat_map(|operation| operation.iter_changes(old, new));
    let lines = changes.map(|change| match change.tag() {
        ChangeTag::Delete => format!("\n- {}", change.value()),
        ChangeTag::Insert => format!("\n+ {}", change.value()),
        ChangeTag::Equal => format!("\n  {}", change.value()),
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOLDEN: &str = "
version: 1
release: 3.13.5
facts: { a.offset: 72, a.model: static }
confirmed: { a.offset: debug-offsets, a.model: probe }
ways: [pthread-key, static-tls]
stacks: { chain: { main: [outer, inner] }, threads: { one: [run] } }
code: { getter: [load, ret] }
";

    fn changes(from: &str, to: &str, reach: Reach) -> Vec<String> {
        let read = |text: &str| serde_yaml::from_str::<Golden>(text).unwrap();
        assert!(GOLDEN.contains(from));
        let changes = compare(&read(GOLDEN), &read(&GOLDEN.replace(from, to)), reach);
        changes
            .iter()
            .map(|c| format!("{} {}: {}", c.part.verdict(), c.name, c.detail))
            .collect()
    }

    #[test]
    fn a_fact_that_moved_came_or_went_is_drift() {
        assert_eq!(
            changes("72", "80", Reach::Static),
            ["drift a.offset: 72 → 80"]
        );
        let renamed = changes("a.offset", "b.offset", Reach::Static);
        assert_eq!(
            renamed,
            ["drift a.offset: 72 → absent", "drift b.offset: absent → 72"]
        );
    }

    #[test]
    fn only_the_loss_of_a_truth_that_files_held_is_drift() {
        for weaker in ["symbol", "stacks", "none"] {
            assert_eq!(
                changes("debug-offsets", weaker, Reach::Static),
                ["drift a.offset: is no longer confirmed by debug-offsets"]
            );
        }
        assert!(changes("debug-offsets", "dwarf", Reach::Everything).is_empty());
        assert!(changes("probe", "none", Reach::Everything).is_empty());
    }

    #[test]
    fn another_release_alone_is_no_change() {
        assert!(changes("3.13.5", "3.13.6", Reach::Everything).is_empty());
    }

    #[test]
    fn other_instructions_are_a_rebuild() {
        assert_eq!(
            changes("load,", "lea,", Reach::Static),
            ["rebuilt code of getter: \n- load\n+ lea\n  ret"]
        );
    }

    #[test]
    fn a_workload_that_the_golden_does_not_hold_is_no_change() {
        assert!(
            changes(
                "threads: {",
                "later: { one: [run] }, threads: {",
                Reach::Everything
            )
            .is_empty()
        );
    }

    #[test]
    fn only_what_ran_is_compared() {
        let some = Reach::SomeWorkloads { all_ways: false };
        let threads = ", threads: { one: [run] }";
        assert!(changes(threads, "", some).is_empty());
        assert_eq!(
            changes(threads, "", Reach::Everything),
            ["drift stack of threads: one: \n- run"]
        );
        assert_eq!(
            changes(", inner", "", some),
            ["drift stack of chain: main: \n  outer\n- inner"]
        );
        assert!(changes(", inner", "", Reach::Static).is_empty());
        assert!(changes(", static-tls", "", some).is_empty());
        assert_eq!(
            changes(", static-tls", "", Reach::SomeWorkloads { all_ways: true }).len(),
            1
        );
    }
}
