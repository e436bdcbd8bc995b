//! Tells a misspelt field under `watch:` from one that only other builds have.

use stackproof_profiler::inspect::{self, Loaded, Root, WHOLE_STRUCT};

use crate::nearest::is_slip_for;

/// A watched name that the build lacks, while it has one that is spelt almost the same.
#[derive(Clone, Debug)]
pub struct Misspelt {
    pub name: String,
    pub near: Vec<String>,
}

/// `absent` are the watched names that `module` has no field of.
pub fn among(absent: &[String], module: &Loaded, root: &dyn Root) -> Vec<Misspelt> {
    let of_some_release = inspect::field_names();
    let without_star = absent
        .iter()
        .map(|name| name.trim_end_matches(WHOLE_STRUCT));
    let is_unknown = |name: &&str| of_some_release.iter().all(|known| known != name);
    let unknown: Vec<_> = without_star.filter(is_unknown).collect();
    if unknown.is_empty() {
        return Vec::new();
    }
    let near = inspect::names_near(&unknown, module, root, &is_slip_for);
    let suspects = unknown.into_iter().zip(near);
    suspects
        .filter(|(_, near)| !near.is_empty())
        .map(|(name, near)| Misspelt {
            name: name.into(),
            near,
        })
        .collect()
}
