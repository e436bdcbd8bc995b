//! Lowers and prints aarch64 instructions.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{
    InstDecoder, Instruction as Decoded, Opcode, Operand, ShiftStyle, SizeCode,
};

use super::{
    expr::{Atom, Expr},
    op::{Convention, Instruction, Op},
};

/// This number means the stack pointer or the zero register, depending on the operand.
const SPECIAL: u16 = 31;
const FIRST_PRESERVED: u16 = 19;
const TPIDR_EL0: u16 = 0x5e82;

pub(super) const CONVENTION: Convention = Convention {
    arguments: [0, 1, 2, 3],
    result: 0,
    stack: SPECIAL as u8,
    clobbered: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 30,
    ],
    return_address_size: 0,
    thread_pointer_loads_itself: false,
};

fn decode(code: &[u8]) -> Option<Decoded> {
    InstDecoder::default()
        .decode(&mut U8Reader::new(code.get(..4)?))
        .ok()
}

pub(super) fn lower(code: &[u8], address: u64) -> Option<Instruction> {
    code.get(..4)?;
    // Every instruction has four bytes, so a sweep can pass those that the decoder lacks.
    let Some(decoded) = decode(code) else {
        return Some(Instruction {
            length: 4,
            ops: vec![Op::Trap],
        });
    };
    let known = control(&decoded, address)
        .or_else(|| memory(&decoded, address))
        .or_else(|| data(&decoded, address));
    let ops = known.unwrap_or_else(|| {
        written(decoded.operands[0])
            .map(Op::Forget)
            .into_iter()
            .collect()
    });
    Some(Instruction { length: 4, ops })
}

fn control(decoded: &Decoded, address: u64) -> Option<Vec<Op>> {
    let first = || operand(decoded.operands[0], address);
    Some(vec![match decoded.opcode {
        Opcode::BL | Opcode::BLR | Opcode::BLRAAZ | Opcode::BLRABZ => Op::Call(first()?),
        Opcode::B | Opcode::BR | Opcode::BRAAZ | Opcode::BRABZ => Op::Jump(first()?),
        Opcode::Bcc(_) | Opcode::CBZ | Opcode::CBNZ | Opcode::TBZ | Opcode::TBNZ => {
            Op::Branch(address.wrapping_add_signed(pc_offset(decoded)?))
        }
        Opcode::RET | Opcode::RETAA | Opcode::RETAB => Op::Return,
        Opcode::BRK | Opcode::HLT | Opcode::UDF => Op::Trap,
        _ => return None,
    }])
}

fn memory(decoded: &Decoded, here: u64) -> Option<Vec<Op>> {
    let wide = matches!(decoded.operands[0], Operand::Register(SizeCode::X, _));
    let natural = if wide { 8 } else { 4 };
    let (is_load, count, size) = match decoded.opcode {
        Opcode::LDR | Opcode::LDUR | Opcode::LDAR | Opcode::LDAPR | Opcode::LDAPUR => {
            (true, 1, natural)
        }
        Opcode::LDRSW | Opcode::LDURSW => (true, 1, 4),
        Opcode::LDRH | Opcode::LDURH | Opcode::LDARH | Opcode::LDRSH => (true, 1, 2),
        Opcode::LDRB | Opcode::LDURB | Opcode::LDARB | Opcode::LDAPRB | Opcode::LDRSB => {
            (true, 1, 1)
        }
        Opcode::LDP | Opcode::LDNP => (true, 2, natural),
        Opcode::LDPSW => (true, 2, 4),
        Opcode::STR | Opcode::STUR | Opcode::STLR | Opcode::STRH | Opcode::STURH => {
            (false, 1, natural)
        }
        Opcode::STRB | Opcode::STURB | Opcode::STLRB => (false, 1, 1),
        Opcode::STP | Opcode::STNP => (false, 2, natural),
        _ => return None,
    };
    let base = |register: u16, offset: i32| Expr::register(register as u8).plus(i64::from(offset));
    let (address, writeback) = match decoded.operands[count] {
        Operand::RegPreIndex(register, offset, back) => {
            (base(register, offset), back.then_some((register, offset)))
        }
        Operand::RegPostIndex(register, offset) => (base(register, 0), Some((register, offset))),
        Operand::RegRegOffset(register, index, _, _, shift) => (
            base(register, 0).plus(general(index).shifted_left(shift.into())),
            None,
        ),
        literal => (operand(literal, here)?, None),
    };
    let transfers = decoded.operands[..count]
        .iter()
        .zip([0, i64::from(size)])
        .filter_map(|(&register, step)| {
            let address = address.clone().plus(step);
            match is_load {
                true => set(register, address.load(size)),
                false => Some(Op::Store {
                    address,
                    value: operand(register, here)?,
                }),
            }
        });
    let moved = |(register, offset)| Op::Set {
        register: register as u8,
        value: base(register, offset),
        narrow: false,
    };
    Some(transfers.chain(writeback.map(moved)).collect())
}

