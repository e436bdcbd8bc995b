//! Decodes the three tables in which CPython has mapped bytecode to lines.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LineTable {
    /// To 3.9: pairs of steps in bytecode and in lines, to where each line starts.
    Starts,
    /// 3.10: pairs of a range's length and its step in lines.
    Ranges,
    /// From 3.11: entries of varying length, with columns.
    Locations,
}

impl LineTable {
    /// The line of the instruction `offset` bytes into the code, if it has one.
    pub(super) fn line(self, table: &[u8], first_line: u32, offset: u64) -> Option<u32> {
        let mut line = i64::from(first_line);
        let mut end = 0;
        let pairs = table.as_chunks().0.iter().map(|&[bytes, lines]| (u64::from(bytes), lines.cast_signed()));
        match self {
            Self::Starts => {
                for (bytes, lines) in pairs {
                    end += bytes;
                    if end > offset {
                        break;
                    }
                    line += i64::from(lines);
                }
                return line.try_into().ok();
            }
            Self::Ranges => {
                for (bytes, lines) in pairs {
                    let has_line = lines != i8::MIN;
                    line += if has_line { i64::from(lines) } else { 0 };
                    end += bytes;
                    if end > offset {
                        return line.try_into().ok().filter(|_| has_line);
                    }
                }
            }
            Self::Locations => {
                // Only an entry's first byte has its top bit set.
                for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
                    let form = entry[0] >> 3 & 15;
                    line += match form {
                        10..=12 => i64::from(form - 10),
                        13 | 14 => signed_varint(&entry[1..]),
                        _ => 0,
                    };
                    end += 2 * u64::from((entry[0] & 7) + 1);
                    if end > offset {
                        return line.try_into().ok().filter(|_| form != 15);
                    }
                }
            }
        }
        None
    }
}

/// Six bits a byte, lowest first; bit 6 says that more follow, and the lowest bit is the sign.
fn signed_varint(bytes: &[u8]) -> i64 {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(6).enumerate() {
        value |= i64::from(byte & 63) << (6 * index);
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}
