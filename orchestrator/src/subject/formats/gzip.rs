//! Unpacks an output that is in gzip, within a limit.

use std::{borrow::Cow, io::Read};

use anyhow::{Result, ensure};
use flate2::read::GzDecoder;

const MAX_BYTES: u64 = 128 << 20;

/// What is not gzipped comes back as it is.
pub fn gunzip(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes.into());
    }
    let mut plain = Vec::new();
    GzDecoder::new(bytes)
        .take(MAX_BYTES + 1)
        .read_to_end(&mut plain)?;
    ensure!(
        plain.len() as u64 <= MAX_BYTES,
        "it expands to more than {} MiB",
        MAX_BYTES >> 20
    );
    Ok(plain.into())
}
