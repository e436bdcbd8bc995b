//! Recognises a compressed stream by its first bytes, and decodes it.

use std::io::{self, BufRead, Cursor, Read};

/// This limit is far above any kernel or module, and below what would exhaust a small host.
const MAX_IN_MEMORY: usize = 1 << 30;
const LZ4_LEGACY_BLOCK: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Xz,
    Zstd,
    /// What `lz4 -l` writes, and the only LZ4 format that Linux uses.
    Lz4Legacy,
}

impl Compression {
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            [0x02, 0x21, 0x4c, 0x18, ..] => Some(Self::Lz4Legacy),
            _ => None,
        }
    }
}

/// A stream that is not compressed passes through.
pub(crate) fn reader<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match Compression::of(input.fill_buf()?) {
        Some(Compression::Gzip) => Box::new(flate2::bufread::GzDecoder::new(input)),
        Some(Compression::Xz) => Box::new(liblzma::bufread::XzDecoder::new(input)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::with_buffer(input)?),
        Some(Compression::Lz4Legacy) => Box::new(Cursor::new(lz4_legacy(&read_bounded(input)?)?)),
        None => Box::new(input),
    })
}

/// Decodes an image's layer or file to its end. Seekable layers are many gzip members, or zstd with
/// skippable frames. [`reader`] stops after one member, since other bytes follow a kernel's.
pub(crate) fn concatenated<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    match input.fill_buf()? {
        [0x1f, 0x8b, ..] => Ok(Box::new(flate2::bufread::MultiGzDecoder::new(input))),
        [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Ok(Box::new(zstd::Decoder::with_buffer(input)?)),
        _ => reader(input),
    }
}

pub(crate) fn decompress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    read_bounded(reader(bytes)?)
}

fn read_bounded(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input
        .take(MAX_IN_MEMORY as u64 + 1)
        .read_to_end(&mut bytes)?;
    within_bound(&bytes)?;
    Ok(bytes)
}

fn within_bound(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() > MAX_IN_MEMORY {
        Err(io::Error::other("it expands to more than 1 GiB"))
    } else {
        Ok(())
    }
}

/// The stream is a magic number, and then blocks that each start with their length.
fn lz4_legacy(stream: &[u8]) -> io::Result<Vec<u8>> {
    let mut rest = stream.get(4..).unwrap_or_default();
    let mut output = Vec::new();
    let mut buffer = vec![0; LZ4_LEGACY_BLOCK];
    while !rest.is_empty() {
        let (block, tail) = rest
            .split_first_chunk()
            .and_then(|(length, tail)| tail.split_at_checked(u32::from_le_bytes(*length) as usize))
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let length =
            lz4_flex::block::decompress_into(block, &mut buffer).map_err(io::Error::other)?;
        output.extend_from_slice(&buffer[..length]);
        within_bound(&output)?;
        rest = tail;
    }
    Ok(output)
}
