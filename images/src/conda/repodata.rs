//! The channel's index, split once by package name so that a query parses little of it.
//!
//! Not every mirror serves conda's own sharded index, but all serve `repodata.json.zst`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::time::Duration;

use rattler_conda_types::package::DistArchiveIdentifier;
use rattler_conda_types::{Matches, PackageRecord, RepoDataRecord};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::channel::Channel;
use super::error::{CondaError, Result};
use super::spec::Spec;
use crate::cache::{Cache, CacheError, Slot};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::{compression, digest};

const KIND: &str = "repodata";
const FILE: &str = "repodata.json.zst";
const MAX_AGE: Duration = Duration::from_hours(1);
const SUGGESTIONS: usize = 5;

/// Unparsed records by their archive's file name.
type Records<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct RepodataJson<'a> {
    #[serde(borrow, default)]
    packages: Records<'a>,
    #[serde(borrow, default, rename = "packages.conda")]
    conda_packages: Records<'a>,
}

/// An open index. It holds its subdirs' locks, so that no refresh replaces them during a query.
#[derive(Debug)]
pub(super) struct Repodata<'a> {
    pub channel: &'a Channel,
    subdirs: Vec<(&'static str, Slot)>,
}

impl<'a> Repodata<'a> {
    /// Offline, an index of any age will do. `wanted` is for the message when there is none.
    pub(super) fn open(channel: &'a Channel, cache: &Cache, wanted: &str) -> Result<Self> {
        let open = |subdir| {
            let slot = cache.lock(KIND, subdir)?;
            let age = slot
                .path()
                .metadata()
                .and_then(|folder| folder.modified())
                .map(|time| time.elapsed());
            if cache.is_offline() && age.is_err() {
                return Err(CacheError::Offline {
                    what: format!("{wanted} from conda-forge {}", channel.subdir),
                }
                .into());
            }
            if !cache.is_offline() && !matches!(age, Ok(Ok(age)) if age < MAX_AGE) {
                slot.fill(|folder| fetch(channel, subdir, folder))?;
            }
            Ok((subdir, slot))
        };
        Ok(Self {
            channel,
            subdirs: channel
                .subdirs()
                .into_iter()
                .map(open)
                .collect::<Result<_>>()?,
        })
    }

    /// Returns each build of a package once, by version and then by build number.
    pub(super) fn named(&self, name: &str) -> Result<Vec<RepoDataRecord>> {
        let mut builds = HashMap::new();
        for (subdir, slot) in &self.subdirs {
            let path = slot.path().join(shard_of(name));
            if !path.exists() {
                continue;
            }
            let text = fs::read_to_string(&path).doing("read", &path)?;
            let shard: Records<'_> = serde_json::from_str(&text).doing("read", &path)?;
            // `.conda` sorts before `.tar.bz2`, so it wins where a build has both.
            for (file, json) in shard.iter().filter(|(file, _)| name_of(file) == name) {
                match self.record(subdir, file, json) {
                    Some(record) => {
                        _ = builds
                            .entry(record.identifier.identifier.clone())
                            .or_insert(record)
                    }
                    None => tracing::debug!(
                        "skipping {subdir}/{file}: it is malformed or has no SHA-256"
                    ),
                }
            }
        }
        let mut records = Vec::from_iter(builds.into_values());
        records.sort_by_cached_key(
            |RepoDataRecord {
                 package_record: record,
                 url,
                 ..
             }| {
                (
                    record.version.version().clone(),
                    record.build_number,
                    url.clone(),
                )
            },
        );
        Ok(records)
    }

    /// Returns the builds that match, in the order of [`Self::named`]. There is at least one.
    pub(super) fn matching(&self, spec: &Spec) -> Result<Vec<RepoDataRecord>> {
        let subdir = self.channel.subdir;
        let (matching, others): (Vec<_>, Vec<_>) = self
            .named(&spec.name)?
            .into_iter()
            .partition(|record| spec.matcher.matches(record));
        if !matching.is_empty() {
            return Ok(matching);
        }
        if others.is_empty() {
            let name = spec.name.clone();
            return Err(CondaError::NoPackage { name, subdir });
        }
        Err(CondaError::NoMatch {
            spec: spec.text.clone(),
            subdir,
            nearest: nearest(spec, &others),
        })
    }

    fn record(&self, subdir: &str, file: &str, json: &RawValue) -> Option<RepoDataRecord> {
        let record: PackageRecord = serde_json::from_str(json.get()).ok()?;
        // A download without a digest could not be checked.
        record.sha256?;
        Some(RepoDataRecord {
            package_record: record,
            identifier: DistArchiveIdentifier::try_from_filename(file)?,
            url: self.channel.url.join(&format!("{subdir}/{file}")).ok()?,
            channel: None,
        })
    }
}

/// The package is spelled as in the archive's file name, which can then be put together again.
pub(super) fn package_of(record: &RepoDataRecord) -> Package {
    let file = &record.identifier.identifier;
    Package {
        name: file.name.clone(),
        version: format!("{}={}", file.version, file.build_string),
        sha256: record
            .package_record
            .sha256
            .map(hex::encode)
            .unwrap_or_default(),
    }
}

/// Suggests the newest of the builds that share the longest start with the spec.
fn nearest(spec: &Spec, records: &[RepoDataRecord]) -> String {
    let packages = records.iter().map(package_of);
    let mut pins =
        Vec::from_iter(packages.map(|package| format!("{}={}", package.name, package.version)));
    pins.sort_by_key(|pin| {
        pin.bytes()
            .zip(spec.text.bytes())
            .take_while(|(a, b)| a == b)
            .count()
    });
    pins.reverse();
    pins.truncate(SUGGESTIONS);
    pins.join(", ")
}

fn fetch(channel: &Channel, subdir: &'static str, folder: &Path) -> Result<()> {
    tracing::info!("fetching conda-forge's index for {subdir}");
    let bad = |cause: String| CondaError::BadIndex { subdir, cause };
    let path = folder.join(FILE);
    if !channel.download(&format!("{subdir}/{FILE}"), &path)? {
        return Err(bad(format!("there is no {FILE}")));
    }
    let json = compression::decompress(&fs::read(&path).doing("read", &path)?);
    let json = json.map_err(|error| bad(error.to_string()))?;
    fs::remove_file(&path).doing("remove", &path)?;
    let index: RepodataJson<'_> =
        serde_json::from_slice(&json).map_err(|error| bad(error.to_string()))?;

    let mut shards = HashMap::<_, Records<'_>>::new();
    for (file, record) in index.packages.into_iter().chain(index.conda_packages) {
        shards
            .entry(shard_of(name_of(&file)))
            .or_default()
            .insert(file, record);
    }
    for (shard, records) in &shards {
        let path = folder.join(shard);
        let json = serde_json::to_vec(records).doing("write", &path)?;
        fs::write(&path, json).doing("write", &path)?;
    }
    Ok(())
}

/// An archive is named `NAME-VERSION-BUILD.EXTENSION`, and only its name may hold a dash.
fn name_of(file: &str) -> &str {
    file.rsplitn(3, '-').last().unwrap_or(file)
}

fn shard_of(name: &str) -> String {
    format!("{}.json", &digest::key([name])[..2])
}
