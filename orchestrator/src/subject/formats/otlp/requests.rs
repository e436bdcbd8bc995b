//! Takes the messages out of the requests that a collector has kept.

use std::{borrow::Cow, io::Read};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;

/// A second of a guest takes some tens of KiB. Decoding can make a message fifty times larger.
const MAX_MESSAGE_BYTES: usize = 8 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;

pub(super) struct Requests<'a> {
    rest: &'a [u8],
    unpacked_bytes: usize,
}

impl<'a> Requests<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            unpacked_bytes: 0,
        }
    }

    /// A request's body is one frame of gRPC: a flag for compression, a length and the message.
    fn read(&mut self) -> Result<Cow<'a, [u8]>> {
        let (body, rest) = after_length(std::mem::take(&mut self.rest))?;
        self.rest = rest;
        let (is_compressed, framed) = body.split_first().context("it is cut short")?;
        let (packed, beyond) = after_length(framed)?;
        ensure!(beyond.is_empty(), "more follows it in its request");
        let message: Cow<'_, [u8]> = match is_compressed {
            0 => packed.into(),
            1 => {
                let mut plain = Vec::new();
                let mut unpacker = GzDecoder::new(packed).take(MAX_MESSAGE_BYTES as u64 + 1);
                unpacker
                    .read_to_end(&mut plain)
                    .context("it is compressed, and not by a sound gzip")?;
                plain.into()
            }
            _ => bail!("it is not in a frame of gRPC"),
        };
        self.unpacked_bytes += message.len();
        ensure!(
            message.len() <= MAX_MESSAGE_BYTES && self.unpacked_bytes <= MAX_TOTAL_BYTES,
            "it unpacks beyond the limit of {} MiB for one message, or {} MiB for all",
            MAX_MESSAGE_BYTES >> 20,
            MAX_TOTAL_BYTES >> 20
        );
        Ok(message)
    }
}

impl<'a> Iterator for Requests<'a> {
    type Item = Result<Cow<'a, [u8]>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.rest.is_empty()).then(|| self.read())
    }
}

/// Splits off as many bytes as the first four say.
fn after_length(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let split = bytes
        .split_first_chunk()
        .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize));
    split.context("it is cut short")
}
