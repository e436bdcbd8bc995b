//! Makes a large file small enough for a message.

use std::io::{self, Read};

use anyhow::{Result, ensure};
use flate2::{Compression, read::GzEncoder};

/// Fails if the result is longer than `limit`.
pub fn compress(plain: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    let encoder = GzEncoder::new(plain, Compression::fast());
    let length = io::copy(&mut encoder.take(limit + 1), &mut packed)?;
    ensure!(
        length <= limit,
        "it is over the limit of {} MiB, even in gzip",
        limit >> 20
    );
    Ok(packed)
}
