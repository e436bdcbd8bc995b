//! Decodes the three tables in which CPython has mapped bytecode to lines.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LineTable {
    /// Up to 3.9, each pair is a step in bytecode and a step in lines, to where a line starts.
    Starts,
    /// In 3.10, each pair is the length of a range and its step in lines.
    Ranges,
    /// From 3.11, entries vary in length and also hold columns.
    Locations,
}

// Only the first byte of a location has its top bit set. These are its top five bits, which give the
// location's form.
const SAME_LINE: u8 = 16 + 10;
const TWO_LINES_ON: u8 = 16 + 12;
const NO_COLUMNS: u8 = 16 + 13;
const LONG_FORM: u8 = 16 + 14;
const NO_LINE: u8 = 16 + 15;

/// The step in bytecode and in lines that each byte of a table of locations makes. Looking every
/// byte up is faster than finding where each location ends, which a processor cannot predict.
const STEPS_OF_LOCATION: [(u8, u8); 256] = {
    let mut steps = [(0, 0); 256];
    let mut byte = u8::MAX;
    while byte >= 0x80 {
        let lines = match byte >> 3 {
            form @ SAME_LINE..=TWO_LINES_ON => form - SAME_LINE,
            _ => 0,
        };
        steps[byte as usize] = (2 * ((byte & 7) + 1), lines);
        byte -= 1;
    }
    steps
};

impl LineTable {
    /// The line of the instruction `offset` bytes into the code, if it has one.
    pub(super) fn line(self, table: &[u8], first_line: i32, offset: u64) -> Option<i32> {
        let mut line = i64::from(first_line);
        let mut end = 0;
        let pairs = table
            .as_chunks()
            .0
            .iter()
            .map(|&[bytes, lines]| (u64::from(bytes), lines.cast_signed()));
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
                        return shown(line).filter(|_| has_line);
                    }
                }
            }
            Self::Locations => {
                for (index, &byte) in table.iter().enumerate() {
                    let (bytes, lines) = STEPS_OF_LOCATION[usize::from(byte)];
                    end += u64::from(bytes);
                    line += i64::from(lines);
                    if matches!(byte >> 3, NO_COLUMNS | LONG_FORM) {
                        line += signed_varint(&table[index + 1..]);
                    }
                    if end > offset {
                        return shown(line).filter(|_| byte >> 3 != NO_LINE);
                    }
                }
            }
        }
        None
    }
}

/// From 3.10 a frame whose line is negative reports none.
fn shown(line: i64) -> Option<i32> {
    line.try_into().ok().filter(|&line| line >= 0)
}

/// Each byte holds six bits, lowest first, and its bit 6 says that more follow. The lowest bit of
/// the whole number is its sign.
fn signed_varint(bytes: &[u8]) -> i64 {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(6).enumerate() {
        value |= i64::from(byte & 63) << (6 * index);
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 {
        value >> 1
    } else {
        -(value >> 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `starts` is what that CPython's own `co_lines` or `findlinestarts` gave for the same
    /// function: one with a step back and a step of 200 lines. Line 0 is no line.
    fn agrees(format: LineTable, table: &str, length: u64, starts: &[(u64, i32)]) {
        let table = hex::decode(table).unwrap();
        for offset in (0..length).step_by(2) {
            let (_, line) = starts.iter().rfind(|(start, _)| *start <= offset).unwrap();
            assert_eq!(
                format.line(&table, 1, offset).unwrap_or(0),
                *line,
                "at {offset}"
            );
        }
    }

    #[test]
    fn reads_the_table_of_3_9() {
        let starts = [
            (0, 2),
            (8, 3),
            (10, 4),
            (14, 5),
            (16, 4),
            (22, 7),
            (28, 208),
        ];
        agrees(
            LineTable::Starts,
            "000108010201040102ff0603067f004a",
            32,
            &starts,
        );
    }

    #[test]
    fn reads_the_table_of_3_10() {
        let starts = [
            (0, 2),
            (8, 3),
            (10, 4),
            (14, 5),
            (16, 4),
            (22, 7),
            (26, 208),
        ];
        agrees(
            LineTable::Ranges,
            "080102010401020106ff0403007f044a",
            30,
            &starts,
        );
    }

    #[test]
    fn reads_the_table_of_3_12() {
        let table = "8000db0d0e8801f002040911dc0c0d8861d80e0ff403010d11f006000d11f00b000e0ff05c06\
                     000c0d8048f8f05306000d11fa";
        let starts = [
            (0, 1),
            (2, 2),
            (12, 3),
            (14, 4),
            (26, 5),
            (28, 4),
            (38, 7),
            (40, 2),
            (42, 208),
            (46, 0),
            (48, 7),
            (50, 0),
        ];
        agrees(LineTable::Locations, table, 56, &starts);
    }
}
