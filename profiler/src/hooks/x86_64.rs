//! Moves x86_64 instructions aside for a `jmp` of five bytes.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind};

use super::{
    patch::{Code, FixupKind, FixupTarget},
    relocation::{Branch, Moved, Obstacle},
};

const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const JMP: [u8; 5] = [0xe9, 0, 0, 0, 0];
/// `lock inc qword [rip+…]`. No caller passes anything in the flags.
const COUNT: [u8; 8] = [0xf0, 0x48, 0xff, 0x05, 0, 0, 0, 0];

pub(super) fn branches(code: &[u8], address: u64, found: &mut Vec<Branch>) {
    let direct = Decoder::with_ip(64, code, address, DecoderOptions::NONE)
        .into_iter()
        .filter(|decoded| decoded.op0_kind() == OpKind::NearBranch64);
    found.extend(direct.map(|decoded| Branch {
        from: decoded.ip(),
        to: decoded.near_branch64(),
        is_call: decoded.is_call_near(),
    }));
}

pub(super) fn relocate(function: &[u8], address: u64) -> Result<Moved, Obstacle> {
    let code = function.strip_prefix(&ENDBR64).unwrap_or(function);
    if code.len() < JMP.len() {
        return Err(Obstacle::TooShort);
    }
    let start = address + (function.len() - code.len()) as u64;
    let mut decoder = Decoder::with_ip(64, code, start, DecoderOptions::NONE);
    let mut jump = Code::default();
    let mut trampoline = Code::default();
    ending_in(&mut trampoline, &COUNT, FixupTarget::Counter);
    while decoder.position() < JMP.len() {
        let at = decoder.position();
        let decoded = decoder.decode();
        if decoded.is_invalid() {
            return Err(Obstacle::NotRelocatable);
        }
        let bytes = code
            .get(at..decoder.position())
            .ok_or(Obstacle::NotRelocatable)?;
        // What follows is reached from elsewhere, or by a return that is already on some stack.
        if decoder.position() < JMP.len()
            && !matches!(
                decoded.flow_control(),
                FlowControl::Next | FlowControl::ConditionalBranch
            )
        {
            return Err(Obstacle::BranchIntoPatch);
        }
        copy(
            &decoded,
            bytes,
            decoder.get_constant_offsets(&decoded).displacement_offset(),
            &mut trampoline,
        )?;
    }
    ending_in(&mut trampoline, &JMP, FixupTarget::Module(decoder.ip()));
    ending_in(&mut jump, &JMP, FixupTarget::Trampoline);
    Ok(Moved {
        replaced: start..decoder.ip(),
        jump,
        trampoline,
    })
}

fn copy(
    decoded: &Instruction,
    bytes: &[u8],
    displacement: usize,
    to: &mut Code,
) -> Result<(), Obstacle> {
    let target = FixupTarget::Module(decoded.near_branch_target());
    match decoded.mnemonic() {
        _ if decoded.is_ip_rel_memory_operand() => {
            let after = bytes.len() - displacement - 4;
            to.refer(
                bytes,
                displacement,
                FixupKind::Relative32 { after },
                FixupTarget::Module(decoded.ip_rel_memory_address()),
            );
        }
        _ if decoded.op0_kind() != OpKind::NearBranch64 => to.bytes.extend(bytes),
        Mnemonic::Jmp => ending_in(to, &JMP, target),
        Mnemonic::Call => ending_in(to, &[0xe8, 0, 0, 0, 0], target),
        _ if decoded.is_jcc_short_or_near() => ending_in(
            to,
            &[0x0f, 0x80 + decoded.condition_code() as u8 - 1, 0, 0, 0, 0],
            target,
        ),
        // `loop` and `jrcxz` have no long form.
        _ => return Err(Obstacle::NotRelocatable),
    }
    Ok(())
}

fn ending_in(code: &mut Code, bytes: &[u8], target: FixupTarget) {
    code.refer(
        bytes,
        bytes.len() - 4,
        FixupKind::Relative32 { after: 0 },
        target,
    );
}

#[cfg(test)]
mod tests {
    use super::{super::Places, *};

    /// The function is at 0x1000, and its trampoline at 0x8000.
    fn moved(function: &[u8]) -> Result<(std::ops::Range<u64>, Vec<u8>), Obstacle> {
        let Moved {
            replaced,
            trampoline,
            ..
        } = relocate(function, 0x1000)?;
        let linked = trampoline
            .link(
                0x8000,
                Places {
                    module: 0,
                    trampoline: 0x8000,
                    counter: 0x9000,
                },
            )
            .unwrap();
        Ok((replaced, linked[COUNT.len()..].to_vec()))
    }

    #[test]
    fn endbr64_stays_and_an_operand_keeps_its_address() {
        let function = [
            0xf3, 0x0f, 0x1e, 0xfa, // endbr64
            0x83, 0x3d, 0xf5, 0x0f, 0x00, 0x00, 0x07, // cmp dword [0x2000], 7
            0xc3, // ret
        ];
        let expected = [
            0x83, 0x3d, 0xf1, 0x9f, 0xff, 0xff, 0x07, // cmp dword [0x2000], 7
            0xe9, 0xf7, 0x8f, 0xff, 0xff, // jmp 0x100b
        ];
        assert_eq!(moved(&function), Ok((0x1004..0x100b, expected.into())));
    }

    #[test]
    fn a_short_branch_grows() {
        let function = [
            0x48, 0x85, 0xff, // test rdi, rdi
            0x74, 0x1b, // je 0x1020
        ];
        assert_eq!(
            moved(&function).unwrap().1[..9],
            [0x48, 0x85, 0xff, 0x0f, 0x84, 0x0f, 0x90, 0xff, 0xff]
        );
    }

    #[test]
    fn each_obstacle_is_named() {
        // endbr64; xor eax, eax; ret
        assert_eq!(
            moved(&[0xf3, 0x0f, 0x1e, 0xfa, 0x31, 0xc0, 0xc3]),
            Err(Obstacle::TooShort)
        );
        // call rdi; xor eax, eax; ret
        assert_eq!(
            moved(&[0xff, 0xd7, 0x31, 0xc0, 0xc3]),
            Err(Obstacle::BranchIntoPatch)
        );
        // jrcxz; xor eax, eax; ret
        assert_eq!(
            moved(&[0xe3, 0x10, 0x31, 0xc0, 0xc3]),
            Err(Obstacle::NotRelocatable)
        );
    }
}
