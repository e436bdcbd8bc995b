//! Finds an instruction's line entry through Ruby's succinct index.
//!
//! The index is a bit vector with one bit for each word of bytecode, set where an
//! entry starts, together with counts of the bits before each block.

use crate::Memory;

/// The first positions have their rank stored directly: nine to a word, seven bits each.
const DIRECT: u32 = 54;
const BLOCK_BITS: u32 = 512;
/// A block is its rank, seven ranks of nine bits for its words, and eight words of bits.
const BLOCK_BYTES: u32 = 80;

/// How many entries start at or before `position`.
pub(super) fn rank(memory: &impl Memory, index: u64, position: u32) -> Option<u64> {
    let Some(position) = position.checked_sub(DIRECT) else {
        return Some(memory.word(index, position / 9 * 8)? >> (position % 9 * 7) & 0x7f);
    };
    let block = DIRECT / 9 * 8 + position / BLOCK_BITS * BLOCK_BYTES;
    let word = position % BLOCK_BITS / 64;
    let before_word = match word {
        0 => 0,
        _ => memory.word(index, block + 8)? >> ((word - 1) * 9) & 0x1ff,
    };
    let in_word = (memory.word(index, block + 16 + 8 * word)? << (63 - position % 64)).count_ones();
    Some(memory.field::<4>(index, block)? + before_word + u64::from(in_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_equal_a_plain_count_across_words_and_blocks() {
        let starts = |position: u64| position.is_multiple_of(3) || position.is_multiple_of(7);
        let count =
            |range: std::ops::Range<u64>| range.filter(|&position| starts(position)).count() as u64;
        let mut words: Vec<u64> = (0..6)
            .map(|i| (0..9).map(|j| count(0..9 * i + j + 1) << (7 * j)).sum())
            .collect();
        for block in [54, 54 + 512] {
            words.push(count(0..block));
            words.push(
                (1..8)
                    .map(|i| count(block..block + 64 * i) << (9 * (i - 1)))
                    .sum(),
            );
            words.extend((0..8).map(|i| {
                (0..64)
                    .map(|j| u64::from(starts(block + 64 * i + j)) << j)
                    .sum::<u64>()
            }));
        }
        let memory: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        for position in 0..54 + 1024 {
            assert_eq!(
                rank(&memory, 0, position),
                Some(count(0..u64::from(position) + 1)),
                "at {position}"
            );
        }
    }
}
