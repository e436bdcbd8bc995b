//! Turns a matrix, a profile and the command line's selectors into cells.

use std::collections::BTreeSet;

use stackproof_images::Policy;
use wildmatch::WildMatch;

use super::{
    cell::{Cell, Minors},
    file::{Matrix, Profile},
    known::Known,
    listed::Listed,
    profilers::SelectedProfilers,
    selectors::{CellNames, Selectors, any_matches, keep_matching, may_match},
};
use crate::{
    nearest,
    verdict::{FailOn, Untested},
};

#[derive(Debug)]
pub struct Selection {
    /// The cells, in the matrix's order. There is at least one.
    pub cells: Vec<Cell>,
    /// The cells that the selectors allow, and that do not run because no selected profiler reads
    /// their language.
    pub unread: Vec<Cell>,
    pub profilers: SelectedProfilers,
    pub fail_on: FailOn,
    /// The ids of the cells that the profile lets be green without a golden.
    pub may_be_new: BTreeSet<String>,
    pub qualify: bool,
    /// The builds of the matrix that none of the cells is of.
    pub left_aside: Vec<String>,
}

impl Selection {
    /// The `known:` entries that should match a check of these cells, and those that name no cell
    /// of the matrix at all.
    pub fn known_to_match(&self, matrix: &Matrix) -> Vec<Known> {
        let mut entries = matrix.known.clone();
        entries.retain(|known| {
            self.cells.iter().any(|cell| known.is_tested_by(cell))
                || !matrix
                    .builds()
                    .any(|listed| may_name_a_cell(known, &listed))
        });
        entries
    }
}

/// The command line can put a build on any backend and kernel.
fn may_name_a_cell(known: &Known, listed: &Listed<'_>) -> bool {
    let build = format!("{}/{}", listed.distro_name, listed.name);
    if listed.build.each.is_some() {
        return may_match(&known.cell, &build);
    }
    let mut backends = vec!["docker".to_owned(), "static".to_owned()];
    backends.extend(
        listed
            .matrix
            .kernels
            .keys()
            .map(|name| format!("qemu-{name}")),
    );
    listed.arch().iter().any(|arch| {
        let mut ids = backends
            .iter()
            .map(|backend| format!("{build}/{arch}/{backend}"));
        ids.any(|id| known.names_cell(&id))
    })
}

impl Selectors {
    /// The policy that the profile asks for.
    pub fn policy(&self, matrix: &Matrix) -> Policy {
        match self
            .profile
            .as_deref()
            .and_then(|name| matrix.profiles.get(name))
        {
            Some(Profile { qualify: true, .. }) => Policy::Locked,
            Some(Profile { latest: true, .. }) => Policy::Latest,
            _ => Policy::Pinned,
        }
    }

    pub fn select(&self, matrix: &Matrix, minors: Minors<'_>) -> Result<Selection, Untested> {
        let everything = Profile::default();
        let profile = self.profile_in(matrix)?.unwrap_or(&everything);
        let globs = self.cell_globs(profile);
        let all = self.expand(matrix, profile, minors)?.into_iter();
        let (mut cells, mut unread): (Vec<_>, Vec<_>) = all.partition(Cell::has_a_profiler);
        unread.retain(|cell| self.allows(cell) && any_matches(&globs, &cell.id()));
        if cells.is_empty() {
            let message = "no build has all that the profile, the kernel and the profilers ask for";
            return Err(Untested(message.into()));
        }
        keep_matching(&mut cells, "cells:", &globs, |cell| vec![cell.id()])?;
        self.keep(&mut cells, |cell| CellNames {
            distro: cell.distro.to_string(),
            build: cell.build.to_string(),
            arch: cell.arch,
            id: cell.id(),
        })?;
        self.keep_workloads(&mut cells)?;
        let lenient = profile.may_be_new.iter().map(|glob| WildMatch::new(glob));
        let lenient: Vec<_> = lenient.collect();
        let ids = cells.iter().map(Cell::id);
        let may_be_new = ids.filter(|id| lenient.iter().any(|glob| glob.matches(id)));
        Ok(Selection {
            may_be_new: may_be_new.collect(),
            left_aside: builds_without_a_cell(matrix, &cells),
            profilers: self.selected_profilers(matrix, profile, &cells),
            cells,
            unread,
            fail_on: profile.fail_on.map(|keyword| keyword.0).unwrap_or_default(),
            qualify: profile.qualify,
        })
    }

    fn profile_in<'a>(&self, matrix: &'a Matrix) -> Result<Option<&'a Profile>, Untested> {
        let Some(name) = &self.profile else {
            return Ok(None);
        };
        let profile = matrix.profiles.get(name.as_str()).ok_or_else(|| {
            let advice = nearest::advice(name, matrix.profiles.keys().map(|name| &**name));
            let instead = "`--cell '*'` selects the whole matrix";
            Untested(format!(
                "the matrix has no profile `{name}`; {advice}\n{instead}"
            ))
        })?;
        Ok(Some(profile))
    }

    /// An id ends in its backend and kernel, which the command line may have replaced.
    fn cell_globs(&self, profile: &Profile) -> Vec<String> {
        let globs = profile
            .cells
            .iter()
            .flatten()
            .map(|glob| match glob.rsplit_once('/') {
                Some((start, _)) if glob.matches('/').count() == 3 && self.replaces_backends() => {
                    format!("{start}/*")
                }
                _ => glob.clone(),
            });
        globs.collect()
    }

    fn keep_workloads(&self, cells: &mut Vec<Cell>) -> Result<(), Untested> {
        if self.workload.is_empty() {
            return Ok(());
        }
        let names = |cell: &Cell| {
            cell.workloads
                .iter()
                .map(|workload| workload.name.clone())
                .collect()
        };
        keep_matching(cells, "--workload", &self.workload, names)?;
        let patterns: Vec<_> = self
            .workload
            .iter()
            .map(|glob| WildMatch::new(glob))
            .collect();
        for cell in cells {
            cell.keep_workloads(|name| patterns.iter().any(|pattern| pattern.matches(name)));
        }
        Ok(())
    }
}

fn builds_without_a_cell(matrix: &Matrix, cells: &[Cell]) -> Vec<String> {
    let taken: BTreeSet<_> = cells
        .iter()
        .map(|cell| (&cell.distro, &cell.build))
        .collect();
    let is_taken = |listed: &Listed<'_>| {
        // The names of a range's minor versions follow the build's own in this order.
        taken
            .range((listed.distro_name, listed.name)..)
            .take_while(|(distro, build)| {
                *distro == listed.distro_name && build.starts_with(&**listed.name)
            })
            .any(|(_, build)| listed.is_named(build))
    };
    let left_aside = matrix.builds().filter(|listed| !is_taken(listed));
    left_aside
        .map(|listed| format!("{}/{}", listed.distro_name, listed.name))
        .collect()
}
