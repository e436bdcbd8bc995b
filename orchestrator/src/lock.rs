//! The lock: the name, version and digest of every package, image and kernel that a matrix resolves
//! to.

use std::{collections::BTreeMap, io, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};
use stackproof_images::{Package, Pins};

use crate::{
    files,
    yaml::{self, Document},
};

const HEADING: &str = "# Written by stackproof. `stackproof update` refreshes it.\n";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Lock {
    version: u32,
    requests: BTreeMap<String, Vec<Line>>,
}

/// A package is written as `NAME VERSION SHA256`, so that a change to one package is a change to
/// one line.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Line(Package);

/// A lock that does not exist is empty.
pub fn read(path: &Path) -> Result<Pins, yaml::Error> {
    let lock: Lock = match Document::read(path) {
        Err(error) if error.is_not_found() => return Ok(Pins::new()),
        document => document?.parse()?,
    };
    let packages = |lines: Vec<Line>| lines.into_iter().map(|line| line.0).collect();
    Ok(lock
        .requests
        .into_iter()
        .map(|(request, lines)| (request, packages(lines)))
        .collect())
}

pub fn text(pins: &Pins) -> io::Result<String> {
    let requests = pins.iter().map(|(request, packages)| {
        (
            request.clone(),
            packages.iter().cloned().map(Line).collect(),
        )
    });
    let lock = Lock {
        version: yaml::VERSION,
        requests: requests.collect(),
    };
    Ok(HEADING.to_owned() + &serde_yaml::to_string(&lock).map_err(io::Error::other)?)
}

pub fn write(path: &Path, pins: &Pins) -> anyhow::Result<()> {
    let written = text(pins).and_then(|text| files::replace(path, text.as_bytes()));
    written.map_err(|error| anyhow::anyhow!("cannot write {}: {error}", path.display()))
}

/// Lists what `new` would change in `old`, with one line for each change under its request.
pub fn changes(old: &Pins, new: &Pins) -> Vec<String> {
    let of_request = |(request, packages): (&String, &Vec<Package>)| match old.get(request) {
        Some(known) if known == packages => Vec::new(),
        Some(known) => {
            let lines = stackproof_images::changes(known, packages)
                .into_iter()
                .map(|line| format!("  {line}"));
            [format!("moved  {request}")]
                .into_iter()
                .chain(lines)
                .collect()
        }
        None => vec![format!("added  {request}")],
    };
    new.iter().flat_map(of_request).collect()
}

impl From<Line> for String {
    fn from(
        Line(Package {
            name,
            version,
            sha256,
        }): Line,
    ) -> Self {
        format!("{name} {version} {sha256}")
    }
}

impl TryFrom<String> for Line {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FromStr for Line {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // These words become arguments of apt, and names in the cache.
        let is_plain =
            |word: &str| word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let is_digest = |word: &str| {
            word == "-" || word.len() == 64 && word.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [name, version, sha256] if is_plain(name) && is_digest(sha256) => Ok(Self(Package {
                name: name.into(),
                version: version.into(),
                sha256: sha256.into(),
            })),
            _ => Err(format!(
                "{text:?} is not `NAME VERSION SHA256`; take the lock from git, \
                 or delete it and run `stackproof update`"
            )),
        }
    }
}
