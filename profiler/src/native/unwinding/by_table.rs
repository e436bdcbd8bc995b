//! Finds a frame's caller from the unwind tables, through framehop.

use std::ops::Range;

use framehop::{
    FrameAddress, ModuleSectionInfo, Unwinder,
    aarch64::{CacheAarch64, UnwindRegsAarch64, UnwinderAarch64},
    x86_64::{CacheX86_64, Reg, UnwindRegsX86_64, UnwinderX86_64},
};

use super::{
    module::Module,
    state::{FrameState, LINK_REGISTER, ReadStack},
};
use crate::Arch;

const RBP: usize = 5;
const X29: usize = 29;
/// framehop's registers, indexed by the numbers that instructions give them.
const X86_64: [Reg; 16] = {
    use Reg::*;
    [
        RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    ]
};

pub(super) enum TableUnwinder {
    X86_64(UnwinderX86_64<Vec<u8>>, CacheX86_64),
    Aarch64(UnwinderAarch64<Vec<u8>>, CacheAarch64),
}

impl TableUnwinder {
    /// Makes the unwinder of one module, which works at the file's own addresses.
    pub(super) fn new(module: &Module) -> Self {
        let sections = framehop::Module::new(
            String::new(),
            module.range.clone(),
            module.range.start,
            module,
        );
        let mut tables = match module.arch {
            Arch::X86_64 => Self::X86_64(UnwinderX86_64::new(), CacheX86_64::new()),
            Arch::Aarch64 => Self::Aarch64(UnwinderAarch64::new(), CacheAarch64::new()),
        };
        match &mut tables {
            Self::X86_64(unwinder, _) => unwinder.add_module(sections),
            Self::Aarch64(unwinder, _) => unwinder.add_module(sections),
        }
        tables
    }

    /// Gives the caller's state, or `Ok(None)` in the outermost frame. `pc` is the state's, as an
    /// address of the file.
    pub(super) fn step(
        &mut self,
        state: &FrameState,
        pc: u64,
        is_pe: bool,
        stack: ReadStack<'_>,
    ) -> Result<Option<FrameState>, ()> {
        let address = if state.is_interrupted {
            FrameAddress::from_instruction_pointer(pc)
        } else {
            FrameAddress::from_return_address(pc).ok_or(())?
        };
        let mut read = |address| stack(address).ok_or(());
        let value = |number: usize| state.registers[number].unwrap_or(0);
        let mut caller = FrameState::default();
        let returns_to = match self {
            Self::X86_64(unwinder, cache) => {
                let mut registers = UnwindRegsX86_64::new(pc, 0, 0);
                for (number, &register) in X86_64.iter().enumerate() {
                    registers.set(register, value(number));
                }
                let returns_to = unwinder.unwind_frame(address, &mut registers, cache, &mut read);
                // From DWARF, framehop restores only these two.
                for number in (0..X86_64.len())
                    .filter(|number| is_pe || [RBP, Arch::X86_64.stack_pointer()].contains(number))
                {
                    caller.registers[number] = Some(registers.get(X86_64[number]));
                }
                returns_to
            }
            Self::Aarch64(unwinder, cache) => {
                let sp = Arch::Aarch64.stack_pointer();
                let mut registers =
                    UnwindRegsAarch64::new(value(LINK_REGISTER), value(sp), value(X29));
                let returns_to = unwinder.unwind_frame(address, &mut registers, cache, &mut read);
                caller.registers[sp] = Some(registers.sp());
                caller.registers[X29] = Some(registers.fp());
                returns_to
            }
        };
        Ok(returns_to
            .map_err(drop)?
            .map(|pc| FrameState { pc, ..caller }))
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
        if name == b".pdata" && !self.is_pe {
            return None;
        }
        self.section(str::from_utf8(name).ok()?)
            .map(|(_, bytes)| bytes.into())
    }
}
