//! Splits cells between machines.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::Cell;

const MAX_SHARDS: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// By a hash, so that a cell stays where it is when others come and go.
    pub fn has(self, cell: &Cell) -> bool {
        stackproof_guest::hash(cell.source_key.as_bytes()) % u64::from(self.count) + 1
            == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let valid =
            numbers.filter(|(index, count)| (1..=*count).contains(index) && *count <= MAX_SHARDS);
        valid
            .map(|(index, count)| Self { index, count })
            .ok_or(format!(
                "expected I/N, from 1/N to N/N, with N up to {MAX_SHARDS}"
            ))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
