//! Finds the bounds of code that has no symbol, from its unwind table.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, LittleEndian,
    ParsedEhFrameHdr, UnwindContext, UnwindSection,
};
use object::{Object, ObjectSection};

use super::binary::Binary;
use crate::Arch;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

pub(crate) struct UnwindTable<'a> {
    frames: EhFrame<Slice<'a>>,
    index: ParsedEhFrameHdr<Slice<'a>>,
    bases: BaseAddresses,
    /// The frame at a function's first instruction: the stack pointer's number, and bytes pushed.
    at_entry: (u16, i64),
}

impl<'a> UnwindTable<'a> {
    pub fn of(binary: &Binary<'a>) -> Option<Self> {
        let frames = binary.file.section_by_name(".eh_frame")?;
        let index = binary.file.section_by_name(".eh_frame_hdr")?;
        let bases = BaseAddresses::default()
            .set_eh_frame(frames.address())
            .set_eh_frame_hdr(index.address());
        let mut frames = EhFrame::new(frames.data().ok()?, LittleEndian);
        // Without the vendor, gimli cannot read an entry that signs its return address.
        frames.set_vendor(if binary.arch == Arch::Aarch64 {
            gimli::Vendor::AArch64
        } else {
            gimli::Vendor::Default
        });
        Some(Self {
            frames,
            index: EhFrameHdr::new(index.data().ok()?, LittleEndian)
                .parse(&bases, 8)
                .ok()?,
            bases,
            at_entry: if binary.arch == Arch::X86_64 {
                (7, 8)
            } else {
                (31, 0)
            },
        })
    }

    /// The function, or the detached part of one, that holds `address`.
    pub fn part(&self, address: u64) -> Option<Range<u64>> {
        self.entry(address)
            .map(|entry| entry.initial_address()..entry.end_address())
    }

    /// Whether a frame is already set up at `address`. A jump there is no tail call.
    pub fn has_frame(&self, address: u64) -> bool {
        let Some(entry) = self.entry(address) else {
            return false;
        };
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&self.frames, &self.bases, &mut context, address);
        row.is_ok_and(|row| match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                (register.0, offset) != self.at_entry
            }
            CfaRule::Expression(_) => false,
        })
    }

    fn entry(&self, address: u64) -> Option<FrameDescriptionEntry<Slice<'a>>> {
        self.index
            .table()?
            .fde_for_address(&self.frames, &self.bases, address, EhFrame::cie_from_offset)
            .ok()
    }
}
