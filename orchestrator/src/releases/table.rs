//! A maintainer's table of offsets: which value each field has in which range of releases.

use std::{collections::BTreeMap, fmt, path::Path};

use anyhow::{Result, bail};
use semver::VersionReq;
use serde::{Deserialize, Serialize};
use stackproof_profiler::Arch;

use crate::{
    values::Keyword,
    yaml::{self, Document, Step},
};

/// A release's major, minor and patch numbers. A pre-release counts as the release that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub [u64; 3]);

/// A field that has no value is one that the releases do not have.
pub type Fields = BTreeMap<String, Option<i64>>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `version` and `ranges`")]
pub struct Table {
    version: u32,
    ranges: Vec<Range>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `releases` and `fields`")]
struct Range {
    releases: String,
    #[serde(default, deserialize_with = "any_spelling")]
    arch: Option<Arch>,
    fields: Fields,
}

fn any_spelling<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Arch>, D::Error> {
    Ok(Option::<Keyword<Arch>>::deserialize(from)?.map(|keyword| keyword.0))
}

impl Version {
    /// Reads the three numbers that `text` starts with.
    pub fn of(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, '.');
        let (major, minor, rest) = (parts.next()?, parts.next()?, parts.next()?);
        let patch = rest.split(|it: char| !it.is_ascii_digit()).next()?;
        Some(Self([
            major.parse().ok()?,
            minor.parse().ok()?,
            patch.parse().ok()?,
        ]))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

impl Range {
    /// A version with no operator stands for all that start so, and not for later ones as in Cargo.
    fn requirement(&self) -> Result<VersionReq, semver::Error> {
        let with_operator = |part: &str| match part.trim().trim_start_matches('=') {
            bare if bare.starts_with(|first: char| first.is_ascii_digit()) => format!("={bare}"),
            _ => part.replace("==", "="),
        };
        Vec::from_iter(self.releases.split(',').map(with_operator))
            .join(",")
            .parse()
    }

    fn covers(&self, Version([major, minor, patch]): Version, arch: Arch) -> bool {
        let version = semver::Version::new(major, minor, patch);
        self.arch.is_none_or(|own| own == arch)
            && self.requirement().is_ok_and(|it| it.matches(&version))
    }
}

impl Table {
    pub fn read(path: &Path) -> Result<Self, yaml::Error> {
        let document = Document::read(path)?;
        let table: Self = document.parse_leniently()?;
        let refusal = |place: &[Step], message: String| {
            Err(document.error_at(&[&[Step::key("ranges")], place].concat(), message))
        };
        if table.ranges.is_empty() {
            return refusal(&[], "`ranges` is empty, so nothing could be checked".into());
        }
        for (index, range) in table.ranges.iter().enumerate() {
            let at = |key| [Step::Item(index), Step::key(key)];
            if let Err(error) = range.requirement() {
                let example = "such as `3.12` or `>=3.14.0, <3.14.5`";
                let releases = &range.releases;
                let message = format!("`{releases}` is no range of releases, {example}: {error}");
                return refusal(&at("releases"), message);
            }
            if range.fields.is_empty() {
                return refusal(&at("fields"), "`fields` is empty; give it a field".into());
            }
        }
        Ok(table)
    }

    /// Joins the releases that follow one another with the same values.
    pub fn of(releases: &[(Version, Fields)], arch: Arch) -> Result<Self> {
        let mut releases = releases.to_vec();
        releases.sort();
        releases.dedup();
        if let Some(pair) = releases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let version = pair[0].0;
            bail!("two builds of {version} differ, so no table fits both; sweep them one by one");
        }
        let range = |alike: &[(Version, Fields)]| Range {
            releases: format!(">={}, <={}", alike[0].0, alike[alike.len() - 1].0),
            arch: Some(arch),
            fields: alike[0].1.clone(),
        };
        Ok(Self {
            version: yaml::VERSION,
            ranges: releases.chunk_by(|a, b| a.1 == b.1).map(range).collect(),
        })
    }

    /// Every field that some range names.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.ranges.iter().flat_map(|range| range.fields.keys())
    }

    /// All that the table says of a release. It is empty if no range covers it.
    pub fn fields_in(&self, version: Version, arch: Arch) -> Result<Fields> {
        let covering = self.ranges.iter().filter(|it| it.covers(version, arch));
        let mut fields = BTreeMap::new();
        for range in covering {
            for (name, value) in &range.fields {
                if let Some((earlier, other)) = fields.insert(name, (value, &range.releases))
                    && earlier != value
                {
                    bail!(
                        "the table gives `{name}` two values in {version}, under `{other}` and `{}`; \
                         narrow one of these ranges",
                        range.releases
                    );
                }
            }
        }
        let fields = fields.into_iter();
        Ok(fields
            .map(|(name, (value, _))| (name.clone(), *value))
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_covers_what_people_mean_by_it() {
        let covered = |releases: &str| {
            let range = Range {
                releases: releases.into(),
                arch: None,
                fields: Fields::new(),
            };
            let mut all = vec!["3.1.4", "3.12.0", "3.12.10", "3.13.0rc1", "3.13.5"];
            all.retain(|it| range.covers(Version::of(it).unwrap(), Arch::HOST));
            all.join(" ")
        };
        for minor in [
            "3.12",
            "3.12.*",
            "==3.12",
            ">=3.12,<3.13",
            " > 3.1 , <= 3.12",
        ] {
            assert_eq!(covered(minor), "3.12.0 3.12.10", "{minor}");
        }
        assert_eq!(covered("3.1"), "3.1.4");
        assert_eq!(covered("3.12.1"), "");
        assert_eq!(covered(">=3.12.2"), "3.12.10 3.13.0rc1 3.13.5");
    }
}
