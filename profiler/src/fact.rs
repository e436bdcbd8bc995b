//! Named values that a profiler needs, each with where it came from.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

pub type Facts = BTreeMap<String, Fact>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub value: Value,
    pub source: Source,
    /// The function, field or table that gave the value.
    pub from: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a fact's value is a whole number or a word")]
pub enum Value {
    Number(i64),
    Word(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Code,
    Reloc,
    Symbol,
    DebugOffsets,
    Dwarf,
    /// The release's own headers, compiled with the build's configuration.
    Headers,
    Btf,
    Table,
}

impl Fact {
    pub fn number(value: i64, source: Source, from: impl Into<String>) -> Self {
        Self {
            value: Value::Number(value),
            source,
            from: from.into(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Word(word) => f.pad(word),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Code => "code",
            Self::Reloc => "reloc",
            Self::Symbol => "symbol",
            Self::DebugOffsets => "debug-offsets",
            Self::Dwarf => "dwarf",
            Self::Headers => "headers",
            Self::Btf => "btf",
            Self::Table => "table",
        })
    }
}
