//! Reads a message's samples in either revision of the protocol.
//!
//! The two have one service name, and differ only in the numbers of a sample's fields. A sample may
//! fit both, so the whole message is told by where `process.pid` stands.
//!
//! | revision | a sample's fields 2, 3 and 4 | `process.pid` is |
//! |---|---|---|
//! | older | values, attributes, link | the sample's |
//! | newer | attributes, link, values | the resource's, or else the sample's |

use anyhow::{Context, Result, bail};
use opentelemetry_proto::tonic::{
    profiles::v1development::{ProfilesDictionary, Sample, ValueType},
    resource::v1::Resource,
};
use prost::Message as _;

use super::tables::Tables;

const PID: &str = "process.pid";
const TID: &str = "thread.id";
const NEITHER: &str = "it fits neither revision of OTLP's profiles that stackproof knows";
/// Profiles of these types hold no samples of the processor.
const OTHER_TYPES: [&str; 2] = ["off_cpu", "events"];

/// `ExportProfilesServiceRequest`, down to where the revisions part.
#[derive(prost::Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<ResourceProfiles>,
    #[prost(message, optional, tag = "2")]
    dictionary: Option<ProfilesDictionary>,
}

#[derive(prost::Message)]
struct ResourceProfiles {
    #[prost(message, optional, tag = "1")]
    resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<ScopeProfiles>,
}

#[derive(prost::Message)]
struct ScopeProfiles {
    #[prost(message, repeated, tag = "2")]
    profiles: Vec<Profile>,
}

#[derive(prost::Message)]
struct Profile {
    #[prost(message, optional, tag = "1")]
    sample_type: Option<ValueType>,
    #[prost(bytes = "vec", repeated, tag = "2")]
    samples: Vec<Vec<u8>>,
}

#[derive(prost::Message)]
struct OlderSample {
    #[prost(int32, tag = "1")]
    stack_index: i32,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(int32, repeated, tag = "3")]
    attribute_indices: Vec<i32>,
    #[prost(int32, tag = "4")]
    link_index: i32,
    #[prost(fixed64, repeated, tag = "5")]
    timestamps_unix_nano: Vec<u64>,
}

#[derive(Clone, Copy)]
enum Revision {
    Older,
    Newer,
}

pub(super) struct Message {
    resources: Vec<ResourceProfiles>,
    pub dictionary: ProfilesDictionary,
}

/// The samples of one thread on one stack.
pub(super) struct Taken {
    pub stack_index: i32,
    pub pid: u32,
    pub tid: Option<u32>,
    pub count: u64,
    /// There is one for each sample, or none.
    pub timestamps: Vec<u64>,
}

impl Revision {
    fn decode(self, bytes: &[u8]) -> Result<Sample, prost::DecodeError> {
        match self {
            Self::Newer => Sample::decode(bytes),
            Self::Older => OlderSample::decode(bytes).map(|older| Sample {
                stack_index: older.stack_index,
                attribute_indices: older.attribute_indices,
                link_index: older.link_index,
                values: older.values,
                timestamps_unix_nano: older.timestamps_unix_nano,
            }),
        }
    }
}

impl Message {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let Request {
            resources,
            dictionary,
        } = Request::decode(bytes).context(NEITHER)?;
        if dictionary.is_none() && !bytes.is_empty() {
            bail!("{NEITHER}: it has no dictionary");
        }
        Ok(Self {
            resources,
            dictionary: dictionary.unwrap_or_default(),
        })
    }

    /// `hertz` turns processor time into a number of samples.
    pub fn samples(&self, hertz: u32) -> Result<Vec<Taken>> {
        for resource in &self.resources {
            if self.pid_of(resource)?.is_some() {
                return self.samples_as(Revision::Newer, hertz);
            }
        }
        match [Revision::Older, Revision::Newer].map(|revision| self.samples_as(revision, hertz)) {
            [Ok(older), Ok(_)] if !older.is_empty() => bail!("{NEITHER} alone, but both"),
            [Ok(samples), _] | [_, Ok(samples)] => Ok(samples),
            [Err(older), Err(newer)] => {
                bail!("{NEITHER}. As the older: {older:#}. As the newer: {newer:#}")
            }
        }
    }

    fn pid_of(&self, profiles: &ResourceProfiles) -> Result<Option<u32>> {
        let attributes = profiles.resource.iter().flat_map(|it| &it.attributes);
        Tables(&self.dictionary).number_among(attributes, PID)
    }

    fn samples_as(&self, revision: Revision, hertz: u32) -> Result<Vec<Taken>> {
        let tables = Tables(&self.dictionary);
        let mut all = Vec::new();
        for resource in &self.resources {
            let pid_of_resource = self.pid_of(resource)?;
            for profile in resource.scopes.iter().flat_map(|scope| &scope.profiles) {
                let ValueType {
                    type_strindex,
                    unit_strindex,
                } = profile.sample_type.unwrap_or_default();
                if OTHER_TYPES.contains(&tables.string(type_strindex)?) {
                    continue;
                }
                let is_time = tables.string(unit_strindex)? == "nanoseconds";
                for bytes in &profile.samples {
                    let sample = revision.decode(bytes).context(NEITHER)?;
                    let pid = pid_of_resource.or(tables.number(&sample.attribute_indices, PID)?);
                    tables.locations(sample.stack_index)?;
                    all.push(Taken {
                        stack_index: sample.stack_index,
                        pid: pid.with_context(|| format!("a sample has no `{PID}`"))?,
                        tid: tables.number(&sample.attribute_indices, TID)?,
                        count: count_of(&sample, is_time, hertz),
                        timestamps: sample.timestamps_unix_nano,
                    });
                }
            }
        }
        Ok(all)
    }
}

fn count_of(sample: &Sample, is_time: bool, hertz: u32) -> u64 {
    let value = sample
        .values
        .first()
        .map_or(0, |&value| value.max(0) as u64);
    match sample.timestamps_unix_nano.len() {
        0 if is_time => (value as f64 * f64::from(hertz) / 1e9).round() as u64,
        0 => value,
        samples => samples as u64,
    }
}
