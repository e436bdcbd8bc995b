//! Writes files so that runs of zeros take no room.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

/// The smallest hole that most file systems keep.
const PAGE: usize = 4096;
const BLOCK: usize = 1 << 18;

/// Gives the number of bytes that `file` then has.
pub(crate) fn copy(mut from: impl Read, file: &mut File) -> io::Result<u64> {
    static ZEROS: [u8; PAGE] = [0; PAGE];
    let mut block = Vec::new();
    let mut length = 0;
    while from.by_ref().take(BLOCK as u64).read_to_end(&mut block)? > 0 {
        let are_zeros = Vec::from_iter(block.chunks(PAGE).map(|page| page == ZEROS));
        let mut rest = &block[..];
        for pages in are_zeros.chunk_by(|one, next| one == next) {
            let run;
            (run, rest) = rest.split_at(rest.len().min(pages.len() * PAGE));
            if pages[0] {
                file.set_len(length + run.len() as u64)?;
            } else {
                file.write_all_at(run, length)?;
            }
            length += run.len() as u64;
        }
        block.clear();
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn zeros_at_the_start_in_the_middle_and_at_the_end_are_kept_and_take_no_room() {
        let mut bytes = vec![0; 3 * BLOCK + 5];
        bytes[2 * PAGE] = 1;
        bytes[2 * BLOCK - 1] = 2;
        for length in [bytes.len(), 3 * BLOCK] {
            let mut file = tempfile::NamedTempFile::new().unwrap();
            let copied = copy(&bytes[..length], file.as_file_mut()).unwrap();
            assert_eq!(copied, length as u64);
            assert!(std::fs::read(file.path()).unwrap() == bytes[..length]);
            assert!(512 * file.as_file().metadata().unwrap().blocks() < BLOCK as u64);
        }
    }
}
