//! Lowers and prints x86_64 instructions.

use std::cell::RefCell;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, Instruction as Decoded,
    InstructionInfoFactory, InstructionInfoOptions, IntelFormatter, Mnemonic, OpAccess, OpKind,
    Register,
};

use super::{
    expr::{Atom, Expr},
    op::{Convention, Instruction, Op},
};

const STACK: u8 = 4;
const FRAME: u8 = 5;

pub(super) const CONVENTION: Convention = Convention {
    arguments: [7, 6, 2, 1],
    result: 0,
    stack: STACK,
    clobbered: &[0, 1, 2, 6, 7, 8, 9, 10, 11],
    return_address_size: 8,
    thread_pointer_loads_itself: true,
};

fn decode(code: &[u8], address: u64) -> Option<Decoded> {
    let decoded = Decoder::try_with_ip(64, code, address, DecoderOptions::NONE)
        .ok()?
        .decode();
    (!decoded.is_invalid()).then_some(decoded)
}

pub(super) fn lower(code: &[u8], address: u64) -> Option<Instruction> {
    let decoded = decode(code, address)?;
    let ops = control(&decoded)
        .or_else(|| data(&decoded))
        .unwrap_or_else(|| forget_written(&decoded));
    Some(Instruction {
        length: decoded.len(),
        ops,
    })
}

fn control(decoded: &Decoded) -> Option<Vec<Op>> {
    let target = || operand(decoded, 0);
    Some(vec![match decoded.flow_control() {
        FlowControl::Next | FlowControl::XbeginXabortXend => return None,
        FlowControl::Call | FlowControl::IndirectCall => Op::Call(target()?),
        FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
            target().map_or(Op::Trap, Op::Jump)
        }
        FlowControl::ConditionalBranch => Op::Branch(decoded.near_branch_target()),
        FlowControl::Return => Op::Return,
        FlowControl::Interrupt | FlowControl::Exception => Op::Trap,
    }])
}

fn data(decoded: &Decoded) -> Option<Vec<Op>> {
    let at = |index| operand(decoded, index);
    let number = |index| at(index)?.as_constant();
    let stack = Expr::register(STACK);
    let move_stack = |value| Op::Set {
        register: STACK,
        value,
        narrow: false,
    };
    let value = match decoded.mnemonic() {
        Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd => at(1)?,
        Mnemonic::Cdqe => return Some(Vec::new()),
        Mnemonic::Lea => address(decoded)?,
        Mnemonic::Rdfsbase => Atom::ThreadPointer.into(),
        Mnemonic::Add => at(0)?.plus(at(1)?),
        Mnemonic::Sub => at(0)?.plus(at(1)?.times(-1)),
        Mnemonic::Inc => at(0)?.plus(1_i64),
        Mnemonic::Dec => at(0)?.plus(-1_i64),
        Mnemonic::Xor if at(0)? == at(1)? => Expr::default(),
        Mnemonic::Imul if decoded.op_count() == 3 => at(1)?.times(number(2)?.cast_signed()),
        Mnemonic::Shl | Mnemonic::Sal => at(0)?.shifted_left(number(1)? as u32),
        Mnemonic::Shr | Mnemonic::Sar => at(0)?.bits(number(1)? as u32, u64::MAX),
        Mnemonic::And => at(0)?.bits(0, number(1)?),
        Mnemonic::Cmp => return Some(vec![Op::Compare(at(0)?, at(1)?)]),
        Mnemonic::Push => {
            let top = stack.plus(-8_i64);
            return Some(vec![
                Op::Store {
                    address: top.clone(),
                    value: at(0)?,
                },
                move_stack(top),
            ]);
        }
        Mnemonic::Pop => {
            return Some(vec![
                move_stack(stack.clone().plus(8_i64)),
                write(decoded, stack.load(8))?,
            ]);
        }
        Mnemonic::Leave => {
            let frame = Expr::register(FRAME);
            let restore = Op::Set {
                register: FRAME,
                value: frame.clone().load(8),
                narrow: false,
            };
            return Some(vec![move_stack(frame.plus(8_i64)), restore]);
        }
        _ => return None,
    };
    Some(vec![write(decoded, value)?])
}

fn write(decoded: &Decoded, value: Expr) -> Option<Op> {
    let to = decoded.op0_register();
    match decoded.op0_kind() {
        OpKind::Register => Some(Op::Set {
            register: number(to)?,
            value,
            narrow: to.size() < 8,
        }),
        OpKind::Memory => Some(Op::Store {
            address: address(decoded)?,
            value,
        }),
        _ => None,
    }
}

fn forget_written(decoded: &Decoded) -> Vec<Op> {
    thread_local! {
        static FACTORY: RefCell<InstructionInfoFactory> =
            RefCell::new(InstructionInfoFactory::new());
    }
    FACTORY.with_borrow_mut(|factory| {
        let used = factory
            .info_options(decoded, InstructionInfoOptions::NO_MEMORY_USAGE)
            .used_registers()
            .iter();
        let written = used.filter(|used| {
            !matches!(
                used.access(),
                OpAccess::Read | OpAccess::CondRead | OpAccess::None
            )
        });
        written
            .filter_map(|used| number(used.register().full_register()))
            .map(Op::Forget)
            .collect()
    })
}

fn number(register: Register) -> Option<u8> {
    let is_high_byte = matches!(
        register,
        Register::AH | Register::BH | Register::CH | Register::DH
    );
    if !register.is_gpr() || is_high_byte {
        return None;
    }
    Some(register.full_register().number() as u8)
}

fn operand(decoded: &Decoded, index: u32) -> Option<Expr> {
    if index >= decoded.op_count() {
        return None;
    }
    match decoded.op_kind(index) {
        OpKind::Register => number(decoded.op_register(index)).map(Expr::register),
        OpKind::Memory => {
            Some(address(decoded)?.load(decoded.memory_size().size().try_into().ok()?))
        }
        OpKind::NearBranch64 => Some(decoded.near_branch64().into()),
        _ => decoded.try_immediate(index).ok().map(Expr::from),
    }
}

fn address(decoded: &Decoded) -> Option<Expr> {
    let register = |register| match register {
        Register::None | Register::RIP => Some(Expr::default()),
        _ => number(register).map(Expr::register),
    };
    let segment = match decoded.segment_prefix() {
        Register::FS => Atom::ThreadPointer.into(),
        Register::GS => return None,
        _ => Expr::default(),
    };
    let index = register(decoded.memory_index())?.times(decoded.memory_index_scale().into());
    Some(
        segment
            .plus(register(decoded.memory_base())?)
            .plus(index)
            .plus(decoded.memory_displacement64()),
    )
}

/// The instruction's text. `mask` may give another word for each number that could be
/// an address, and is told whether it surely is one.
pub(super) fn print(
    code: &[u8],
    address: u64,
    mask: impl Fn(u64, bool) -> Option<String>,
) -> Option<String> {
    let decoded = decode(code, address)?;
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    let mut text = String::new();
    formatter.format(&decoded, &mut text);
    for index in 0..decoded.op_count() {
        let (value, is_address) = match decoded.op_kind(index) {
            OpKind::NearBranch64 => (decoded.near_branch64(), true),
            OpKind::Memory => (
                decoded.memory_displacement64(),
                decoded.is_ip_rel_memory_operand(),
            ),
            _ => (decoded.try_immediate(index).unwrap_or(0), false),
        };
        if let Some(word) = mask(value, is_address) {
            text = text.replacen(&formatter.format_u64(value).to_owned(), &word, 1);
        }
    }
    Some(text)
}