fn data(decoded: &Decoded, address: u64) -> Option<Vec<Op>> {
    let [to, first, ..] = decoded.operands;
    let at = |index: usize| operand(decoded.operands[index], address);
    let number = |index| at(index)?.as_constant();
    let width = if matches!(to, Operand::Register(SizeCode::W, _)) {
        32
    } else {
        64
    };
    let value = match decoded.opcode {
        Opcode::ADR | Opcode::MOVZ => at(1)?,
        Opcode::ADRP => (address & !0xfff)
            .wrapping_add_signed(pc_offset(decoded)?)
            .into(),
        Opcode::MOVN => (!number(1)?).into(),
        Opcode::MOVK => {
            let Operand::ImmShift(_, shift) = first else {
                return None;
            };
            at(0)?
                .bits(0, !0xffff_u64.wrapping_shl(shift.into()))
                .plus(at(1)?)
        }
        Opcode::MRS if first == Operand::SystemReg(TPIDR_EL0) => Atom::ThreadPointer.into(),
        Opcode::ADD | Opcode::ADDS => at(1)?.plus(at(2)?),
        Opcode::SUBS if written(to).is_none() => return Some(vec![Op::Compare(at(1)?, at(2)?)]),
        Opcode::SUB | Opcode::SUBS => at(1)?.plus(at(2)?.times(-1)),
        Opcode::ORR if number(1) == Some(0) => at(2)?,
        Opcode::AND | Opcode::ANDS => at(1)?.bits(0, number(2)?),
        Opcode::UBFM | Opcode::SBFM => {
            bitfield(at(1)?, width, number(2)? as u32, number(3)? as u32)?
        }
        Opcode::CCMP | Opcode::CCMN | Opcode::MSR => return Some(Vec::new()),
        _ => return None,
    };
    Some(set(to, value).into_iter().collect())
}

/// The shifts, extensions and extractions are all forms of one instruction.
fn bitfield(value: Expr, width: u32, rotation: u32, top: u32) -> Option<Expr> {
    let ones = |count: u32| u64::MAX.checked_shr(64_u32.checked_sub(count)?);
    match top.checked_sub(rotation) {
        Some(length) => Some(value.bits(rotation, ones(length + 1)?)),
        None => {
            let shift = width.checked_sub(rotation)?;
            let is_plain_shift = top + 1 == rotation;
            Some(
                if is_plain_shift {
                    value
                } else {
                    value.bits(0, ones(top + 1)?)
                }
                .shifted_left(shift),
            )
        }
    }
}

fn set(to: Operand, value: Expr) -> Option<Op> {
    let narrow = matches!(
        to,
        Operand::Register(SizeCode::W, _) | Operand::RegisterOrSP(SizeCode::W, _)
    );
    Some(Op::Set {
        register: written(to)?,
        value,
        narrow,
    })
}

fn written(operand: Operand) -> Option<u8> {
    match operand {
        Operand::Register(_, SPECIAL) => None,
        Operand::Register(_, register) | Operand::RegisterOrSP(_, register) => Some(register as u8),
        _ => None,
    }
}

fn general(register: u16) -> Expr {
    if register == SPECIAL {
        Expr::default()
    } else {
        Expr::register(register as u8)
    }
}

