//! What is read of one release: its facts, the truth about them, and the fields that are watched.

use std::collections::BTreeSet;

use anyhow::Result;
use stackproof_images::Cache;
use stackproof_profiler::{
    Arch, Fact, Facts, Source, Value,
    inspect::{self, TrueValue, WHOLE_STRUCT},
};

use super::release::Release;
use crate::survey::{
    file::{Inspected, Located},
    misspelt::{self, Misspelt},
};

/// What a command wants to know of each release.
#[derive(Clone, Debug)]
pub struct Wish {
    pub arch: Arch,
    pub watch: Vec<String>,
    /// Whether a release without DWARF has its headers compiled even if nothing is watched.
    pub headers: bool,
}

#[derive(Debug)]
pub struct Reading {
    /// What our profiler makes of the file.
    pub ours: Inspected,
    true_values: Vec<TrueValue>,
    /// The watched fields, by the name of their fact.
    pub watched: Facts,
    pub not_watched: Vec<String>,
    pub misspelt: Vec<Misspelt>,
    /// Those of `not_watched` whose struct the release describes, so that they are surely absent.
    absent: Vec<String>,
    /// Why its headers could not be compiled.
    pub note: Option<String>,
}

impl Reading {
    pub fn of_release(release: &Release, cache: &Cache, wish: &Wish) -> Result<Self> {
        let mut located = release.locate(cache, wish.arch)?;
        let mut reading = Self::of(&located, &wish.watch)?;
        let mut sources = reading.true_values.iter().map(|truth| truth.source);
        let has_dwarf = sources.any(|source| source == Source::Dwarf);
        if has_dwarf || !wish.headers && reading.not_watched.is_empty() {
            return Ok(reading);
        }
        match release.headers(cache, wish.arch) {
            Ok(None) => {}
            Ok(headers) => {
                located.surroundings.headers = headers;
                reading = Self::of(&located, &wish.watch)?;
            }
            Err(error) => reading.note = Some(format!("its headers are not used: {error:#}")),
        }
        Ok(reading)
    }

    pub fn of(located: &Located, watch: &[String]) -> Result<Self> {
        let (module, root) = (&located.module, &located.surroundings);
        let ours = located.inspect()?;
        let watched = inspect::watch(watch, module, root);
        let not_watched = inspect::not_watched(watch, &watched);
        let struct_of =
            |name: &String| name.split('.').next().unwrap_or_default().to_owned() + WHOLE_STRUCT;
        let structs = Vec::from_iter(BTreeSet::from_iter(not_watched.iter().map(struct_of)));
        let unknown = inspect::not_watched(&structs, &inspect::watch(&structs, module, root));
        let mut absent = not_watched.clone();
        absent.retain(|name| !unknown.contains(&struct_of(name)));
        let as_fact = |(name, fact)| (format!("watch.{name}"), fact);
        Ok(Self {
            ours,
            true_values: inspect::true_values(module, root),
            watched: watched.into_iter().map(as_fact).collect(),
            misspelt: misspelt::among(&not_watched, module, root),
            not_watched,
            absent,
            note: None,
        })
    }

    /// Our facts and the watched fields. Each has the value that the release states, if it does.
    pub fn facts(&self) -> Facts {
        let mut facts = self.ours.inspection.facts.clone();
        // The most direct truth comes first, and so is written last.
        for truth in self.true_values.iter().rev() {
            if let Some(fact) = facts.get_mut(truth.fact) {
                *fact = Fact::number(truth.value, truth.source, truth.from);
            }
        }
        facts.extend(self.watched.clone());
        facts
    }

    /// Whether a watched field is not in its struct, and is no slip for one that is.
    pub fn surely_lacks(&self, field: &str) -> bool {
        self.absent.iter().any(|name| name == field)
            && self.misspelt.iter().all(|slip| slip.name != field)
    }

    /// The facts that nothing but our own table gives. These cannot show a move.
    pub fn assumed(&self) -> BTreeSet<String> {
        let facts = self.facts().into_iter();
        let assumed = facts.filter(|(_, fact)| fact.source == Source::Table);
        assumed.map(|(name, _)| name).collect()
    }

    /// One line for each value on which our profiler disagrees with the release.
    pub fn disputes(&self) -> Vec<String> {
        let dispute = |truth: &TrueValue| {
            let ours = self.ours.inspection.facts.get(truth.fact)?;
            (ours.value != Value::Number(truth.value)).then(|| truth.dispute_with(ours))
        };
        self.true_values.iter().filter_map(dispute).collect()
    }
}
