//! Finds the caller of a frame in an ELF file, from `.eh_frame`.
//!
//! A frame's address may be counted from any register. A loop that probes a large frame page by
//! page counts it from a scratch register, and the loader's resolver from one that callees save. So
//! every register is restored, and not only the frame pointer.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, EvaluationResult,
    FrameDescriptionEntry, LittleEndian, Location, Register, RegisterRule, UnwindContext,
    UnwindExpression, UnwindSection, Value, Vendor,
};

use super::{
    module::Module,
    state::{FrameState, ReadStack},
};
use crate::{Arch, eval::convention};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// DWARF numbers x86_64's registers in this order of the numbers that instructions give them.
const X86_64_REGISTERS: [usize; 16] = [0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15];
/// An expression comes from the file, and could loop for ever.
const MAX_OPERATIONS: u32 = 1000;

/// What the table says of one function.
pub(super) struct FunctionEntry<'a> {
    arch: Arch,
    section: EhFrame<Bytes<'a>>,
    bases: BaseAddresses,
    entry: FrameDescriptionEntry<Bytes<'a>>,
}

impl Module {
    /// Gives `None` if the table does not cover the address.
    pub(super) fn eh_frame_entry(&self, address: u64) -> Option<FunctionEntry<'_>> {
        let (start, bytes) = self.section(".eh_frame")?;
        let mut section = EhFrame::new(bytes, LittleEndian);
        if self.arch == Arch::Aarch64 {
            section.set_vendor(Vendor::AArch64);
        }
        let mut bases = BaseAddresses::default().set_eh_frame(start);
        let entry = match self.section(".eh_frame_hdr") {
            Some((start, bytes)) => {
                bases = bases.set_eh_frame_hdr(start);
                let index = EhFrameHdr::new(bytes, LittleEndian).parse(&bases, 8).ok()?;
                index
                    .table()?
                    .fde_for_address(&section, &bases, address, EhFrame::cie_from_offset)
            }
            None => section.fde_for_address(&bases, address, EhFrame::cie_from_offset),
        };
        Some(FunctionEntry {
            arch: self.arch,
            entry: entry.ok()?,
            section,
            bases,
        })
    }
}

impl FunctionEntry<'_> {
    pub(super) fn start(&self) -> u64 {
        self.entry.initial_address()
    }

    /// Gives the caller's state, or `Ok(None)` in the outermost frame. `address` is that of the
    /// state's instruction in the file.
    pub(super) fn caller(
        &self,
        state: &FrameState,
        address: u64,
        stack: ReadStack<'_>,
    ) -> Result<Option<FrameState>, ()> {
        let mut context = UnwindContext::new();
        let row = self
            .entry
            .unwind_info_for_address(&self.section, &self.bases, &mut context, address)
            .map_err(drop)?;
        let frame = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => self
                .value_of(register, state)
                .and_then(|base| base.checked_add_signed(offset)),
            CfaRule::Expression(expression) => self.evaluate(expression, None, state, stack),
        };
        let frame = frame.ok_or(())?;
        let restored = |register, rule| self.restored(register, rule, frame, state, stack);

        let mut registers = state.registers;
        for &clobbered in convention(self.arch).clobbered {
            registers[usize::from(clobbered)] = None;
        }
        registers[self.arch.stack_pointer()] = Some(frame);
        for (register, rule) in row.registers() {
            if let Some(number) = self.number_of(*register) {
                registers[number] = restored(*register, rule.clone());
            }
        }
        let link = self.entry.cie().return_address_register();
        let returns_to = match row.register(link) {
            Some(RegisterRule::Undefined) => return Ok(None),
            Some(rule) => restored(link, rule),
            // An aarch64 function that has not saved the link register still has it.
            None => self.number_of(link).and_then(|link| state.registers[link]),
        };
        let caller = FrameState {
            pc: returns_to.ok_or(())?,
            registers,
            is_interrupted: false,
        };
        Ok(Some(caller).filter(|caller| caller.pc != 0))
    }

    /// The value that a register had in the caller.
    fn restored(
        &self,
        register: Register,
        rule: RegisterRule<usize>,
        frame: u64,
        state: &FrameState,
        stack: ReadStack<'_>,
    ) -> Option<u64> {
        let evaluate = |expression| self.evaluate(expression, Some(frame), state, stack);
        let slot = match rule {
            RegisterRule::Offset(offset) => frame.checked_add_signed(offset)?,
            RegisterRule::Expression(expression) => evaluate(expression)?,
            RegisterRule::SameValue => return self.value_of(register, state),
            RegisterRule::Register(other) => return self.value_of(other, state),
            RegisterRule::ValOffset(offset) => return frame.checked_add_signed(offset),
            RegisterRule::ValExpression(expression) => return evaluate(expression),
            _ => return None,
        };
        // GCC's tables for x86_64 do not say when an epilogue has popped a register.
        let top = state.registers[self.arch.stack_pointer()]?;
        let is_popped = self.arch == Arch::X86_64 && state.is_interrupted && slot < top;
        if is_popped {
            self.value_of(register, state)
        } else {
            stack(slot)
        }
    }

    /// `frame` is the frame's address, with which the expression for a register starts.
    fn evaluate(
        &self,
        expression: UnwindExpression<usize>,
        frame: Option<u64>,
        state: &FrameState,
        stack: ReadStack<'_>,
    ) -> Option<u64> {
        let expression = expression.get(&self.section).ok()?;
        let mut evaluation = expression.evaluation(self.entry.cie().encoding());
        evaluation.set_max_iterations(MAX_OPERATIONS);
        if let Some(frame) = frame {
            evaluation.set_initial_value(frame);
        }
        let mut need = evaluation.evaluate();
        loop {
            need = match need.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    let value = self.value_of(register, state)?;
                    evaluation.resume_with_register(Value::Generic(value))
                }
                EvaluationResult::RequiresMemory {
                    address, size: 8, ..
                } => evaluation.resume_with_memory(Value::Generic(stack(address)?)),
                _ => return None,
            };
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } => Some(address),
            _ => None,
        }
    }

    fn value_of(&self, register: Register, state: &FrameState) -> Option<u64> {
        // The expression of a PLT looks at how far into its stub the thread is.
        if (self.arch, register) == (Arch::X86_64, gimli::X86_64::RA) {
            return Some(state.pc);
        }
        state.registers[self.number_of(register)?]
    }

    /// The number that instructions give a register, if it is one of the general ones.
    fn number_of(&self, Register(in_dwarf): Register) -> Option<usize> {
        let in_dwarf = usize::from(in_dwarf);
        match self.arch {
            Arch::X86_64 => X86_64_REGISTERS.get(in_dwarf).copied(),
            Arch::Aarch64 => (in_dwarf <= self.arch.stack_pointer()).then_some(in_dwarf),
        }
    }
}
