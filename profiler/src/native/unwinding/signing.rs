//! Takes the marks of signed return addresses out of an aarch64 unwind table.
//!
//! framehop cannot read an entry that has such a mark, and would follow frame pointers instead. The
//! marks are not needed, because the unwinder clears the signature of every return address.

use gimli::{
    BaseAddresses, CieOrFde, EhFrame, EndianSlice, LittleEndian, Reader, UnwindSection,
    constants as dw,
};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

pub(super) fn erase_marks(table: &mut [u8]) {
    let frames = EhFrame::new(table, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(0);
    let mut entries = frames.entries(&bases);
    let mut marks = Vec::new();
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(entry) = entry
            && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
            && entry
                .cie()
                .fde_address_encoding()
                .is_some_and(|encoding| encoding.format() == dw::DW_EH_PE_sdata4)
        {
            // Skip the entry's length, its CIE, and the start and size of its function.
            let end = entry.offset() + 4 + entry.entry_len();
            let rest = Bytes::new(
                table.get(entry.offset() + 16..end).unwrap_or_default(),
                LittleEndian,
            );
            let _ = find(rest, |left| marks.push(end - left - 1));
        }
    }
    for at in marks {
        table[at] = dw::DW_CFA_nop.0;
    }
}

/// Calls `found` with the number of bytes that follow each mark.
fn find(mut rest: Bytes<'_>, mut found: impl FnMut(usize)) -> gimli::Result<()> {
    let block = |rest: &mut Bytes<'_>| {
        rest.read_uleb128()
            .and_then(|length| rest.skip(length as usize))
    };
    block(&mut rest)?;
    loop {
        // An operation's operands are some numbers in LEB128, some bytes, and perhaps an
        // expression.
        let (numbers, bytes, has_block) = match rest.read_u8()? {
            0x80..=0xbf | 0x06..=0x08 | 0x0d | 0x0e | 0x13 | 0x2e => (1, 0, false),
            0x05 | 0x09 | 0x0c | 0x11 | 0x12 | 0x14 | 0x15 => (2, 0, false),
            0x02 => (0, 1, false),
            0x03 => (0, 2, false),
            0x01 | 0x04 => (0, 4, false),
            0x0f => (0, 0, true),
            0x10 | 0x16 => (1, 0, true),
            operation => {
                if operation == dw::DW_CFA_AARCH64_negate_ra_state.0 {
                    found(rest.len());
                }
                (0, 0, false)
            }
        };
        (0..numbers).try_for_each(|_| rest.skip_leb128())?;
        rest.skip(bytes)?;
        if has_block {
            block(&mut rest)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_that_looks_like_a_mark_stays() {
        let entry = [
            0x00, // no augmentation
            0x02, 0x2d, // advance_loc1 45
            0x2d, // negate_ra_state
            0x9d, 0x2d, // offset x29, 45
        ];
        let mut found = Vec::new();
        find(Bytes::new(&entry, LittleEndian), |left| found.push(left)).unwrap_err();
        assert_eq!(found, [2]);
    }
}
