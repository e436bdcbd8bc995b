//! Writes files so that long runs of zeros take no room.

use std::fs::File;
use std::io::{self, Read, Seek};

const BLOCK: usize = 1 << 16;

/// Gives the number of bytes that `file` then has.
pub(super) fn copy(mut from: impl Read, file: &mut File) -> io::Result<u64> {
    static ZEROS: [u8; BLOCK] = [0; BLOCK];
    let mut block = Vec::with_capacity(BLOCK);
    let mut length = 0;
    while from.by_ref().take(BLOCK as u64).read_to_end(&mut block)? > 0 {
        length += block.len() as u64;
        if block == ZEROS {
            file.set_len(length)?;
            file.seek_relative(BLOCK as i64)?;
        } else {
            io::Write::write_all(file, &block)?;
        }
        block.clear();
    }
    Ok(length)
}
