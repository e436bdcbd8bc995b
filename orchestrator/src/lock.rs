//! The lock: the name, version and digest of every package, image and kernel that a matrix resolves
//! to.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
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

/// A change to a lock. While it lasts, every other stackproof that wants to change the lock waits.
pub struct Edit {
    /// The lock as it is now, to be changed and then saved.
    pub pins: Pins,
    path: PathBuf,
    _folder: File,
}

impl Edit {
    pub fn begin(path: &Path) -> anyhow::Result<Self> {
        let path = files::resolved(path);
        // The file itself is replaced by rename and may not exist, so its folder is what is held.
        let folder = path.parent().unwrap_or(&path);
        let folder = fs::create_dir_all(folder)
            .and_then(|()| File::open(folder))
            .with_context(|| format!("cannot write {}", path.display()))?;
        // Some file systems have no locks. There, reading the pins this late is all that helps.
        let _ = folder.lock();
        Ok(Self {
            pins: read(&path)?,
            path,
            _folder: folder,
        })
    }

    pub fn save(&self) -> anyhow::Result<()> {
        write(&self.path, &self.pins)
    }
}

/// The SHA-256 of one request's packages.
pub fn digest(packages: &[Package]) -> String {
    let mut hasher = Sha256::new();
    for package in packages {
        hasher.update(String::from(Line(package.clone())) + "\n");
    }
    hex::encode(hasher.finalize())
}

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
    let mut lines = Vec::new();
    for (request, packages) in new {
        match old.get(request) {
            Some(pinned) if pinned == packages => {}
            Some(pinned) => {
                lines.push(format!("moved  {request}"));
                let changes = stackproof_images::changes(pinned, packages);
                lines.extend(changes.iter().map(|change| format!("  {change}")));
            }
            None => lines.push(format!("added  {request}")),
        }
    }
    lines
}

impl From<Line> for String {
    fn from(Line(package): Line) -> Self {
        format!("{} {} {}", package.name, package.version, package.sha256)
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
