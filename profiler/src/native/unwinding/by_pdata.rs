//! Finds the caller of a frame in a PE file, from `.pdata`, through framehop.

use std::ops::Range;

use framehop::{
    FrameAddress, ModuleSectionInfo, Unwinder,
    x86_64::{CacheX86_64, Reg, UnwindRegsX86_64, UnwinderX86_64},
};
use pe_unwind_info::x86_64::{
    FunctionEpilogInstruction, FunctionTableEntries, UnwindInfo, UnwindInfoTrailer,
};

use super::{
    module::Module,
    state::{FrameState, ReadStack},
};
use crate::eval::{Op, lower};

/// The longest chain of unwind records that is accepted. framehop would follow a cycle for ever.
const MAX_CHAINED: usize = 32;
/// framehop's registers, indexed by the numbers that instructions give them.
const REGISTERS: [Reg; 16] = {
    use Reg::*;
    [
        RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    ]
};

/// Where in its function an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Prologue,
    Body,
    Epilogue,
    /// The instruction is a jump within the function, which framehop would take for a tail call.
    Jump,
}

/// The unwinder of one module, which works at the file's own addresses.
pub(super) struct PdataUnwinder {
    unwinder: UnwinderX86_64<Vec<u8>>,
    cache: CacheX86_64,
}

impl PdataUnwinder {
    pub(super) fn new(module: &Module) -> Self {
        let mut unwinder = UnwinderX86_64::new();
        unwinder.add_module(framehop::Module::new(
            String::new(),
            module.range.clone(),
            module.range.start,
            module,
        ));
        Self {
            unwinder,
            cache: CacheX86_64::new(),
        }
    }

    /// Gives the caller's state, or `Ok(None)` in the outermost frame. `pc` is the state's, as an
    /// address of the file.
    pub(super) fn caller(
        &mut self,
        state: &FrameState,
        pc: u64,
        part: Part,
        stack: ReadStack<'_>,
    ) -> Result<Option<FrameState>, ()> {
        let address = match part {
            _ if !state.is_interrupted => FrameAddress::from_return_address(pc).ok_or(())?,
            // framehop does not look for an epilogue at a return address.
            Part::Jump => FrameAddress::from_return_address(pc + 1).ok_or(())?,
            _ => FrameAddress::from_instruction_pointer(pc),
        };
        let mut registers = UnwindRegsX86_64::new(address.address(), 0, 0);
        for (&register, value) in REGISTERS.iter().zip(state.registers) {
            registers.set(register, value.unwrap_or(0));
        }
        let mut read = |address| stack(address).ok_or(());
        let returns_to = self
            .unwinder
            .unwind_frame(address, &mut registers, &mut self.cache, &mut read)
            .map_err(drop)?;
        let mut caller = FrameState::default();
        for (&register, value) in REGISTERS.iter().zip(&mut caller.registers) {
            *value = Some(registers.get(register));
        }
        Ok(returns_to.map(|pc| FrameState { pc, ..caller }))
    }
}

impl ModuleSectionInfo<Vec<u8>> for &Module {
    fn base_svma(&self) -> u64 {
        self.range.start
    }

    fn section_svma_range(&mut self, name: &[u8]) -> Option<Range<u64>> {
        let (start, bytes) = self.section(str::from_utf8(name).ok()?)?;
        Some(start..start.checked_add(bytes.len() as u64)?)
    }

    fn section_data(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        self.section(str::from_utf8(name).ok()?)
            .map(|(_, bytes)| bytes.into())
    }
}

impl Module {
    /// The start of the function, and where in it the address is. `None` if the table does not
    /// cover the address.
    pub(super) fn pe_part(&self, address: u64) -> Option<(u64, Part)> {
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
        let part = match FunctionEpilogInstruction::parse_sequence(code, info.frame_register()) {
            _ if into < info.prolog_size.into() => Part::Prologue,
            Ok(_) if jumps_within => Part::Jump,
            Ok(_) => Part::Epilogue,
            Err(_) => Part::Body,
        };
        Some((address - u64::from(into), part))
    }
}