fn pc_offset(decoded: &Decoded) -> Option<i64> {
    decoded.operands.iter().find_map(|operand| match operand {
        Operand::PCOffset(offset) => Some(*offset),
        _ => None,
    })
}

fn operand(operand: Operand, address: u64) -> Option<Expr> {
    Some(match operand {
        Operand::Register(_, register) => general(register),
        Operand::RegisterOrSP(_, register) => Expr::register(register as u8),
        Operand::PCOffset(offset) => address.wrapping_add_signed(offset).into(),
        Operand::Immediate(value) => u64::from(value).into(),
        Operand::Imm64(value) => value.into(),
        Operand::Imm16(value) => u64::from(value).into(),
        Operand::ImmShift(value, shift) => Expr::from(u64::from(value)).shifted_left(shift.into()),
        Operand::RegShift(style, shift, _, register) => match style {
            ShiftStyle::LSR | ShiftStyle::ASR => general(register).bits(shift.into(), u64::MAX),
            ShiftStyle::UXTB => general(register).bits(0, 0xff).shifted_left(shift.into()),
            ShiftStyle::LSL
            | ShiftStyle::UXTW
            | ShiftStyle::UXTX
            | ShiftStyle::SXTW
            | ShiftStyle::SXTX => general(register).shifted_left(shift.into()),
            _ => return None,
        },
        _ => return None,
    })
}

/// Prints instructions in their order, and remembers which registers hold the page
/// of an `adrp`, since the offset that completes it is part of an address too.
#[derive(Default)]
pub(super) struct Printer {
    pages: u32,
}

impl Printer {
    /// Prints one instruction. `mask` may give a word to print in place of an address.
    pub(super) fn print(
        &mut self,
        code: &[u8],
        address: u64,
        mask: impl Fn(u64) -> Option<String>,
    ) -> Option<String> {
        let Some(mut decoded) = decode(code) else {
            return Some(format!(
                ".inst {:#010x}",
                u32::from_le_bytes(*code.first_chunk()?)
            ));
        };
        let is_page = |register: u16| self.pages >> register & 1 == 1;
        let mut completes_page = false;
        if mask(0).is_some() {
            match (decoded.opcode, &mut decoded.operands) {
                (
                    Opcode::ADD,
                    [
                        _,
                        Operand::RegisterOrSP(_, base),
                        Operand::Immediate(low),
                        _,
                    ],
                ) if is_page(*base) => {
                    *low = 0xfff;
                    completes_page = true;
                }
                (_, [_, Operand::RegPreIndex(base, low, _), ..]) if is_page(*base) => {
                    *low = 0xfff;
                    completes_page = true;
                }
                _ => {}
            }
        }
        let mut text = decoded.to_string();
        if completes_page {
            text = text.replace("#0xfff", "<low>");
        }
        if let Some((offset, (start, _))) = pc_offset(&decoded).zip(text.split_once('$')) {
            let from = if decoded.opcode == Opcode::ADRP {
                address & !0xfff
            } else {
                address
            };
            let target = from.wrapping_add_signed(offset);
            let named = if decoded.opcode == Opcode::ADRP {
                mask(0)
            } else {
                mask(target)
            };
            text = format!("{start}{}", named.unwrap_or_else(|| format!("{target:#x}")));
        }
        self.note_pages(&decoded, code, address);
        Some(text)
    }

    fn note_pages(&mut self, decoded: &Decoded, code: &[u8], address: u64) {
        for op in lower(code, address)
            .into_iter()
            .flat_map(|instruction| instruction.ops)
        {
            let (Op::Set { register, .. } | Op::Forget(register)) = op else {
                continue;
            };
            let is_restore =
                u16::from(register) >= FIRST_PRESERVED && decoded.opcode == Opcode::LDP;
            if decoded.opcode == Opcode::ADRP {
                self.pages |= 1 << register;
            // Code after an epilogue still sees what the register held before it.
            } else if !is_restore {
                self.pages &= !(1 << register);
            }
        }
    }
}
