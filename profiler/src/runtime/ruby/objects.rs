//! Reads Ruby's strings and arrays, which are either embedded or on the heap.

use serde::{Deserialize, Serialize};

use crate::Memory;

const TYPE_MASK: u64 = 0x1f;
const T_STRING: u64 = 5;
const T_ARRAY: u64 = 7;
/// `FL_USER1` is set in an embedded array, and in a string that is not embedded.
const STORAGE_FLAG: u64 = 1 << 13;
/// An object's body starts after its flags and its class.
const BODY: u32 = 16;
const MAX_NAME_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ObjectLayout {
    pub string_length: u32,
    pub string_pointer: u32,
    /// The offset of an embedded string's bytes. Up to 3.1 it is `BODY`, and the length is in the
    /// flags.
    pub string_embedded: u32,
    pub array_length: u32,
    pub array_pointer: u32,
}

impl ObjectLayout {
    pub(super) fn string(&self, memory: &impl Memory, object: u64) -> Option<String> {
        let flags = memory
            .word(object, 0)
            .filter(|flags| flags & TYPE_MASK == T_STRING)?;
        let embedded = object.wrapping_add(self.string_embedded.into());
        let (data, length) = if flags & STORAGE_FLAG != 0 {
            (
                memory.word(object, self.string_pointer)?,
                memory.word(object, self.string_length)?,
            )
        } else if self.string_embedded == BODY {
            (embedded, flags >> 14 & 0x1f)
        } else {
            (embedded, memory.word(object, self.string_length)?)
        };
        Some(String::from_utf8_lossy(&memory.bytes(data, length, MAX_NAME_BYTES)?).into_owned())
    }

    pub(super) fn element(&self, memory: &impl Memory, array: u64, index: u64) -> Option<u64> {
        let flags = memory
            .word(array, 0)
            .filter(|flags| flags & TYPE_MASK == T_ARRAY)?;
        let (data, length) = if flags & STORAGE_FLAG == 0 {
            (
                memory.word(array, self.array_pointer)?,
                memory.word(array, self.array_length)?,
            )
        } else {
            (array.wrapping_add(BODY.into()), flags >> 15 & 0x7f)
        };
        if index >= length {
            return None;
        }
        memory.word(data.wrapping_add(index.wrapping_mul(8)), 0)
    }
}
