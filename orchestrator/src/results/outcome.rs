//! Whether a run qualifies a release, and if not, why.

use std::collections::BTreeSet;

use stackproof_images::Policy;

use super::run::Results;
use crate::{text::count, verdict::Verdict};

const NAMED: usize = 3;

impl Results {
    /// A run qualifies if there is no objection.
    pub fn objections(&self) -> Vec<String> {
        let mut objections = self.gaps();
        let verdicts: BTreeSet<_> = self
            .cells
            .iter()
            .map(|cell| cell.verdict)
            .filter(|&verdict| verdict > Verdict::Known)
            .collect();
        for verdict in verdicts.into_iter().rev() {
            let cells = self.cells.iter().filter(|cell| cell.verdict == verdict);
            objections.extend(listing(&format!("`{verdict}`"), cells.map(|cell| &cell.id)));
        }
        objections
    }

    /// What a qualification needs and the run did not attempt.
    pub(super) fn gaps(&self) -> Vec<String> {
        let Some(required) = &self.run.required else {
            return vec![
                "this run was no qualification, which takes a profile with `qualify: true`".into(),
            ];
        };
        let ran: BTreeSet<_> = self.cells.iter().map(|cell| &cell.id).collect();
        let partial = self
            .cells
            .iter()
            .filter(|cell| !cell.all_workloads || cell.workloads.is_empty());
        let gaps = [
            (self.run.policy != Policy::Locked).then(|| "the run was not locked".into()),
            listing("missing", required.iter().filter(|id| !ran.contains(id))),
            listing("without all its workloads", partial.map(|cell| &cell.id)),
        ];
        gaps.into_iter().flatten().collect()
    }
}

fn listing<'a>(state: &str, ids: impl Iterator<Item = &'a String>) -> Option<String> {
    let ids: Vec<_> = ids.map(String::as_str).collect();
    let more = if ids.len() > NAMED { ", …" } else { "" };
    (!ids.is_empty()).then(|| {
        format!(
            "{} {state}: {}{more}",
            count(ids.len(), "cell"),
            ids[..ids.len().min(NAMED)].join(", ")
        )
    })
}
