//! One step outwards by the unwind tables, through framehop.

use std::ops::Range;

use framehop::{
    FrameAddress, ModuleSectionInfo, Unwinder,
    aarch64::{CacheAarch64, UnwindRegsAarch64, UnwinderAarch64},
    x86_64::{CacheX86_64, Reg, UnwindRegsX86_64, UnwinderX86_64},
};

use super::{
    Module,
    unwinder::{Stack, State},
};
use crate::Arch;

const RBP: usize = 5;
const X29: usize = 29;
pub(super) const LINK_REGISTER: usize = 30;
/// By their numbers in instructions.
const X86_64: [Reg; 16] = {
    use Reg::*;
    [
        RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    ]
};

pub(super) enum Hop {
    X86_64(UnwinderX86_64<Vec<u8>>, CacheX86_64),
    Aarch64(UnwinderAarch64<Vec<u8>>, CacheAarch64),
}

impl Hop {
    /// Each module has its own, and it works at the file's addresses.
    pub(super) fn new(module: &Module) -> Self {
        let tables = framehop::Module::new(
            String::new(),
            module.range.clone(),
            module.range.start,
            module,
        );
        let mut hop = match module.arch {
            Arch::X86_64 => Self::X86_64(UnwinderX86_64::new(), CacheX86_64::new()),
            Arch::Aarch64 => Self::Aarch64(UnwinderAarch64::new(), CacheAarch64::new()),
        };
        match &mut hop {
            Self::X86_64(unwinder, _) => unwinder.add_module(tables),
            Self::Aarch64(unwinder, _) => unwinder.add_module(tables),
        }
        hop
    }

    /// `Ok(None)` is the outermost frame. `pc` is the state's, as the file has it.
    pub(super) fn step(
        &mut self,
        state: &State,
        pc: u64,
        is_pe: bool,
        stack: Stack<'_>,
    ) -> Result<Option<State>, ()> {
        let address = if state.is_interrupted {
            FrameAddress::from_instruction_pointer(pc)
        } else {
            FrameAddress::from_return_address(pc).ok_or(())?
        };
        let (mut read, value) = (
            |address| stack(address).ok_or(()),
            |number: usize| state.registers[number].unwrap_or(0),
        );
        let mut caller = State::default();
        let returns_to = match self {
            Self::X86_64(unwinder, cache) => {
                let mut registers = UnwindRegsX86_64::new(pc, 0, 0);
                X86_64
                    .iter()
                    .enumerate()
                    .for_each(|(number, &register)| registers.set(register, value(number)));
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
                (caller.registers[sp], caller.registers[X29]) =
                    (Some(registers.sp()), Some(registers.fp()));
                returns_to
            }
        };
        Ok(returns_to.map_err(drop)?.map(|pc| State { pc, ..caller }))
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
            .filter(|_| self.is_pe || name != b".pdata")
            .map(|(_, bytes)| bytes.into())
    }
}
