//! What a module's unwind table says of an address, as far as it decides how to unwind from there.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, UnwindContext, UnwindSection,
};
use pe_unwind_info::x86_64::{
    FunctionEpilogInstruction, FunctionTableEntries, UnwindInfo, UnwindInfoTrailer,
};

use super::module::Module;
use crate::{
    Arch,
    eval::{Op, lower},
};

/// The longest chain of PE unwind records that is accepted. framehop would follow a cycle for ever.
const MAX_CHAINED: usize = 32;

/// What a frame is found from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    StackPointer,
    FramePointer,
    /// The frame is found from another register, or by an expression.
    Other,
    /// The table has an entry that cannot be understood.
    Unreadable,
    Prologue,
    Epilogue,
    /// The instruction is a jump within a PE function, which framehop would take for a tail call.
    Jump,
}

impl Module {
    /// The start of the function, and the rule. `None` if the table does not cover the address.
    pub(super) fn rule(&self, address: u64) -> Option<(u64, Rule)> {
        if self.is_pe {
            self.pe_rule(address)
        } else {
            self.dwarf_rule(address)
        }
    }

    /// The section that covers this function, or `none`.
    pub fn table_of(&self, function: &str) -> Option<&'static str> {
        let (_, code) = self.functions().find(|(name, _)| *name == function)?;
        Some(
            self.rule(code.start)
                .map_or("none", |_| if self.is_pe { ".pdata" } else { ".eh_frame" }),
        )
    }

    fn dwarf_rule(&self, address: u64) -> Option<(u64, Rule)> {
        let (start, bytes) = self.section(".eh_frame")?;
        let frames = EhFrame::new(bytes, LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(start);
        let entry = match self.section(".eh_frame_hdr") {
            Some((start, bytes)) => {
                let bases = bases.clone().set_eh_frame_hdr(start);
                let index = EhFrameHdr::new(bytes, LittleEndian).parse(&bases, 8).ok()?;
                index
                    .table()?
                    .fde_for_address(&frames, &bases, address, EhFrame::cie_from_offset)
                    .ok()?
            }
            None => frames
                .fde_for_address(&bases, address, EhFrame::cie_from_offset)
                .ok()?,
        };
        let mut context = UnwindContext::new();
        let Ok(row) = entry.unwind_info_for_address(&frames, &bases, &mut context, address) else {
            return Some((entry.initial_address(), Rule::Unreadable));
        };
        let CfaRule::RegisterAndOffset { register, .. } = *row.cfa() else {
            return Some((entry.initial_address(), Rule::Other));
        };
        let rule = match (self.arch, register) {
            (Arch::X86_64, gimli::X86_64::RSP) | (Arch::Aarch64, gimli::AArch64::SP) => {
                Rule::StackPointer
            }
            (Arch::X86_64, gimli::X86_64::RBP) | (Arch::Aarch64, gimli::AArch64::X29) => {
                Rule::FramePointer
            }
            _ => Rule::Other,
        };
        Some((entry.initial_address(), rule))
    }

    fn pe_rule(&self, address: u64) -> Option<(u64, Rule)> {
        let base = self.range.start;
        let offset = u32::try_from(address.checked_sub(base)?).ok()?;
        let function = FunctionTableEntries::parse(self.section(".pdata")?.1).lookup(offset)?;
        let record =
            |offset: u32| UnwindInfo::parse(self.bytes_at(base.checked_add(offset.into())?)?);
        let info = record(function.unwind_info_address.get())?;
        let chain = std::iter::successors(Some(info), |info| match info.trailer()? {
            UnwindInfoTrailer::ChainedUnwindInfo { chained } => {
                record(chained.unwind_info_address.get())
            }
            _ => None,
        });
        if chain.take(MAX_CHAINED).count() == MAX_CHAINED {
            return None;
        }
        let code = self
            .code_at(address)?
            .get(..function.end_address.get().checked_sub(offset)? as usize)?;
        let into = offset.checked_sub(function.begin_address.get())?;
        let stays = |target: u64| {
            (function.begin_address.get().into()..u64::from(function.end_address.get()))
                .contains(&target.wrapping_sub(base))
        };
        let jumps_within =
            lower(self.arch, code, address).is_some_and(|first| match &first.ops[..] {
                [Op::Jump(target)] => target.as_constant().is_some_and(stays),
                _ => false,
            });
        let rule = match FunctionEpilogInstruction::parse_sequence(code, info.frame_register()) {
            _ if into < info.prolog_size.into() => Rule::Prologue,
            Ok(_) if jumps_within => Rule::Jump,
            Ok(_) => Rule::Epilogue,
            Err(_) => Rule::StackPointer,
        };
        Some((address - u64::from(into), rule))
    }
}
